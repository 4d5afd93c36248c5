mod confirm_not_awaited {
    use mcp_caps::prelude::*;

    #[tool]
    async fn delete(user: &Elicitation) -> Result<()> {
        user.confirm("Sure?").await?;
        Ok(())
    }
}

mod answer_ignored {
    use mcp_caps::prelude::*;

    #[tool]
    async fn delete(user: &Elicitation) -> Result<()> {
        user.confirm("Sure?").await?;
        Ok(())
    }
}

mod confirm_misspells_an_argument {
    use mcp_caps::prelude::*;

    #[tool(confirm = "Drop {table}?")]
    fn drop_table(_table: &str) {}
}

mod confirm_names_a_guard {
    use mcp_caps::prelude::*;

    #[tool(confirm = "Drop {{log}}?")]
    fn drop_table(_log: &Log) {}
}

mod confirm_with_an_open_brace {
    use mcp_caps::prelude::*;

    #[tool(confirm = "Drop {table}?")]
    fn drop_table(_table: &str) {}
}

mod destructive_without_confirm {
    use mcp_caps::prelude::*;

    struct Tables;

    #[server]
    impl Tables {
        #[tool(destructive, confirm = "Wipe?")]
        fn wipe() {}
    }

    const _: () = Tables::MANIFEST.assert_destructive_tools_confirm();
}

mod timeout_of_zero {
    use mcp_caps::prelude::*;

    #[tool(timeout_secs = 30)]
    fn search() {}
}

mod own_parameter_by_value {
    use mcp_caps::{FromCall, middleware::Call, prelude::*};

    struct Tenant;

    impl FromCall for Tenant {
        type Server = ();

        async fn from_call((): &(), _: &Call) -> Result<Self> {
            Ok(Self)
        }
    }

    #[tool]
    fn search(_tenant: &Tenant) {}
}

mod own_parameter_in_a_job {
    use mcp_caps::{FromCall, middleware::Call, prelude::*};

    struct Tenant;

    impl FromCall for Tenant {
        type Server = ();

        async fn from_call((): &(), _: &Call) -> Result<Self> {
            Ok(Self)
        }
    }

    #[background]
    fn sweep() {}
}

mod list_gives_no_specs {
    use mcp_caps::{ToolSpec, prelude::*};

    fn reports() -> Vec<ToolSpec> {
        Vec::new()
    }

    #[tool(list = reports)]
    fn report(_tool: &ToolSpec) {}
}

mod list_beside_a_schema {
    use mcp_caps::{ToolSpec, prelude::*};

    fn reports() -> Vec<ToolSpec> {
        Vec::new()
    }

    #[tool(list = reports)]
    fn report() {}
}

mod exposes_no_error {
    use mcp_caps::prelude::*;

    struct Oops;

    struct Notes;

    #[server(expose(std::fmt::Error))]
    impl Notes {}
}

mod nested_form_field {
    use mcp_caps::prelude::*;

    struct Address;

    #[derive(Form)]
    struct Order {
        address: String,
    }
}

mod bound_on_text {
    use mcp_caps::prelude::*;

    #[derive(Form)]
    struct Order {
        #[form(min_length = 1)]
        name: String,
    }
}

mod length_on_number {
    use mcp_caps::prelude::*;

    #[derive(Form)]
    struct Order {
        #[form(max = 9)]
        count: u8,
    }
}

mod unknown_format {
    use mcp_caps::prelude::*;

    #[derive(Form)]
    struct Order {
        #[form(format = "email")]
        contact: String,
    }
}

mod form_on_enum {
    use mcp_caps::prelude::*;

    #[derive(Choice)]
    enum Size {
        Small,
        Large,
    }
}

mod choice_with_data {
    use mcp_caps::prelude::*;

    #[derive(Choice)]
    enum Size {
        Small,
        Other,
    }
}

mod form_not_derived {
    use mcp_caps::prelude::*;

    #[derive(Form)]
    struct Order {
        count: u8,
    }

    #[tool]
    async fn order(user: &Elicitation) -> Result<u8> {
        Ok(user.form::<Order>("How many?").await?.count)
    }
}

mod tools_unchecked {
    use mcp_caps::prelude::*;

    #[tool]
    async fn research(llm: &Sampling, tools: &Maybe<SamplingTools>) -> Result<String> {
        let look_up =
            mcp_caps::ModelTool::new("look_up", "", |_: serde_json::Value| async { Ok(1) });
        llm.complete("Find out").tool(tools.require()?, look_up).await
    }
}

mod tools_without_their_guard {
    use mcp_caps::prelude::*;

    #[tool]
    async fn research(llm: &Sampling, tools: &SamplingTools) -> Result<String> {
        let look_up =
            mcp_caps::ModelTool::new("look_up", "", |_: serde_json::Value| async { Ok(1) });
        llm.complete("Find out").tool(tools, look_up).await
    }
}

mod context_unchecked {
    use mcp_caps::prelude::*;

    #[tool]
    async fn recall(llm: &Sampling, context: &SamplingContext) -> Result<String> {
        llm.complete("Recall").include_context(context, mcp_caps::Include::ThisServer).await
    }
}

mod replay_with_side_effects {
    use mcp_caps::prelude::*;

    #[tool(replay, idempotent)]
    async fn delete(user: &Elicitation) -> Result<()> {
        user.confirm("Delete it?").await
    }
}

mod unknown_type_in_form {
    type Packaging = String;

    #[derive(mcp_caps::Form)]
    struct Order {
        packaging: Option<Packaging>,
    }
}

mod tool_required_unchecked {
    use mcp_caps::prelude::*;

    #[tool]
    async fn look(llm: &Sampling, tools: &Maybe<SamplingTools>) -> Result<String> {
        llm.complete("Look").require_tool(tools.require()?).await
    }
}

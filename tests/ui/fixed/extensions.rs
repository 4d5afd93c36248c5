mod app_not_declared {
    use mcp_caps::prelude::*;

    struct Weather;

    #[server]
    impl Weather {
        #[tool(app = "ui://weather/map")]
        fn forecast() {}

        #[resource("ui://weather/map")]
        fn map() {}
    }
}

mod app_unchecked {
    use mcp_caps::prelude::*;

    #[tool]
    fn forecast(apps: &Apps) -> usize {
        apps.mime_types().len()
    }
}

mod task_unchecked {
    use mcp_caps::prelude::*;

    #[tool]
    fn build(task: &Tasks) {
        task.status("Linking");
    }
}

mod task_started_unchecked {
    use mcp_caps::prelude::*;

    #[tool(manual_task)]
    async fn build(task: &Tasks) -> Result<()> {
        task.start().await
    }
}

mod settings_unchecked {
    use mcp_caps::prelude::*;

    #[derive(serde::Deserialize)]
    struct Theme {
        dark: bool,
    }

    impl mcp_caps::ExtensionSettings for Theme {
        const ID: mcp_caps::ExtensionId = mcp_caps::ExtensionId::Extension("com.example/theme");
    }

    #[tool]
    fn is_dark(theme: &Maybe<Extension<Theme>>) -> Result<bool> {
        Ok(theme.require()?.settings().dark)
    }
}

mod app_with_another_media_type {
    use mcp_caps::prelude::*;

    struct Weather;

    #[server]
    impl Weather {
        #[tool(app = "ui://map")]
        fn forecast() {}

        #[resource("ui://map")]
        fn map() -> &'static str {
            "<!doctype html>"
        }
    }
}

mod id_without_prefix {
    use mcp_caps::prelude::*;

    #[derive(serde::Deserialize)]
    struct Units {}

    impl mcp_caps::ExtensionSettings for Units {
        const ID: mcp_caps::ExtensionId = mcp_caps::ExtensionId::Extension("com.example/units");
    }

    #[tool]
    fn measure(_: &Extension<Units>) {}
}

mod advertised_id_without_prefix {
    use mcp_caps::prelude::*;

    #[derive(serde::Deserialize)]
    struct Units {}

    impl mcp_caps::ExtensionSettings for Units {
        const ID: mcp_caps::ExtensionId = mcp_caps::ExtensionId::Extension("com.example/units");
    }

    struct Kitchen;

    #[server(advertise(Units))]
    impl Kitchen {}
}

mod notified_unchecked {
    use mcp_caps::prelude::*;

    #[derive(serde::Deserialize)]
    struct Units {}

    impl mcp_caps::ExtensionSettings for Units {
        const ID: mcp_caps::ExtensionId = mcp_caps::ExtensionId::Extension("com.example/units");
    }

    #[tool]
    fn measure(units: &Maybe<Extension<Units>>) -> Result<()> {
        units.require()?.notify("com.example/measured", json!({}))
    }
}

mod method_of_the_protocol {
    use mcp_caps::prelude::*;

    #[method("com.example/delete")]
    fn delete() {}
}

mod method_without_a_name {
    use mcp_caps::prelude::*;

    #[method("com.example/search")]
    fn search() {}
}

mod notification_asks {
    use mcp_caps::prelude::*;

    #[method("com.example/seen")]
    async fn seen(user: &Elicitation) -> Result<()> {
        user.confirm("Sure?").await
    }
}

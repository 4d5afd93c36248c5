mod client_lacks_a_capability {
    use mcp_caps::prelude::*;

    struct Notes;

    #[server]
    impl Notes {
        #[tool]
        fn delete(_user: &Maybe<Elicitation>) {}
    }

    const _: () = Notes::MANIFEST.assert_runs_on(&mcp_caps::clients::CLAUDE_DESKTOP);
}

mod client_lacks_it_in_a_mount {
    use mcp_caps::prelude::*;

    struct Files;

    #[server]
    impl Files {
        #[tool]
        fn search(_roots: &Roots, _llm: &Sampling) {}

        #[prompt]
        fn review(_llm: &Sampling) {}
    }

    struct Desk {
        files: Files,
    }

    #[server(mount(files: Files))]
    impl Desk {}

    const _: () = Desk::MANIFEST.assert_runs_on(&mcp_caps::clients::VS_CODE);
}

mod capability_ruled_out {
    use mcp_caps::prelude::*;

    struct Notes;

    #[server]
    impl Notes {
        #[tool]
        fn delete(_user: &Session) {}
    }

    const _: () = Notes::MANIFEST.assert_never_uses(mcp_caps::Capability::Elicitation);
}

mod deprecated_capability_required {
    use mcp_caps::prelude::*;

    struct Notes;

    #[server]
    impl Notes {
        #[tool]
        fn delete(_user: &Maybe<Sampling>) {}
    }

    const _: () = Notes::MANIFEST.assert_requires_nothing_deprecated();
}

mod not_stateless {
    use mcp_caps::prelude::*;

    struct Notes;

    #[server]
    impl Notes {
        #[tool(idempotent, replay)]
        fn delete(_user: &Elicitation) {}
    }

    const _: () = Notes::MANIFEST.assert_stateless();
}

mod unchecked_router {
    use mcp_caps::prelude::*;

    struct Notes;

    #[server(rmcp_tools = rmcp::handler::server::router::tool::ToolRouter::new())]
    impl Notes {}

    const _: () = Notes::MANIFEST.checked_part().assert_stateless();
}

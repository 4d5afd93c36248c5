mod name_differs {
    use mcp_caps::prelude::*;

    struct Desk;

    #[server(skills = "examples/skills")]
    impl Desk {}
}

mod no_description {
    use mcp_caps::prelude::*;

    struct Desk;

    #[server(skills = "examples/skills")]
    impl Desk {}
}

mod no_frontmatter {
    use mcp_caps::prelude::*;

    struct Desk;

    #[server(skills = "examples/skills")]
    impl Desk {}
}

mod not_yaml {
    use mcp_caps::prelude::*;

    struct Desk;

    #[server(skills = "examples/skills")]
    impl Desk {}
}

mod misnamed_file {
    use mcp_caps::prelude::*;

    struct Desk;

    #[server(skills = "examples/skills")]
    impl Desk {}
}

mod no_such_folder {
    use mcp_caps::prelude::*;

    struct Desk;

    #[server(skills = "examples/skills")]
    impl Desk {}
}

mod scope_without_skills {
    use mcp_caps::prelude::*;

    #[mcp_caps::scope("read")]
    struct Read;

    struct Desk;

    #[server(skills = "examples/skills", skills_scope = Read)]
    impl Desk {}
}

mod description_cut_off {
    use mcp_caps::prelude::*;

    struct Desk;

    #[server(skills = "examples/skills")]
    impl Desk {}
}

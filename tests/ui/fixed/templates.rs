mod unclosed_variable {
    use mcp_caps::prelude::*;

    #[resource("note://{name}")]
    fn note(name: String) -> String {
        name
    }
}

mod variable_without_parameter {
    use mcp_caps::prelude::*;

    #[resource("note://{name}")]
    fn note(name: String) -> String {
        name
    }
}

mod parameter_without_variable {
    use mcp_caps::prelude::*;

    #[resource("note://all/{folder}")]
    fn notes(folder: String) -> String {
        folder
    }
}

mod misspelt_variable {
    use mcp_caps::prelude::*;

    #[resource("note://{name}")]
    fn note(name: String) -> String {
        name
    }
}

mod touching_variables {
    use mcp_caps::prelude::*;

    #[resource("note://{folder}/{name}")]
    fn note(folder: String, name: String) -> String {
        folder + &name
    }
}

mod no_uri {
    use mcp_caps::prelude::*;

    #[resource("note://all")]
    fn notes() {}
}

mod duplicate_uri {
    use mcp_caps::prelude::*;

    struct Notes;

    #[server]
    impl Notes {
        #[resource("note://all")]
        fn all() {}

        #[resource("note://every")]
        fn every() {}
    }
}

mod uri_in_a_constant {
    use mcp_caps::prelude::*;

    pub const HOME: &str = "page://home";

    #[resource("page://home", mime = "text/html")]
    fn home() {}
}

mod size_of_a_template {
    use mcp_caps::prelude::*;

    #[resource("page://{name}")]
    fn page(name: String) -> String {
        name
    }
}

mod completer_takes_a_number {
    use mcp_caps::prelude::*;

    #[prompt]
    fn review(#[arg(complete = branches)] branch: String) -> String {
        branch
    }

    fn branches(_typed: &str) -> Vec<String> {
        Vec::new()
    }
}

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

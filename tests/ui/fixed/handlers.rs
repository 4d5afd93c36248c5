mod duplicate_name {
    use mcp_caps::prelude::*;

    struct Notes;

    #[server]
    impl Notes {
        #[tool]
        fn delete() {}

        #[tool(name = "remove")]
        fn remove() {}
    }
}

mod duplicate_name_in_include {
    use mcp_caps::prelude::*;

    struct Notes;

    #[tool(name = "remove")]
    fn remove() {}

    #[server(include(remove))]
    impl Notes {
        #[tool]
        fn delete() {}
    }
}

mod name_not_allowed {
    use mcp_caps::prelude::*;

    #[tool(name = "delete_note")]
    fn delete() {}
}

mod unknown_option {
    use mcp_caps::prelude::*;

    #[tool(read_only)]
    fn list() {}
}

mod unknown_server_option {
    use mcp_caps::prelude::*;

    struct Notes;

    #[server(version = "1.0.0")]
    impl Notes {}
}

mod unsupported_argument {
    use mcp_caps::prelude::*;

    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Filter {
        text: String,
    }

    #[tool]
    fn search(filter: Filter) -> String {
        filter.text
    }
}

mod unresolved_argument {
    use mcp_caps::prelude::*;

    #[tool]
    fn search(_text: String) {}
}

mod borrowed_list {
    use mcp_caps::prelude::*;

    #[tool]
    fn search(_words: Vec<String>) {}
}

mod unnamed_argument {
    use mcp_caps::prelude::*;

    #[tool]
    fn search(_text: String) {}
}

mod unsupported_return {
    use mcp_caps::prelude::*;

    #[derive(serde::Serialize, schemars::JsonSchema)]
    struct Found;

    #[tool]
    async fn search() -> Result<Found> {
        Ok(Found)
    }
}

mod unsupported_error {
    use mcp_caps::prelude::*;

    #[tool]
    fn search() -> Result<String, std::io::Error> {
        Ok(String::new())
    }
}

mod mut_self {
    use mcp_caps::prelude::*;

    struct Counter;

    #[server]
    impl Counter {
        #[tool]
        fn count(&self) {}
    }
}

mod generic {
    use mcp_caps::prelude::*;

    #[tool]
    fn show(value: u32) -> String {
        value.to_string()
    }
}

mod method_without_server {
    use mcp_caps::prelude::*;

    struct Notes;

    #[server]
    impl Notes {
        #[tool]
        fn list(&self) {}
    }
}

mod bad_pattern {
    use mcp_caps::prelude::*;

    #[tool]
    fn find(#[arg(pattern = "[a-z]")] _code: String) {}
}

mod job_takes_a_guard {
    use mcp_caps::prelude::*;

    #[background]
    async fn watch(_it: &ResourceUpdates) {}
}

mod three_independent_mistakes {
    use mcp_caps::prelude::*;

    struct Notes;

    #[server]
    impl Notes {
        #[tool(destructive)]
        fn delete(&self) {}

        #[tool]
        fn add(&self) {}

        #[tool]
        fn summarize(&self, _llm: &Sampling) {}
    }
}

mod unknown_type_in_method {
    use mcp_caps::prelude::*;

    type Invoice = String;

    struct Shop;

    #[server]
    impl Shop {
        #[tool]
        fn bill(&self) -> Result<Invoice> {
            bail!("the shop is closed")
        }
    }
}

mod unknown_type_in_function {
    use mcp_caps::prelude::*;

    type Invoice = String;

    #[tool]
    fn pay(_invoices: Vec<Invoice>) {}
}

mod unknown_completer {
    use mcp_caps::prelude::*;

    fn people(typed: &str) -> Vec<String> {
        vec![typed.into()]
    }

    #[prompt]
    fn greet(#[arg(complete = people)] name: String) -> String {
        name
    }
}

mod min_on_text {
    use mcp_caps::prelude::*;

    #[tool]
    fn find(#[arg(min_length = 1)] _name: &str) {}
}

mod length_on_aliased_number {
    use mcp_caps::prelude::*;

    type Count = Option<u32>;

    #[tool]
    fn find(#[arg(max = 5)] _limit: Count) {}
}

mod pattern_on_list {
    use mcp_caps::prelude::*;

    #[tool]
    fn find(#[arg(pattern = "^a")] _names: String) {}
}

mod header_on_float {
    use mcp_caps::prelude::*;

    #[tool]
    fn find(#[arg(header = "Ratio")] _ratio: u32) {}
}

mod pattern_with_flags {
    use mcp_caps::prelude::*;

    #[tool]
    fn find(#[arg(pattern = "^[aA]-[bB]$")] _code: String) {}
}

mod pattern_with_needless_escape {
    use mcp_caps::prelude::*;

    #[tool]
    fn find(#[arg(pattern = r"^a-b$")] _code: String) {}
}

mod headers_differ_in_case {
    use mcp_caps::prelude::*;

    #[tool]
    fn find(#[arg(header = "Id")] _user: String, #[arg(header = "Team")] _team: String) {}
}

mod alias_is_taken {
    use mcp_caps::prelude::*;

    #[tool]
    fn find(#[arg(alias = "heading")] _title: String, _name: String) {}
}

mod alias_with_header {
    use mcp_caps::prelude::*;

    #[tool]
    fn find(#[arg(header = "Region")] _region: String) {}
}

mod icon_is_no_uri {
    use mcp_caps::prelude::*;

    #[tool(icon = "https://example.com/logo.png")]
    fn draw() {}
}

mod icon_with_unknown_theme {
    use mcp_caps::prelude::*;

    #[tool(icon("https://example.com/a.png", theme = "dark"))]
    fn draw() {}
}

mod icon_with_bad_sizes {
    use mcp_caps::prelude::*;

    #[tool(icon("https://example.com/a.png", sizes = "48x48"))]
    fn draw() {}
}

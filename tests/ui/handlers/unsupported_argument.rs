use mcp_caps::prelude::*;

struct Filter {
    text: String,
}

#[tool]
fn search(filter: Filter) -> String {
    filter.text
}

fn main() {}

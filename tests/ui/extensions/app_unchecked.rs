use mcp_caps::prelude::*;

#[tool]
fn forecast(apps: &Maybe<Apps>) -> usize {
    apps.mime_types().len()
}

fn main() {}

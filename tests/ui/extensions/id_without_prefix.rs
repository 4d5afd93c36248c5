use mcp_caps::prelude::*;

#[derive(serde::Deserialize)]
struct Units {}

impl mcp_caps::ExtensionSettings for Units {
    const ID: mcp_caps::ExtensionId = mcp_caps::ExtensionId::Extension("units");
}

#[tool]
fn measure(_: &Extension<Units>) {}

fn main() {}

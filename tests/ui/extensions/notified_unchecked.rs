use mcp_caps::prelude::*;

#[derive(serde::Deserialize)]
struct Units {}

impl mcp_caps::ExtensionSettings for Units {
    const ID: mcp_caps::ExtensionId = mcp_caps::ExtensionId::Extension("com.example/units");
}

#[tool]
fn measure(units: &Maybe<Extension<Units>>) -> Result<()> {
    units.notify("com.example/measured", json!({}))
}

fn main() {}

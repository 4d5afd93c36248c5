use mcp_caps::prelude::*;

#[derive(serde::Deserialize)]
struct Units {}

impl mcp_caps::ExtensionSettings for Units {
    const ID: mcp_caps::ExtensionId = mcp_caps::ExtensionId::Extension("units");
}

struct Kitchen;

#[server(advertise(Units))]
impl Kitchen {}

fn main() {}

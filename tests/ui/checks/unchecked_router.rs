use mcp_caps::prelude::*;

struct Notes;

#[server(rmcp_tools = rmcp::handler::server::router::tool::ToolRouter::new())]
impl Notes {}

const _: () = Notes::MANIFEST.assert_stateless();

fn main() {}

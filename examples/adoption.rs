//! A guarded tool in an existing rmcp server. With `MOUNTED=1`, the same two tools are served the
//! other way round: the rmcp tool inside our server.

use std::{error::Error, process::ExitCode};

use mcp_caps::{Elicitation, Result, Server};
use rmcp::{ServerHandler, ServiceExt, handler::server::router::tool::ToolRouter};

struct Guarded;

#[mcp_caps::server]
impl Guarded {
    /// Ask for approval.
    #[mcp_caps::tool]
    async fn approve(what: &str, user: &Elicitation) -> Result<&'static str> {
        user.confirm(format!("Approve {what}?")).await?;
        Ok("Approved.")
    }
}

struct Existing {
    tools: ToolRouter<Self>,
    guarded: Guarded,
}

#[rmcp::tool_router]
impl Existing {
    #[rmcp::tool(description = "Say hello.")]
    fn hello(&self) -> String {
        "Hello.".into()
    }
}

#[rmcp::tool_handler(router = self.tools)]
impl ServerHandler for Existing {}

#[mcp_caps::server(rmcp_tools = Self::tool_router(), mount(guarded: Guarded))]
impl Existing {}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let mut server = Existing { tools: Existing::tool_router(), guarded: Guarded };
    if std::env::var_os("MOUNTED").is_some() {
        return Ok(mcp_caps::run(server));
    }
    Server::new(Guarded).add_tools_to(&mut server.tools)?;
    tokio::runtime::Runtime::new()?.block_on(async {
        server.serve(rmcp::transport::stdio()).await?.waiting().await?;
        Ok(ExitCode::SUCCESS)
    })
}

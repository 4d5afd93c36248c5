use mcp_caps::prelude::*;

#[tool]
async fn crawl(log: &Log) {
    mcp_caps::tokio::spawn(async move { log.info("fetched") });
}

fn main() {}

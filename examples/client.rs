//! Lists what a stdio server offers: `cargo run --features client --example client -- COMMAND..`.

use std::{error::Error, process::Command};

use mcp_caps::client::Client;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let mut command =
        Command::new(arguments.next().ok_or("give the command that starts a server")?);
    command.args(arguments);
    let client =
        Client::builder("mcp-caps-example", env!("CARGO_PKG_VERSION")).spawn(command).await?;

    println!("revision {}", client.revision());
    if let Some(tools) = client.tools().check() {
        tools.list().await?.iter().for_each(|tool| println!("tool     {:?}", tool.name));
    }
    if let Some(resources) = client.resources().check() {
        resources.list().await?.iter().for_each(|it| println!("resource {:?}", it.uri));
        resources
            .templates()
            .await?
            .iter()
            .for_each(|it| println!("template {:?}", it.uri_template));
    }
    if let Some(prompts) = client.prompts().check() {
        prompts.list().await?.iter().for_each(|prompt| println!("prompt   {:?}", prompt.name));
    }
    client.close().await;
    Ok(())
}

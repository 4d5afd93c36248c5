//! `call`, `prompt` and `read`: one request through the real dispatch, with no host.

use std::process::ExitCode;

use clap::{Arg, ArgAction, ArgMatches, Command};
use serde_json::{Value, json};

use super::{
    common::{Failure, flag, print_to},
    hosts,
    terminal::{Terminal, harmless, shown},
    values,
};
use crate::{
    schema::members,
    server::{Engine, Server},
    testing::{Response, TestClient},
    transport::stdio::take_streams,
    vocabulary::{Capability, ClientProfile, Revision},
};

const USUAL_CLIENT: ClientProfile = ClientProfile::new(
    "command line",
    Revision::V2026_07_28,
    &[Capability::Elicitation, Capability::UrlElicitation],
);

pub(super) fn commands() -> [Command; 3] {
    let command = |name, about, target| {
        let client = Arg::new("as")
            .long("as")
            .value_name("CLIENT")
            .help(format!("Negotiate as one of {}", hosts::labels()));
        Command::new(name).about(about).args([
            Arg::new("target").value_name(target).required(true),
            client,
            flag("json", "Print the whole result"),
        ])
    };
    let pairs = Arg::new("pairs")
        .value_name("NAME=VALUE")
        .action(ArgAction::Append)
        .help("An argument. Repeat its name for a list, or give JSON");
    [
        command("call", "Call a tool", "TOOL").arg(pairs.clone()),
        command("prompt", "Get a prompt", "NAME").arg(pairs),
        command("read", "Read a resource", "URI"),
    ]
}

pub(super) fn run(
    server: Server,
    command: &str,
    options: &ArgMatches,
) -> Result<ExitCode, Failure> {
    let profile =
        options.get_one::<String>("as").map_or(Ok(&USUAL_CLIENT), |it| hosts::named(it))?;
    let _telemetry = crate::telemetry::start(server.manifest.name, server.manifest.version);
    let server = server.page_size(usize::MAX);
    Engine::new(server.clone())?;
    let (input, output) = take_streams()?;
    let mut client = TestClient::attended(server, profile, Box::new(Terminal::new(input)));

    let target = options.get_one::<String>("target").expect("it is required");
    let pairs = || options.get_many::<String>("pairs").into_iter().flatten();
    let response = match command {
        "read" => client.read(target),
        "prompt" => client.prompt(target, values::arguments(pairs(), &Value::Null)?.into()),
        _ => {
            let tool =
                client.tools().into_iter().find(|it| it["name"] == **target).unwrap_or_default();
            client.call(target, values::arguments(pairs(), &tool["inputSchema"])?.into())
        }
    };
    client.finish();

    let failure = response.failure().or((!response.is_ok())
        .then(|| "the call was cancelled, since nobody answered for the model".into()));
    let printed = match options.get_flag("json") {
        true if response.error().is_null() => format!("{:#}\n", response.result()),
        true => format!("{:#}\n", json!({ "error": response.error() })),
        false if failure.is_some() => String::new(),
        false => {
            parts(&response).map(|it| if it.ends_with('\n') { it } else { it + "\n" }).collect()
        }
    };
    for page in members(&response.error()["data"]["elicitations"]) {
        eprintln!("{}: {}", shown(&page["message"]), shown(&page["url"]));
    }
    print_to(output, &harmless(&printed))?;
    Ok(failure
        .inspect(|it| eprintln!("error: {}", harmless(it)))
        .map_or(ExitCode::SUCCESS, |_| ExitCode::FAILURE))
}

/// The text of each part, or a note of what it is.
fn parts(response: &Response) -> impl Iterator<Item = String> {
    response.parts().map(|part| {
        let part = part.get("resource").unwrap_or(part);
        let text = |name| part[name].as_str();
        match (text("text"), text("data").or(text("blob"))) {
            (Some(text), _) => text.into(),
            (_, Some(base64)) => format!(
                "[{} bytes of {}: see --json]",
                base64.trim_end_matches('=').len() * 3 / 4,
                text("mimeType").unwrap_or("data")
            ),
            _ => text("uri").unwrap_or_default().into(),
        }
    })
}

//! The command line that [`run`] gives a server.

mod common;
mod config;
mod hosts;
mod terminal;
mod trying;
mod values;

use std::{
    io::{self, IsTerminal},
    path::{Path, PathBuf},
    process::ExitCode,
};

use clap::{Arg, ArgAction, ArgMatches, Command, builder::styling::AnsiColor, value_parser};

use crate::{
    manifest::{FileError, SavedManifest},
    server::Server,
    vocabulary::{Negotiation, clients},
};
use common::{Failure, flag, print_to};

/// Gives a server its command line: serving on stdio or HTTP, `call`, `prompt`, `read`, `config`,
/// `manifest`, `clients` and `diff`.
///
/// It logs warnings to standard error, or what `RUST_LOG` asks for, unless you have set a `tracing`
/// subscriber of your own. With the feature `otel`, it also exports as the `OTEL_*` variables say.
pub fn run(server: impl Into<Server>) -> ExitCode {
    run_erased(server.into())
}

fn run_erased(server: Server) -> ExitCode {
    let matches = command(&server).get_matches();
    let outcome = match matches.subcommand() {
        Some(("manifest", options)) => manifest(&server, options),
        Some(("clients", options)) => compatibility(&server, options),
        Some(("diff", options)) => diff(&server, options),
        Some(("config", options)) => configuration(&server, options),
        Some((command, options)) => trying::run(server, command, options),
        None => serve(server, &matches),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}

fn command(server: &Server) -> Command {
    let file = |name| Arg::new(name).value_parser(value_parser!(PathBuf));
    let manifest = Command::new("manifest")
        .about("Show what each handler needs and what the server advertises")
        .arg(flag("json", "Print JSON, to commit and to pass to `diff`"))
        .arg(flag("markdown", "Print Markdown").conflicts_with("json"));
    let clients = Command::new("clients")
        .about("Show which handlers work, fall back or are refused in real clients")
        .arg(file("client").long("client").value_name("FILE").action(ArgAction::Append).help(
            "Judge this client instead: a captured request, its params, or its capabilities",
        ));
    let diff = Command::new("diff")
        .about("Compare with a saved manifest; exit 1 if a change breaks a client")
        .arg(
            file("old")
                .value_name("OLD.json")
                .required(true)
                .help("The output of `manifest --json`"),
        );
    let host = Arg::new("host").value_name("HOST").required(true).help(hosts::labels());
    let config = Command::new("config")
        .about("Print the configuration that starts this program in a host")
        .arg(host);
    let summary = server.manifest.instructions.lines().next().unwrap_or("An MCP server.");
    let command = Command::new(server.manifest.name)
        .version(server.manifest.version)
        .about(summary)
        .after_help("With no arguments, it serves MCP on standard input and output.")
        .args_conflicts_with_subcommands(true)
        .subcommands(trying::commands())
        .subcommands([config, manifest, clients, diff]);
    let http = Arg::new("http").long("http").value_name("ADDR").hide(cfg!(not(feature = "http")));
    let command =
        command.arg(http.help("Serve Streamable HTTP at /mcp; MCP_CAPS_TOKEN sets a bearer token"));
    #[cfg(feature = "http")]
    let command = {
        let many =
            |name, value| Arg::new(name).long(name).value_name(value).action(ArgAction::Append);
        let options = [
            many("allow-host", "HOST").help("Also accept this Host header"),
            many("allow-origin", "ORIGIN").help("Also accept browsers on this Origin"),
            flag("allow-unauthenticated", "Listen beyond loopback with no token"),
        ];
        let oauth = [
            ("oauth-issuer", "URL", "Require OAuth tokens from this issuer"),
            ("public-url", "URL", "Where clients reach the endpoint, such as https://HOST/mcp"),
            ("oauth-audience", "AUDIENCE", "The audience in tokens, if it is not the public URL"),
        ];
        let oauth = oauth.map(|(name, value, help)| {
            Arg::new(name)
                .long(name)
                .value_name(value)
                .help(help)
                .hide(cfg!(not(feature = "oauth")))
        });
        command.args(options.into_iter().chain(oauth).map(|option| option.requires("http")))
    };
    command
}

fn serve(server: Server, matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let _telemetry = crate::telemetry::start(server.manifest.name, server.manifest.version);
    match matches.get_one::<String>("http") {
        Some(address) => serve_http(server, address, matches)?,
        None => server.serve_stdio()?,
    }
    Ok(ExitCode::SUCCESS)
}

#[cfg(feature = "http")]
fn serve_http(server: Server, address: &str, matches: &ArgMatches) -> Result<(), Failure> {
    use crate::transport::http::HttpOptions;

    let values = |name| matches.get_many::<String>(name).into_iter().flatten();
    let mut options = values("allow-host").fold(HttpOptions::default(), HttpOptions::allow_host);
    options = values("allow-origin").fold(options, HttpOptions::allow_origin);
    if matches.get_flag("allow-unauthenticated") {
        options = options.allow_unauthenticated();
    }
    cfg_select! {
        feature = "oauth" => {
            options = values("oauth-issuer").fold(options, HttpOptions::oauth_issuer);
            options = values("public-url").fold(options, HttpOptions::public_url);
            options = values("oauth-audience").fold(options, HttpOptions::oauth_audience);
        }
        _ => {
            if ["oauth-issuer", "public-url", "oauth-audience"].into_iter().flat_map(values).next().is_some() {
                return Err("this server was built without the `oauth` feature of mcp-caps".into());
            }
        }
    }
    if let Some(token) = std::env::var_os("MCP_CAPS_TOKEN") {
        options = options.bearer_token(token.to_string_lossy());
    }
    let address =
        address.parse::<u16>().map_or(address.to_owned(), |port| format!("127.0.0.1:{port}"));
    server
        .serve_http(&address, &options)
        .map_err(|error| format!("cannot serve at {address}: {error}").into())
}

#[cfg(not(feature = "http"))]
fn serve_http(_: Server, _: &str, _: &ArgMatches) -> Result<(), Failure> {
    Err("this server was built without the `http` feature of mcp-caps".into())
}

fn configuration(server: &Server, options: &ArgMatches) -> Result<ExitCode, Failure> {
    let (text, file) = config::for_host(
        options.get_one::<String>("host").expect("it is required"),
        server.manifest.name,
    )?;
    print(&text)?;
    eprintln!("Add this to {file}.");
    Ok(ExitCode::SUCCESS)
}

fn manifest(server: &Server, options: &ArgMatches) -> Result<ExitCode, Failure> {
    let manifest = server.manifest()?;
    print(&match (options.get_flag("json"), options.get_flag("markdown")) {
        (true, _) => manifest.to_json(),
        (_, true) => manifest.to_markdown(),
        _ => manifest.to_string(),
    })?;
    Ok(ExitCode::SUCCESS)
}

fn compatibility(server: &Server, options: &ArgMatches) -> Result<ExitCode, Failure> {
    let captured = |path: &PathBuf| {
        let (name, client) = read(path, Negotiation::from_capture)?;
        Ok((name.unwrap_or_else(|| path.display().to_string()), client))
    };
    let judged: Vec<(String, Negotiation)> = match options.get_many::<PathBuf>("client") {
        Some(paths) => paths.map(captured).collect::<Result<_, Failure>>()?,
        None => clients::ALL.iter().map(|it| (it.name().into(), it.negotiation())).collect(),
    };
    let table = server.compatibility(judged.iter().map(|it| (it.0.as_str(), it.1.clone())));
    print(&highlighted(
        table.to_string(),
        &[("  refused", AnsiColor::Red), ("  falls back", AnsiColor::Yellow)],
    ))?;
    Ok(ExitCode::SUCCESS)
}

fn diff(server: &Server, options: &ArgMatches) -> Result<ExitCode, Failure> {
    let old =
        read(options.get_one::<PathBuf>("old").expect("it is required"), SavedManifest::from_json)?;
    let diff = server.manifest()?.changes_since(&old);
    print(&highlighted(diff.to_string(), &[("BREAKING", AnsiColor::Red)]))?;
    Ok(ExitCode::from(u8::from(diff.is_breaking())))
}

fn read<T>(path: &Path, parse: fn(&str) -> Result<T, FileError>) -> Result<T, Failure> {
    let named = |error: &dyn std::fmt::Display| format!("{}: {error}", path.display());
    Ok(parse(&std::fs::read_to_string(path).map_err(|it| named(&it))?).map_err(|it| named(&it))?)
}

fn highlighted(text: String, words: &[(&str, AnsiColor)]) -> String {
    if !io::stdout().is_terminal() || std::env::var_os("NO_COLOR").is_some() {
        return text;
    }
    words.iter().fold(text, |text, (word, colour)| {
        let style = colour.on_default();
        text.replace(word, &format!("{style}{word}{style:#}"))
    })
}

fn print(text: &str) -> io::Result<()> {
    print_to(io::stdout(), text)
}

//! `config HOST`: what a host needs in order to start this program.

use serde_json::{Value, json};

use super::{common::Failure, hosts};
use crate::vocabulary::clients;

/// The text, and where it belongs.
pub(super) fn for_host(host: &str, server: &str) -> Result<(String, &'static str), Failure> {
    let program = std::env::current_exe()?;
    let program = program.to_str().ok_or("the path of this program is not UTF-8")?;
    // Hosts put it into the names of tools.
    let name = server.replace(|it: char| !it.is_ascii_alphanumeric() && it != '_', "-");
    let under =
        |section: &str, entry: Value| format!("{:#}\n", json!({ section: { &name: entry } }));
    let plain = json!({ "command": program, "args": [] });
    let files = [
        (clients::CLAUDE_DESKTOP, under("mcpServers", plain.clone()), "claude_desktop_config.json"),
        (clients::CLAUDE_CODE, under("mcpServers", plain.clone()), ".mcp.json"),
        (clients::CURSOR, under("mcpServers", plain.clone()), ".cursor/mcp.json"),
        (clients::GEMINI_CLI, under("mcpServers", plain.clone()), ".gemini/settings.json"),
        (clients::ZED, under("context_servers", plain), "Zed's settings.json"),
        (
            clients::VS_CODE,
            under("servers", json!({ "type": "stdio", "command": program, "args": [] })),
            ".vscode/mcp.json",
        ),
        (
            clients::COPILOT_CLI,
            under("mcpServers", json!({ "command": program, "args": [], "tools": ["*"] })),
            "~/.copilot/mcp-config.json",
        ),
        (
            clients::OPENCODE,
            under("mcp", json!({ "type": "local", "command": [program] })),
            "opencode.json",
        ),
        // A string of JSON is one of TOML too.
        (
            clients::CODEX,
            format!("[mcp_servers.{name}]\ncommand = {}\n", json!(program)),
            "~/.codex/config.toml",
        ),
    ];
    let host = hosts::named(host)?.name();
    let found = files.into_iter().find(|it| it.0.name() == host).map(|it| (it.1, it.2));
    found.ok_or_else(|| {
        format!("{host} starts no programs: serve with --http, and give it the URL").into()
    })
}

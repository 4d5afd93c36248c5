//! What real clients declare. Each profile is the newest version that was seen on the wire.

use super::{Capability::*, ClientProfile, ExtensionId, Revision::*};

/// Claude Desktop, June 2026.
///
/// Source: <https://github.com/williamkapke/kapture/issues/17>
pub const CLAUDE_DESKTOP: ClientProfile =
    ClientProfile::new("Claude Desktop", V2025_11_25, &[Apps]);

/// Claude Code, 2.1.358.
///
/// Source: captured from the vendor's npm package on 2027-01-02
pub const CLAUDE_CODE: ClientProfile = ClientProfile::new(
    "Claude Code",
    V2026_07_28,
    &[RootsListChanged, Elicitation, UrlElicitation],
);

/// VS Code, 1.129.1.
///
/// Source: <https://github.com/rsclarke/mcp-taskfile-server/issues/134>
pub const VS_CODE: ClientProfile = ClientProfile::new(
    "VS Code",
    V2025_11_25,
    &[RootsListChanged, Sampling, Elicitation, UrlElicitation, Apps],
);

/// Cursor, 3.27.14.
///
/// Source: <https://github.com/MCPJam/inspector/blob/00f1c349954cf982310549b640f234dc13bb43d7/sdk/src/host-config/templates/seed-host-template.ts>
pub const CURSOR: ClientProfile =
    ClientProfile::new("Cursor", V2025_11_25, &[Roots, Elicitation, Apps]);

/// Codex, 0.177.4.
///
/// Source: captured from the vendor's npm package on 2027-01-02
pub const CODEX: ClientProfile =
    ClientProfile::new("Codex", V2026_07_28, &[Elicitation, UrlElicitation]);

/// ChatGPT, July 2026.
///
/// Source: <https://github.com/modelcontextprotocol/swift-sdk/issues/262>
pub const CHATGPT: ClientProfile = ClientProfile::new("ChatGPT", V2025_11_25, &[Apps])
    .with_extensions(&[(ExtensionId::Experimental("openai/visibility"), r#"{"enabled":true}"#)]);

/// Gemini CLI, 0.72.0.
///
/// Source: captured from the vendor's npm package on 2027-01-02
pub const GEMINI_CLI: ClientProfile =
    ClientProfile::new("Gemini CLI", V2025_11_25, &[RootsListChanged]);

/// GitHub Copilot CLI, 1.0.102.
///
/// Source: captured from the vendor's npm package on 2027-01-02
pub const COPILOT_CLI: ClientProfile =
    ClientProfile::new("GitHub Copilot CLI", V2026_07_28, &[Sampling, Elicitation, UrlElicitation]);

/// opencode, 1.19.5.
///
/// Source: captured from the vendor's npm package on 2027-01-02
pub const OPENCODE: ClientProfile = ClientProfile::new("opencode", V2025_11_25, &[Roots]);

/// Zed, April 2026.
///
/// Source: read from its source: <https://github.com/zed-industries/zed/pull/54494> and crates/context_server/src/protocol.rs at 03c77942
pub const ZED: ClientProfile = ClientProfile::new("Zed", V2025_11_25, &[]);

/// Every profile in this module.
pub const ALL: &[ClientProfile] = &[
    CLAUDE_DESKTOP,
    CLAUDE_CODE,
    VS_CODE,
    CURSOR,
    CODEX,
    CHATGPT,
    GEMINI_CLI,
    COPILOT_CLI,
    OPENCODE,
    ZED,
];

//! Searches, reads and edits files in the client's roots or, failing those, in `WORKSPACE_DIR`.

mod workspace;

fn main() -> std::process::ExitCode {
    let fallback = std::env::var_os("WORKSPACE_DIR").map(Into::into);
    mcp_caps::run(workspace::Workspace::new(fallback))
}

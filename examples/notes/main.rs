//! Keeps Markdown notes in the folder that `NOTES_DIR` names, or in `~/.mcp-notes`.

mod notes;

use std::{env, path::PathBuf, process::ExitCode};

fn main() -> ExitCode {
    let home = || env::home_dir().unwrap_or_default().join(".mcp-notes");
    mcp_caps::run(notes::Notes::in_folder(
        env::var_os("NOTES_DIR").map_or_else(home, PathBuf::from),
    ))
}

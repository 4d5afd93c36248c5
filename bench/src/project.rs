//! The crates under test, generated from `servers/`.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use nix::sys::{
    resource::{UsageWho, getrusage},
    time::TimeValLike,
};

const DERIVES: &str = r#"serde = { version = "1", features = ["derive"] }
schemars = "1"
"#;
const TOKIO: &str = r#"tokio = { version = "1", features = ["macros", "rt-multi-thread"] }
"#;
const AXUM: &str = r#"axum = { version = "0.8", default-features = false, features = ["http1", "tokio"] }
"#;

/// What mcp-caps needs for URLs, for its command line, and to work under another name.
const LIBRARIES: &str = r#"url = "2"
clap = { version = "4", default-features = false, features = ["std", "help", "usage", "error-context", "suggestions", "color"] }
proc-macro-crate = "3"
"#;

pub fn workplace() -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/projects");
    fs::create_dir_all(&folder).unwrap();
    folder
}

pub struct Project {
    name: String,
    folder: PathBuf,
    source: String,
    edits: usize,
}

fn dependencies(toolkit: &str, has_http: bool) -> String {
    let http = |feature: &str| if has_http { format!(r#""{feature}""#) } else { String::new() };
    let axum = if has_http { AXUM } else { "" };
    match toolkit {
        "mcp-caps" | "wide" => {
            format!(
                "mcp-caps = {{ path = '{}/..', features = [{}] }}",
                env!("CARGO_MANIFEST_DIR"),
                http("http")
            )
        }
        "around" => dependencies("mcp-caps", true).replace(r#""http""#, r#""oauth", "redis""#),
        "rmcp" => format!(
            r#"{DERIVES}{TOKIO}{axum}rmcp = {{ version = "3.18", features = ["transport-io", {}] }}"#,
            http("transport-streamable-http-server"),
        ),
        "rmcp-libraries" => format!("{}\n{LIBRARIES}", dependencies("rmcp", has_http)),
        "turbomcp" => format!(
            r#"{TOKIO}{axum}turbomcp = {{ version = "=4.0.0-alpha.5", features = [{}] }}"#,
            http("http")
        ),
        "tower-mcp" => format!(
            r#"{DERIVES}{TOKIO}{axum}tower-mcp = {{ version = "0.25", features = ["protocol-2026-07-28", {}] }}"#,
            http("http")
        ),
        _ => String::new(),
    }
}

/// Repeats each block between `// each tool` and `// end`.
fn expand(template: &str, count: usize) -> String {
    let mut blocks = template.split("// each tool\n");
    let mut source = blocks.next().unwrap().to_owned();
    for block in blocks {
        let (each, after) = block.split_once("// end\n").unwrap();
        source.extend((0..count).map(|index| each.replace("INDEX", &index.to_string())));
        source += after;
    }
    source
}

impl Project {
    pub fn new(toolkit: &str, tools: usize, has_http: bool) -> Self {
        Self::edited(toolkit, tools, has_http, |source| source)
    }

    /// With HTTP, and with one tool a plain `fn`.
    pub fn with_plain(toolkit: &str, tools: usize, tool: &str) -> Self {
        let (asynchronous, plain) = (format!("async fn {tool}("), format!("fn {tool}("));
        Self::edited(toolkit, tools, true, |source| source.replace(&asynchronous, &plain))
    }

    fn edited(
        toolkit: &str,
        tools: usize,
        has_http: bool,
        edit: impl Fn(String) -> String,
    ) -> Self {
        let name = format!("{toolkit}-{tools}{}", if has_http { "-http" } else { "" });
        let server = toolkit.trim_end_matches("-libraries");
        let template =
            fs::read_to_string(format!("{}/servers/{server}.rs.in", env!("CARGO_MANIFEST_DIR")))
                .unwrap();
        let project = Self {
            folder: workplace().join(&name),
            source: edit(expand(&template, tools)),
            edits: 0,
            name,
        };
        let manifest = format!(
            "[package]\nname = \"{}\"\nedition = \"2024\"\n[workspace]\n[features]\nmodes = []\n[dependencies]\n{}\n",
            project.name,
            dependencies(toolkit, has_http)
        );
        project.write("Cargo.toml", &manifest);
        project.write("src/main.rs", &project.source);
        project
    }

    fn write(&self, file: &str, text: &str) {
        let path = self.folder.join(file);
        if fs::read_to_string(&path).ok().as_deref() != Some(text) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
    }

    /// Changes the body of the first tool, and its length, so that all after it moves.
    pub fn edit(&mut self) {
        self.edits += 1;
        self.write(
            "src/main.rs",
            &self.source.replacen(
                "{note:?} 0",
                &format!("{{note:?}} 0{}", ".".repeat(self.edits)),
                1,
            ),
        );
    }

    /// Runs cargo, and gives the CPU seconds of it and all that it started.
    pub fn cargo(&self, arguments: &[&str], is_incremental: bool, target: &Path) -> f64 {
        let spent = || {
            let usage = getrusage(UsageWho::RUSAGE_CHILDREN).unwrap();
            (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6
        };
        let before = spent();
        let mut cargo = Command::new("cargo");
        cargo
            .args(arguments)
            .arg("--quiet")
            .current_dir(&self.folder)
            .env("CARGO_TARGET_DIR", target);
        // Cargo builds no dependency from a registry or from git incrementally, but it would ours,
        // which is given by its path.
        cargo.args(["--config", r#"profile.dev.package."*".incremental=false"#]);
        cargo.args([
            "--config",
            &format!("profile.dev.package.{}.incremental={is_incremental}", self.name),
        ]);
        assert!(cargo.status().unwrap().success(), "{} does not build", self.name);
        spent() - before
    }

    pub fn release(&self) -> PathBuf {
        self.cargo(&["build", "--release", "--features", "modes"], false, &shared_target());
        shared_target().join("release").join(&self.name)
    }
}

pub fn shared_target() -> PathBuf {
    workplace().join("target")
}

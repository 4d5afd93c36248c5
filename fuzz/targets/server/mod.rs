//! The server that the fuzzers of whole transports talk to.

use mcp_caps::{Limits, Server, prelude::*};

#[derive(Form)]
struct Contact {
    #[form(format = "email")]
    email: Option<String>,
}

struct Target;

#[server]
impl Target {
    #[tool]
    fn add(numbers: Vec<u8>, scale: Option<f64>) -> f64 {
        numbers.len() as f64 * scale.unwrap_or(1.0)
    }

    #[tool]
    fn routed(
        #[arg(header = "Region")] region: Option<String>,
        #[arg(header = "Shard")] shard: Option<i64>,
    ) -> String {
        format!("{region:?} {shard:?}")
    }

    #[tool(read_only, replay)]
    async fn ask(user: &Elicitation, llm: &Sampling) -> Result<Vec<u8>> {
        let (contact, numbers) =
            try_join!(user.form::<Contact>("").key("form"), llm.complete("").key("json").json())?;
        contact.email.map(|_| numbers).context("no email")
    }

    #[resource("file://{host}/{+path}{?line}")]
    fn file(host: &str, path: &str, line: Option<u32>) -> String {
        assert!(!path.starts_with('/') && path.split('/').all(|it| it != ".."));
        format!("{host} {line:?}")
    }

    #[resource("doc://{/folders*}/{name}.{ext}{;v}{?tags*}")]
    fn doc(folders: Vec<String>, name: &str, ext: &str, v: Option<u8>, tags: Vec<String>) -> usize {
        let path = format!("{}/{name}.{ext}", folders.join("/"));
        // A panic would only fail the call.
        if path.split('/').any(|it| it == "..") {
            std::process::abort();
        }
        tags.len() + usize::from(v.is_some())
    }
}

pub fn server() -> Server {
    let limits = Limits { message_bytes: 700, message_values: 60, nesting: 8, ..Limits::default() };
    Server::new(Target).limits(limits)
}

//! A whole connection: framing, decoding, URIs, arguments and answers. The server must end, and
//! write only JSON.

#![no_main]

use mcp_caps::{Limits, Server, prelude::*, testing::Wire};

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
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut wire = Wire::new(Server::new(Target).limits(Limits {
        message_bytes: 700,
        nesting: 8,
        ..Limits::default()
    }));
    wire.send_bytes(bytes);
    wire.close();
    while wire.receive().is_some() {}
});

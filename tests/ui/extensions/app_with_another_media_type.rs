use mcp_caps::prelude::*;

struct Weather;

#[server]
impl Weather {
    #[tool(app = "ui://map")]
    fn forecast() {}

    #[resource("ui://map", mime = "text/html")]
    fn map() -> &'static str {
        "<!doctype html>"
    }
}

fn main() {}

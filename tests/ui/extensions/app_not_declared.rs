use mcp_caps::prelude::*;

struct Weather;

#[server]
impl Weather {
    #[tool(app = "ui://weather/chart")]
    fn forecast() {}

    #[resource("ui://weather/map")]
    fn map() {}
}

fn main() {}

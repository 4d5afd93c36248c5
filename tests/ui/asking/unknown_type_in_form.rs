#[derive(mcp_caps::Form)]
struct Order {
    packaging: Option<Packaging>,
}

fn main() {}

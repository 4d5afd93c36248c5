use mcp_caps::scope;

#[scope]
struct Read;

fn main() {}

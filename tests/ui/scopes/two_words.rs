use mcp_caps::scope;

#[scope("read write")]
struct Both;

fn main() {}

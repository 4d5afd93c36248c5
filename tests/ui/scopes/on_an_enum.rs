use mcp_caps::scope;

#[scope("read")]
enum Read {}

fn main() {}

use mcp_caps::scope;

#[scope("read", implies(Read))]
struct Read;

fn main() {}

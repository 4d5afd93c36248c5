use mcp_caps::prelude::*;

struct Tables;

#[server]
impl Tables {
    #[tool(destructive)]
    fn wipe() {}
}

const _: () = Tables::MANIFEST.assert_destructive_tools_confirm();

fn main() {}

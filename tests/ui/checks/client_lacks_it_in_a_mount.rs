use mcp_caps::prelude::*;

struct Files;

#[server]
impl Files {
    #[tool]
    fn search(_roots: &Roots, _llm: &Sampling) {}

    #[prompt]
    fn review(_llm: &Sampling) {}
}

struct Desk {
    files: Files,
}

#[server(mount(files: Files))]
impl Desk {}

const _: () = Desk::MANIFEST.assert_runs_on(&mcp_caps::clients::ZED);

fn main() {}

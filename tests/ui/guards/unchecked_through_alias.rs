use mcp_caps::prelude::*;

type MaybeRoots<'call> = &'call Maybe<Roots>;

#[tool]
async fn count(roots: MaybeRoots<'_>) -> Result<usize> {
    Ok(roots.list().await?.len())
}

fn main() {}

use mcp_caps::prelude::*;

#[derive(serde::Deserialize)]
struct Theme {
    dark: bool,
}

impl mcp_caps::ExtensionSettings for Theme {
    const ID: mcp_caps::ExtensionId = mcp_caps::ExtensionId::Extension("com.example/theme");
}

#[tool]
fn is_dark(theme: &Maybe<Extension<Theme>>) -> Result<bool> {
    Ok(theme.settings().dark)
}

fn main() {}

use mcp_caps::prelude::*;

struct Shop;

#[server]
impl Shop {
    #[tool]
    fn bill(&self) -> Result<Invoice> {
        bail!("the shop is closed")
    }
}

fn main() {}

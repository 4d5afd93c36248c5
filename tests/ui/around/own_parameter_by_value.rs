use mcp_caps::{FromCall, middleware::Call, prelude::*};

struct Tenant;

impl FromCall for Tenant {
    type Server = ();

    async fn from_call((): &(), _: &Call) -> Result<Self> {
        Ok(Self)
    }
}

#[tool]
fn search(_tenant: Tenant) {}

fn main() {}

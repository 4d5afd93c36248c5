use mcp_caps::{FromCall, middleware::Call, prelude::*};

struct Tenant;

impl FromCall for Tenant {
    type Server = ();

    async fn from_call((): &(), _: &Call) -> Result<Self> {
        Ok(Self)
    }
}

#[background]
fn sweep(_tenant: &Tenant) {}

fn main() {}

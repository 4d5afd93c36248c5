//! A server with scopes.

use caps::{Allowed, Caller, prelude::*, scope};

/// Look.
#[scope("vault:read")]
pub struct Read;

/// Change.
#[scope("vault:write", implies(Read))]
pub struct Write;

/// Handlers that take a caller.
pub struct Vault;

#[server(name = "vault")]
impl Vault {
    #[tool(read_only)]
    fn whoami(caller: &Caller, _: &Allowed<Read>) -> String {
        format!("{} {}", caller.id(), json!(caller.claim("email")))
    }

    #[tool]
    fn store(_: &Allowed<Write>) {}

    #[tool]
    fn store_if_allowed(may: &Maybe<Allowed<Write>>) -> Result<()> {
        may.require().map(drop)
    }

    #[tool]
    async fn burn(_: &Allowed<Write>, user: &Elicitation) -> Result<&'static str> {
        user.confirm("Burn it?").await.map(|()| "burnt")
    }

    #[resource("vault://draft")]
    fn draft(may: &Maybe<Allowed<Write>>) -> Result<&'static str> {
        may.require().map(|_| "empty")
    }

    #[tool]
    fn touch(updates: &ResourceUpdates) {
        updates.notify("vault://ledger");
    }

    #[resource("vault://ledger")]
    fn ledger(_: &Allowed<Read>) -> &'static str {
        "empty"
    }
}

use mcp_caps::{Caller, prelude::*};

fn may_watch(caller: &Caller) -> String {
    caller.id().into()
}

#[resource("me://profile", subscribe = may_watch)]
fn profile(_caller: &Caller) {}

fn main() {}

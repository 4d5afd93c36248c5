use futures::future::BoxFuture;
use serde::Deserialize;
use serde_json::json;

use super::{
    Ask,
    ask::{Asker, Request, malformed},
};
use crate::{
    handler::{Negotiated, Result, Root, Roots},
    vocabulary::{Capabilities, Capability},
};

impl<State> Roots<State> {
    /// Asks for the places that the server may work in.
    ///
    /// The answer is kept only where the client promised to announce changes, and until it does.
    pub fn list(&self) -> Ask<'_, RootsInquiry, Vec<Root>>
    where
        State: Negotiated<Roots>,
    {
        Ask::new(&self.call, RootsInquiry(()), RootsInquiry::put)
    }
}

/// The question of [`Roots::list`].
pub struct RootsInquiry(());

#[derive(Deserialize)]
struct Listing {
    roots: Vec<Root>,
}

impl RootsInquiry {
    fn put(self, asker: Asker<'_>) -> BoxFuture<'_, Result<Vec<Root>>> {
        Box::pin(async move {
            let client = &asker.call.origin.client;
            let stamp = match client.known_roots() {
                Ok(roots) => return Ok(roots),
                Err(stamp) => stamp,
            };
            let request = Request {
                needs: Capabilities::of(&[Capability::Roots]),
                method: "roots/list",
                params: json!({}),
                may_be_volunteered: true,
            };
            let listing =
                asker.ask(request, |it| Listing::deserialize(it).map_err(malformed)).await?;
            client.remember_roots(stamp, &listing.roots);
            Ok(listing.roots)
        })
    }
}

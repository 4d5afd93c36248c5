//! Who a request came from, in the form that another replica is given. It holds no token.

use std::{sync::Arc, time::SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Caller, Client, Sender};
use crate::{
    quota::Owner,
    schema::Object,
    vocabulary::{Negotiation, Revision},
};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StoredSender {
    owner: Option<String>,
    caller: Option<StoredCaller>,
}

#[derive(Clone, Serialize, Deserialize)]
struct StoredCaller {
    id: String,
    scopes: Vec<String>,
    claims: Object,
    expiry: Option<SystemTime>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredClient {
    revision: String,
    capabilities: Value,
    info: Value,
}

impl StoredSender {
    pub(crate) fn of(sender: &Sender) -> Self {
        let caller = sender.caller.as_ref().map(|it| StoredCaller {
            id: it.id().into(),
            scopes: it.scopes().into(),
            claims: it.claims().clone(),
            expiry: it.expiry(),
        });
        Self { owner: sender.owner.0.as_deref().map(Into::into), caller }
    }

    pub(crate) fn restore(self) -> Sender {
        let caller = self.caller.map(|StoredCaller { id, scopes, claims, expiry }| {
            expiry
                .into_iter()
                .fold(Caller::new(id).with_scopes(scopes).with_claims(claims), Caller::with_expiry)
        });
        Sender { owner: Owner(self.owner.map(Into::into)), caller, http: None }
    }
}

impl StoredClient {
    pub(crate) fn of(client: &Client) -> Self {
        let negotiation = &client.negotiation;
        Self {
            revision: negotiation.revision().as_str().into(),
            capabilities: negotiation.declared().clone(),
            info: client.info.clone(),
        }
    }

    /// `None` if this release does not serve its revision.
    pub(crate) fn restore(self) -> Option<Arc<Client>> {
        Some(Client::new(
            Negotiation::new(Revision::from_date(&self.revision)?, self.capabilities),
            self.info,
        ))
    }
}

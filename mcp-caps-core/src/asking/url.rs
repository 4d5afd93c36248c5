use futures::future::BoxFuture;
use serde_json::{Value, json};
use url::Url;

use super::{
    Ask,
    ask::{Asker, Request},
    elicit::accepted,
};
use crate::{
    digest::unguessable_id,
    handler::{CallState, Context, Error, Negotiated, Notice, Result, UrlElicitation},
    vocabulary::{Capabilities, Capability, Revision},
};

impl<State> UrlElicitation<State> {
    /// Asks the person to open an `http` or `https` page: the way to take a secret or a payment,
    /// which must not pass through the client. It succeeds when they agree to go there, which is
    /// before they have done anything on the page.
    pub fn open(
        &self,
        message: impl Into<String>,
        url: impl AsRef<str>,
    ) -> Ask<'_, UrlInquiry, Opened<'_>>
    where
        State: Negotiated<UrlElicitation>,
    {
        Ask::new(
            &self.call,
            UrlInquiry { message: message.into(), url: Url::parse(url.as_ref()) },
            UrlInquiry::put,
        )
    }

    /// The error that ends a call which cannot go on until the person has done something on that page,
    /// and is then to be made again. On 2025-11-25 it is error -32042, and nothing waits. Later
    /// revisions have no such error, so there the person is asked first.
    pub fn retry_after(
        &self,
        message: impl Into<String>,
        url: impl AsRef<str>,
    ) -> Ask<'_, UrlInquiry, Error>
    where
        State: Negotiated<UrlElicitation>,
    {
        Ask::new(
            &self.call,
            UrlInquiry { message: message.into(), url: Url::parse(url.as_ref()) },
            UrlInquiry::demand,
        )
    }
}

/// The question of [`UrlElicitation::open`].
pub struct UrlInquiry {
    message: String,
    url: Result<Url, url::ParseError>,
}

/// A page that the person agreed to open.
pub struct Opened<'call> {
    call: &'call CallState,
    /// Only 2025-11-25 has ids and a notification of completion.
    id: Option<String>,
}

impl Opened<'_> {
    /// Tells the client that the flow behind the page has ended, on the revision that can.
    pub fn complete(self) {
        if let Some(id) = self.id {
            self.call.notify(Notice::UrlCompleted(id));
        }
    }
}

impl UrlInquiry {
    fn params(self, revision: Revision) -> Result<Value> {
        let url = self.url.context("the page to open is not a valid URL")?;
        matches!(url.scheme(), "http" | "https")
            .ok_or_else(|| Error::msg("the page to open must be an http or https URL"))?;
        let mut params = json!({ "mode": "url", "message": self.message, "url": url.as_str() });
        if revision.has_handshake() {
            params["elicitationId"] = unguessable_id().into();
        }
        Ok(params)
    }

    fn put(self, asker: Asker<'_>) -> BoxFuture<'_, Result<Opened<'_>>> {
        Box::pin(async move {
            let params = self.params(asker.revision())?;
            let id = params["elicitationId"].as_str().map(Into::into);
            let needs = Capabilities::of(&[Capability::UrlElicitation]);
            let request =
                Request { needs, method: "elicitation/create", params, may_be_volunteered: true };
            asker.ask(request, accepted).await?;
            Ok(Opened { call: asker.call, id })
        })
    }

    fn demand(self, asker: Asker<'_>) -> BoxFuture<'_, Result<Error>> {
        const URL_ELICITATION_REQUIRED: i32 = -32042;
        Box::pin(async move {
            let error =
                Error::msg("the user must finish on a web page first: call again after that");
            if !asker.revision().has_handshake() {
                return self.put(asker).await.map(|_| error);
            }
            Ok(error
                .with_code(URL_ELICITATION_REQUIRED)
                .with_data(json!({ "elicitations": [self.params(asker.revision())?] })))
        })
    }
}

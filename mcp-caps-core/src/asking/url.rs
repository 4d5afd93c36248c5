use futures::future::BoxFuture;
use serde_json::json;
use url::Url;

use super::{
    Ask,
    ask::{Asker, Request},
    elicit::accepted,
};
use crate::{
    digest::unguessable_id,
    handler::{CallState, Context, Error, Negotiated, Notice, Result, UrlElicitation},
    vocabulary::{Capabilities, Capability},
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
    fn put(self, asker: Asker<'_>) -> BoxFuture<'_, Result<Opened<'_>>> {
        Box::pin(async move {
            let url = self.url.context("the page to open is not a valid URL")?;
            if !matches!(url.scheme(), "http" | "https") {
                return Err(Error::msg("the page to open must be an http or https URL"));
            }
            let id = asker.revision().has_handshake().then(unguessable_id);
            let mut params = json!({ "mode": "url", "message": self.message, "url": url.as_str() });
            if let Some(id) = &id {
                params["elicitationId"] = id.as_str().into();
            }
            let needs = Capabilities::of(&[Capability::UrlElicitation]);
            let request =
                Request { needs, method: "elicitation/create", params, may_be_volunteered: true };
            asker.ask(request, accepted).await?;
            Ok(Opened { call: asker.call, id })
        })
    }
}

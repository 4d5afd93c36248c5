//! The endpoint as an OAuth protected resource, and its metadata by RFC 9728.

use http::{Method, StatusCode, request::Parts};

use super::{
    HttpOptions,
    response::{self, Response},
};
use crate::{
    handler::Caller,
    manifest::Manifest,
    oauth::{Denial, Resource, Settings, Verifier},
    wire::JsonObject,
};

pub(super) struct Protected {
    pub(super) resource: Resource,
    pub(super) verifier: Verifier,
    pub(super) metadata_paths: Vec<String>,
    /// All of the metadata but the issuer.
    metadata: JsonObject,
}

impl Protected {
    /// `None` if there is no issuer.
    pub(super) fn new(options: &HttpOptions, manifest: &Manifest) -> Result<Option<Self>, String> {
        let (issuer, public_url) = match &options.oauth {
            Settings { issuer: None, audience: None, client: None, .. } => return Ok(None),
            Settings { issuer: None, .. } => {
                return Err("OAuth needs an issuer: pass --oauth-issuer".into());
            }
            _ if options.token.is_some() => {
                return Err(
                    "a server takes OAuth tokens or one fixed token: unset MCP_CAPS_TOKEN".into()
                );
            }
            Settings { public_url: None, .. } => {
                return Err(
                    "OAuth needs the URL that clients use: pass --public-url https://HOST/mcp"
                        .into(),
                );
            }
            Settings { issuer: Some(issuer), public_url: Some(url), .. } => (issuer, url),
        };
        let resource = Resource::at(public_url)?;
        let metadata = JsonObject::default()
            .with("resource", resource.name())
            .with("resource_name", manifest.title.unwrap_or(manifest.name))
            .with("bearer_methods_supported", &["header"])
            .with_some(
                "scopes_supported",
                Some(manifest.initial_scopes()).filter(|it| !it.is_empty()),
            );
        let verifier = Verifier::new(issuer, &resource, &options.oauth)?;
        Ok(Some(Self { metadata_paths: resource.metadata_paths(), resource, verifier, metadata }))
    }

    /// `None` if the request is for something else.
    pub(super) async fn metadata(&self, request: &Parts) -> Option<Response> {
        if request.method != Method::GET
            || self.metadata_paths.iter().all(|it| it != request.uri.path())
        {
            return None;
        }
        let (issuer, mut body) = (Box::pin(self.verifier.issuer_name()).await, Vec::new());
        self.metadata.clone().with("authorization_servers", &[issuer]).write_to(&mut body);
        Some(response::json(StatusCode::OK, body))
    }

    pub(super) async fn caller(&self, token: &[u8]) -> Result<Caller, Denial> {
        match self.verifier.remembered(token) {
            Some(caller) => Ok(caller),
            // Boxed, since every request would otherwise carry room for it.
            None => Box::pin(self.verifier.verify(token)).await,
        }
    }
}

//! Who is calling, and how a client is told to log in.

use http::{HeaderValue, StatusCode, header, request::Parts};

#[cfg(feature = "oauth")]
use super::protected::Protected;
use super::{
    HttpOptions,
    response::{Rejection, Response},
};
use crate::{
    digest::hex_digest,
    handler::Caller,
    manifest::{Manifest, SetupError},
    vocabulary::is_scope_name,
    wire::Challenge,
};

pub(super) struct Authentication {
    /// Digests are compared, so that the time taken says nothing about the token.
    token_digest: Option<String>,
    #[cfg(feature = "oauth")]
    pub(super) protected: Option<Protected>,
    metadata_url: Option<String>,
    initial_scopes: Vec<&'static str>,
}

impl Authentication {
    pub(super) fn new(options: &HttpOptions, manifest: &Manifest) -> Result<Self, SetupError> {
        let token = options.token.as_deref().map(str::trim);
        if token == Some("") {
            return Err(SetupError("the bearer token is empty".into()));
        }
        #[cfg(feature = "oauth")]
        let protected = Protected::new(options, manifest).map_err(SetupError)?;
        Ok(Self {
            token_digest: token.map(hex_digest),
            metadata_url: cfg_select! {
                feature = "oauth" => protected.as_ref().map(|it| it.resource.metadata_url()),
                _ => None,
            },
            initial_scopes: if token.is_some() { Vec::new() } else { manifest.initial_scopes() },
            #[cfg(feature = "oauth")]
            protected,
        })
    }

    /// The caller, if the request has an OAuth token. `Err` is all that it gets.
    pub(super) async fn check(&self, request: &Parts) -> Result<Option<Caller>, Box<Response>> {
        #[cfg(feature = "oauth")]
        if let Some(protected) = &self.protected {
            use crate::oauth::Denial;

            if let Some(metadata) = protected.metadata(request).await {
                return Err(metadata.into());
            }
            let token = bearer(request).ok_or_else(|| {
                self.unauthorized(None, "a bearer token is required, in `Authorization`")
            })?;
            return protected.caller(token).await.map(Some).map_err(|denial| match denial {
                Denial::Invalid(reason) => self.unauthorized(Some("invalid_token"), reason),
                Denial::Unavailable => {
                    let problem = "the token cannot be verified now, since its issuer cannot be asked: the server's log says why";
                    Rejection::new(StatusCode::SERVICE_UNAVAILABLE, problem).into_response().into()
                }
            });
        }
        match &self.token_digest {
            Some(expected) if bearer(request).is_none_or(|it| hex_digest(it) != *expected) => {
                Err(self.unauthorized(None, "a valid bearer token is required"))
            }
            _ => Ok(None),
        }
    }

    fn unauthorized(&self, error: Option<&str>, problem: &'static str) -> Box<Response> {
        let mut response = Rejection::new(StatusCode::UNAUTHORIZED, problem).into_response();
        let parameters = error.map(|it| [("error", it), ("error_description", problem)]);
        self.ask_for(&mut response, parameters.as_slice().as_flattened(), &self.initial_scopes);
        response.into()
    }

    /// Gives the refusal of a call its status and its header.
    pub(super) fn challenge(&self, mut response: Response, challenge: &Challenge) -> Response {
        let (status, error) = match challenge.is_authenticated {
            true => (StatusCode::FORBIDDEN, Some(("error", "insufficient_scope"))),
            false => (StatusCode::UNAUTHORIZED, None),
        };
        *response.status_mut() = status;
        let scopes: Vec<_> = challenge
            .required_scopes
            .iter()
            .map(String::as_str)
            .filter(|it| is_scope_name(it))
            .collect();
        self.ask_for(&mut response, error.as_slice(), &scopes);
        response
    }

    fn ask_for(&self, response: &mut Response, parameters: &[(&str, &str)], scopes: &[&str]) {
        let scope = (!scopes.is_empty()).then(|| scopes.join(" "));
        let more =
            [("scope", scope.as_deref()), ("resource_metadata", self.metadata_url.as_deref())];
        let parameters =
            parameters.iter().copied().chain(more.into_iter().filter_map(|it| Some((it.0, it.1?))));
        let parameters: Vec<_> =
            parameters.map(|(name, value)| format!("{name}=\"{value}\"")).collect();
        let value = HeaderValue::from_str(format!("Bearer {}", parameters.join(", ")).trim_end());
        response
            .headers_mut()
            .insert(header::WWW_AUTHENTICATE, value.expect("scopes and URLs are ASCII"));
    }
}

/// A request with two such headers has none, since a proxy may have read the other.
fn bearer(request: &Parts) -> Option<&[u8]> {
    let mut given = request.headers.get_all(header::AUTHORIZATION).into_iter();
    let only = given.next().filter(|_| given.next().is_none())?;
    let (scheme, token) = only.as_bytes().split_at_checked("bearer ".len())?;
    scheme.eq_ignore_ascii_case(b"bearer ").then(|| token.trim_ascii())
}

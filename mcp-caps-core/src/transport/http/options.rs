use std::net::SocketAddr;

use crate::manifest::SetupError;

/// Who may reach a server over HTTP. By default: this machine, under a loopback name.
#[derive(Clone, Default)]
pub struct HttpOptions {
    pub(super) token: Option<String>,
    /// Those beside the loopback ones.
    pub(super) hosts: Vec<String>,
    pub(super) origins: Vec<String>,
    allows_unauthenticated: bool,
    #[cfg(feature = "oauth")]
    pub(super) oauth: crate::oauth::Settings,
}

impl HttpOptions {
    /// Requires `Authorization: Bearer` with this token on every request.
    #[must_use]
    pub fn bearer_token(self, token: impl Into<String>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// Also accepts this `Host`, such as `mcp.example.com`.
    #[must_use]
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.hosts.push(host.into());
        self
    }

    /// Also accepts browsers on this `Origin`, such as `https://app.example.com`, and sends them
    /// CORS headers.
    #[must_use]
    pub fn allow_origin(mut self, origin: impl AsRef<str>) -> Self {
        self.origins.push(origin.as_ref().into());
        self
    }

    /// Lets `serve_http` listen beyond loopback with no token, behind a proxy that authenticates.
    #[must_use]
    pub fn allow_unauthenticated(self) -> Self {
        Self { allows_unauthenticated: true, ..self }
    }

    pub(super) fn for_listening_on(&self, addresses: &[SocketAddr]) -> Result<Self, SetupError> {
        let exposed = addresses.iter().find(|it| !it.ip().is_loopback());
        let (options, is_guarded) =
            (self.clone(), self.token.is_some() || self.allows_unauthenticated);
        #[cfg(feature = "oauth")]
        let (options, is_guarded) =
            (options.with_default_url(addresses), is_guarded || self.oauth.issuer.is_some());
        if let Some(address) = exposed.filter(|_| !is_guarded) {
            return Err(SetupError(format!(
                "{address} is not a loopback address, so anyone who can reach it could call every tool: \
                 set a bearer token (MCP_CAPS_TOKEN) or --oauth-issuer, or pass --allow-unauthenticated"
            )));
        }
        let own = addresses.iter().filter(|it| !it.ip().is_unspecified());
        Ok(own.fold(options, |options, address| options.allow_host(address.ip().to_string())))
    }
}

#[cfg(feature = "oauth")]
impl HttpOptions {
    /// Requires on every request an OAuth access token from this issuer, such as
    /// `https://login.example.com`. The token's `sub` becomes the [`Caller`](crate::handler::Caller).
    #[must_use]
    pub fn oauth_issuer(mut self, url: impl Into<String>) -> Self {
        self.oauth.issuer = Some(url.into());
        self
    }

    /// Gives the URL at which clients reach the endpoint, such as `https://mcp.example.com/mcp`. Its
    /// host is allowed, and tokens must be meant for it.
    #[must_use]
    pub fn public_url(mut self, url: impl Into<String>) -> Self {
        self.oauth.public_url = Some(url.into());
        self
    }

    /// Expects this audience in tokens, in place of the public URL.
    #[must_use]
    pub fn oauth_audience(mut self, audience: impl Into<String>) -> Self {
        self.oauth.audience = Some(audience.into());
        self
    }

    /// Introspects opaque tokens as this client of the issuer, in place of the one in
    /// `MCP_CAPS_OAUTH_CLIENT_ID` and `MCP_CAPS_OAUTH_CLIENT_SECRET`.
    #[must_use]
    pub fn oauth_client(mut self, id: impl Into<String>, secret: impl Into<String>) -> Self {
        self.oauth.client = Some([id.into(), secret.into()]);
        self
    }

    /// On loopback, clients use the address itself.
    fn with_default_url(mut self, addresses: &[SocketAddr]) -> Self {
        if let [address] = addresses
            && address.ip().is_loopback()
            && address.port() != 0
        {
            self.oauth.public_url.get_or_insert_with(|| format!("http://{address}/mcp"));
        }
        self
    }
}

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
        if let Some(address) =
            exposed.filter(|_| self.token.is_none() && !self.allows_unauthenticated)
        {
            return Err(SetupError(format!(
                "{address} is not a loopback address, so anyone who can reach it could call every tool: \
                 set a bearer token (MCP_CAPS_TOKEN), or pass --allow-unauthenticated"
            )));
        }
        let own = addresses.iter().filter(|it| !it.ip().is_unspecified());
        Ok(own.fold(self.clone(), |options, address| options.allow_host(address.ip().to_string())))
    }
}

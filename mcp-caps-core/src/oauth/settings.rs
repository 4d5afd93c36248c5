//! How a server is named to its issuer and its clients.

use url::{Host, Url};

const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";
pub(super) const CLIENT_VARIABLES: [&str; 2] =
    ["MCP_CAPS_OAUTH_CLIENT_ID", "MCP_CAPS_OAUTH_CLIENT_SECRET"];

/// As they were given.
#[derive(Clone, Default)]
pub(crate) struct Settings {
    pub(crate) issuer: Option<String>,
    pub(crate) public_url: Option<String>,
    pub(crate) audience: Option<String>,
    /// The id and the secret with which tokens are introspected.
    pub(crate) client: Option<[String; 2]>,
}

/// The endpoint, at the URL that clients know it by.
pub(crate) struct Resource(Url);

impl Resource {
    pub(crate) fn at(public_url: &str) -> Result<Self, String> {
        identifier(public_url).map(Self).map_err(|problem| format!("the public URL {problem}"))
    }

    pub(crate) fn name(&self) -> &str {
        self.0
            .as_str()
            .strip_suffix('/')
            .filter(|_| self.0.path() == "/")
            .unwrap_or(self.0.as_str())
    }

    pub(crate) fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default()
    }

    /// The first is the one that RFC 9728 prescribes.
    pub(crate) fn metadata_paths(&self) -> Vec<String> {
        let mut paths = Vec::new();
        for path in [self.0.path().trim_end_matches('/'), "/mcp", ""]
            .map(|it| format!("{METADATA_PATH}{it}"))
        {
            paths.extend((!paths.contains(&path)).then_some(path));
        }
        paths
    }

    pub(crate) fn metadata_url(&self) -> String {
        self.0.origin().ascii_serialization() + &self.metadata_paths()[0]
    }
}

impl Settings {
    pub(super) fn client(&self) -> Result<Option<[String; 2]>, String> {
        match CLIENT_VARIABLES.map(|name| std::env::var(name).ok().filter(|it| !it.is_empty())) {
            _ if self.client.is_some() => Ok(self.client.clone()),
            [Some(id), Some(secret)] => Ok(Some([id, secret])),
            [None, None] => Ok(None),
            _ => Err(format!("set both {}, or neither", CLIENT_VARIABLES.join(" and "))),
        }
    }
}

/// A URL that tokens or keys may travel to.
pub(super) fn secure(text: &str) -> Result<Url, String> {
    let url = Url::parse(text.trim())
        .map_err(|error| format!("{text:?} is no URL, such as https://example.com: {error}"))?;
    let is_loopback = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    match url.scheme() {
        "https" => Ok(url),
        "http" if is_loopback => Ok(url),
        _ => Err(format!("{text:?} must begin with https://, since only loopback may use http://")),
    }
}

/// The URL of an issuer or of a resource.
pub(super) fn identifier(text: &str) -> Result<Url, String> {
    let url = secure(text)?;
    let is_bare =
        url.query().or(url.fragment()).or(url.password()).is_none() && url.username().is_empty();
    is_bare.then_some(url).ok_or_else(|| "cannot have a user, a query or a fragment".into())
}

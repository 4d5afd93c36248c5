//! Where the endpoint may be reached from: the checks of `Host` and `Origin`.

use http::{HeaderValue, StatusCode, header, request::Parts};

use super::{HttpOptions, response::Rejection};
use crate::manifest::SetupError;

const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

pub(super) struct Access {
    hosts: Vec<String>,
    origins: Vec<String>,
}

/// Where a request that may come in is from.
#[derive(PartialEq)]
pub(super) enum Source {
    /// No browser, or a page on this machine. A page is not let read the reply, since any program
    /// on the machine can serve one.
    Plain,
    /// An origin that was named, and so is sent CORS headers.
    NamedOrigin,
}

impl Access {
    pub(super) fn new(options: &HttpOptions) -> Result<Self, SetupError> {
        let trimmed = |all: &[String]| all.iter().map(|it| it.trim().to_owned()).collect();
        let (hosts, origins): (Vec<_>, _) = (trimmed(&options.hosts), trimmed(&options.origins));
        #[cfg(feature = "oauth")]
        let hosts = match &options.oauth.public_url {
            Some(url) => {
                [hosts, vec![crate::oauth::Resource::at(url).map_err(SetupError)?.host().into()]]
                    .concat()
            }
            None => hosts,
        };
        Ok(Self { hosts, origins })
    }

    /// These two checks stop a web page that has rebound its own name to this server.
    pub(super) fn admit(&self, request: &Parts) -> Result<Source, Rejection> {
        let forbidden = |what: &str, option: &str| {
            let problem =
                format!("this `{what}` is not allowed: the server can add it with {option}");
            Rejection::new(StatusCode::FORBIDDEN, problem)
        };
        let host = match request.headers.get(header::HOST) {
            Some(host) => host.to_str().ok(),
            None => request.uri.authority().map(|it| it.as_str()),
        };
        if !host.is_some_and(|it| self.allows_host(Authority::of(it))) {
            return Err(forbidden("Host", "--allow-host"));
        }
        let Some(origin) = request.headers.get(header::ORIGIN) else { return Ok(Source::Plain) };
        self.source(origin).ok_or_else(|| forbidden("Origin", "--allow-origin"))
    }

    /// A host that was named with no port may have any.
    fn allows_host(&self, given: Authority<'_>) -> bool {
        let matches = |allowed: Authority<'_>| {
            given.is(allowed.host) && (allowed.port.is_none() || allowed.port == given.port)
        };
        given.has_valid_port()
            && (given.is_loopback() || self.hosts.iter().any(|it| matches(Authority::of(it))))
    }

    fn source(&self, origin: &HeaderValue) -> Option<Source> {
        let origin = origin.to_str().ok()?;
        if origin == "null" {
            return self.origins.iter().any(|it| it == "null").then_some(Source::NamedOrigin);
        }
        let (scheme, given) = split_origin(origin).filter(|it| it.1.has_valid_port())?;
        let matches = |(its_scheme, allowed): (&str, Authority<'_>)| {
            let has_port = matches!(allowed.port, Some("*")) || allowed.port == given.port;
            scheme.eq_ignore_ascii_case(its_scheme) && given.is(allowed.host) && has_port
        };
        if self.origins.iter().filter_map(|it| split_origin(it)).any(matches) {
            return Some(Source::NamedOrigin);
        }
        (matches!(scheme, "http" | "https") && given.is_loopback()).then_some(Source::Plain)
    }
}

/// The scheme and the authority, with the scheme's own port filled in.
fn split_origin(origin: &str) -> Option<(&str, Authority<'_>)> {
    let (scheme, rest) = origin.split_once("://")?;
    let mut authority = Authority::of(rest.split('/').next()?);
    let usual = [("http", "80"), ("https", "443")];
    let usual = usual.into_iter().find(|it| it.0.eq_ignore_ascii_case(scheme));
    authority.port = authority.port.or(usual.map(|it| it.1));
    Some((scheme, authority))
}

#[derive(Clone, Copy)]
struct Authority<'a> {
    /// An IPv6 address has no brackets.
    host: &'a str,
    port: Option<&'a str>,
}

impl<'a> Authority<'a> {
    fn of(text: &'a str) -> Self {
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if host.ends_with(']') || !host.contains(':') => (host, Some(port)),
            _ => (text, None),
        };
        Self {
            host: host.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(host),
            port,
        }
    }

    fn is(self, host: &str) -> bool {
        self.host.eq_ignore_ascii_case(host)
    }

    fn is_loopback(self) -> bool {
        LOOPBACK.iter().any(|it| self.is(it))
    }

    fn has_valid_port(self) -> bool {
        self.port.is_none_or(|it| it.parse::<u16>().is_ok())
    }
}

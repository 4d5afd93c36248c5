//! On 2026-07-28, headers repeat parts of the body for proxies to route by. A request whose headers
//! say one thing and whose body another could slip past such a proxy, and is refused.

use std::{borrow::Cow, collections::HashMap};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use http::{HeaderMap, HeaderName};
use serde_json::Value;

use crate::{
    schema::{Mirrored, excerpt, mirrored},
    server::Engine,
    vocabulary::Revision,
    wire::{ErrorCode, ErrorData, Request, meta},
};

pub(super) static VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
static METHOD: HeaderName = HeaderName::from_static("mcp-method");
static NAME: HeaderName = HeaderName::from_static("mcp-name");

/// The mirrored arguments of each tool that has any.
pub(crate) struct Mirrors(HashMap<String, Vec<(HeaderName, Vec<String>)>>);

impl Mirrors {
    pub(super) fn of(engine: &Engine) -> Self {
        let named = |Mirrored { header, path }| {
            Some((HeaderName::try_from(format!("mcp-param-{header}")).ok()?, path))
        };
        let tools = engine.tool_schemas().filter_map(|(tool, schema)| {
            let mirrors: Vec<_> = mirrored(schema).into_iter().filter_map(named).collect();
            (!mirrors.is_empty()).then(|| (tool.to_owned(), mirrors))
        });
        Self(tools.collect())
    }

    /// For a request outside any session. A body that is itself at fault is left to its method.
    pub(super) fn check(
        &self,
        headers: &HeaderMap,
        request: &Request<'_>,
    ) -> Result<(), ErrorData> {
        let Request { method, params, .. } = request;
        let Ok(version) = params.meta.text(meta::VERSION) else { return Ok(()) };
        expect(&VERSION, only(headers, &VERSION)?.map(Cow::from), Some(&version))?;
        if Revision::from_date(&version).is_none_or(Revision::has_handshake) {
            return Ok(());
        }
        expect(&METHOD, decoded(headers, &METHOD)?, Some(method))?;
        let Some(name) = name_of(request) else { return Ok(()) };
        expect(&NAME, decoded(headers, &NAME)?, Some(&name))?;
        self.arguments(request, &name).try_for_each(|(header, value)| {
            check_argument(header, decoded(headers, header)?, value)
        })
    }

    /// The headers that a client would send with `request`.
    pub(crate) fn headers_for(&self, request: &Request<'_>) -> HeaderMap {
        let version = request.params.meta.text(meta::VERSION).ok();
        let mut headers: HeaderMap =
            version.and_then(|it| Some((VERSION.clone(), it.parse().ok()?))).into_iter().collect();
        let mut add = |header: &HeaderName, text: &str| {
            let encoded = format!("=?base64?{}?=", BASE64_STANDARD.encode(text));
            headers.insert(header, encoded.parse().expect("Base64 is ASCII"));
        };
        add(&METHOD, &request.method);
        if let Some(name) = name_of(request) {
            add(&NAME, &name);
            for (header, value) in self.arguments(request, &name) {
                value.and_then(as_text).inspect(|text| add(header, text));
            }
        }
        headers
    }

    fn arguments<'a>(
        &'a self,
        request: &'a Request<'_>,
        name: &str,
    ) -> impl Iterator<Item = (&'a HeaderName, Option<&'a Value>)> + use<'a> {
        let mirrors = self.0.get(name).filter(|_| request.method == "tools/call");
        let arguments = request.params.arguments.as_ref();
        mirrors.into_iter().flatten().map(move |(header, path)| {
            let first = arguments.and_then(|it| it.get(&path[0]));
            (header, path[1..].iter().fold(first, |parent, name| parent?.get(name)))
        })
    }
}

fn name_of<'a>(request: &Request<'a>) -> Option<Cow<'a, str>> {
    let member = match &*request.method {
        "tools/call" | "prompts/get" => "name",
        "resources/read" => "uri",
        "tasks/get" | "tasks/update" | "tasks/cancel" => "taskId",
        _ => return None,
    };
    request.params.members.text(member).ok()
}

fn as_text(argument: &Value) -> Option<Cow<'_, str>> {
    match argument {
        Value::String(text) => Some(text.into()),
        Value::Number(_) | Value::Bool(_) => Some(argument.to_string().into()),
        _ => None,
    }
}

fn check_argument(
    header: &HeaderName,
    given: Option<Cow<'_, str>>,
    argument: Option<&Value>,
) -> Result<(), ErrorData> {
    // `42.0` is `42`. Past 2^53, only the same digits are sure to be the same number.
    let number = argument.and_then(Value::as_f64).filter(|it| it.abs() < 2f64.powi(53));
    if number.is_some() && given.as_ref().and_then(|it| it.parse().ok()) == number {
        return Ok(());
    }
    expect(header, given, argument.and_then(as_text).as_deref())
}

fn expect(
    header: &HeaderName,
    given: Option<Cow<'_, str>>,
    in_body: Option<&str>,
) -> Result<(), ErrorData> {
    match (given.as_deref(), in_body) {
        (given, in_body) if given == in_body => Ok(()),
        (_, Some(in_body)) => Err(mismatch(header, &format!("must be `{}`", excerpt(in_body)))),
        (_, None) => Err(mismatch(header, "has no value in the body")),
    }
}

fn only<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Result<Option<&'a str>, ErrorData> {
    let mut values = headers.get_all(name).into_iter();
    match (values.next(), values.next()) {
        (value, None) => {
            value.map(|it| it.to_str().map_err(|_| mismatch(name, "must be ASCII"))).transpose()
        }
        _ => Err(mismatch(name, "is given twice")),
    }
}

/// A value that is not plain ASCII comes as `=?base64?..?=`.
fn decoded<'a>(
    headers: &'a HeaderMap,
    name: &HeaderName,
) -> Result<Option<Cow<'a, str>>, ErrorData> {
    let value = only(headers, name)?;
    let Some(encoded) = value.and_then(|it| it.strip_prefix("=?base64?")?.strip_suffix("?="))
    else {
        return Ok(value.map(Cow::from));
    };
    let text = BASE64_STANDARD.decode(encoded).ok().and_then(|it| String::from_utf8(it).ok());
    text.map(|it| Some(it.into())).ok_or_else(|| mismatch(name, "is not UTF-8 in Base64"))
}

fn mismatch(header: &HeaderName, problem: &str) -> ErrorData {
    ErrorData::new(ErrorCode::HEADER_MISMATCH, format!("the header `{header}` {problem}"), None)
}

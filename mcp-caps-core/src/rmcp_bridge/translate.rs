//! What a client declared, in the form that rmcp can read.

use rmcp::model::{Implementation, InitializeRequestParams, ProtocolVersion, RequestMetaObject};
use serde_json::{Value, json};

use crate::{
    handler::Client,
    schema::{Compact, Object},
    vocabulary::{Declaration, Revision},
    wire::{ErrorData, Members, invalid_params, meta},
};

pub(crate) fn protocol_version(revision: Revision) -> ProtocolVersion {
    serde_json::from_value(revision.as_str().into()).expect("any text will do")
}

pub(super) fn peer_info(client: &Client) -> InitializeRequestParams {
    let mut capabilities = client.negotiation.declared().clone();
    tidy_capabilities(&mut capabilities);
    let text = |key| client.info[key].as_str().unwrap_or_default();
    let info = Implementation::new(text("name"), text("version"));
    InitializeRequestParams::new(serde_json::from_value(capabilities).unwrap_or_default(), info)
        .with_protocol_version(protocol_version(client.negotiation.revision()))
}

/// rmcp would let `_meta` override a handshake, so after one it is not shown those members.
pub(crate) fn request_meta(
    members: &Members<'_>,
    revision: Revision,
) -> Result<RequestMetaObject, ErrorData> {
    const NEGOTIATING: [&str; 4] =
        [meta::VERSION, meta::CAPABILITIES, meta::CLIENT_INFO, meta::LOG_LEVEL];
    let mut object = Object::new();
    for (name, json) in members.iter() {
        if revision.has_handshake() && NEGOTIATING.contains(&name) {
            continue;
        }
        let Compact(mut value) = serde_json::from_str(json.get()).map_err(invalid_params)?;
        if name == meta::CAPABILITIES {
            tidy_capabilities(&mut value);
        }
        object.insert(name.into(), value);
    }
    Ok(object.into())
}

/// rmcp cannot read a declaration that has a boolean where an object belongs.
fn tidy_capabilities(capabilities: &mut Value) {
    fn keep_objects(parent: &mut Value) {
        if !parent.is_object() {
            *parent = json!({});
        }
        let Value::Object(members) = parent else { return };
        members.retain(|name, value| {
            if name == "listChanged" {
                return value.is_boolean();
            }
            if *value == true {
                *value = json!({});
            }
            value.is_object()
        });
    }
    // Once its members are gone, an `elicitation` that declared no mode would read as forms.
    let declaration = Declaration::from_json(capabilities);
    let modes = declaration.to_json().get("elicitation").cloned();
    keep_objects(capabilities);
    let Value::Object(sections) = capabilities else { return };
    sections.values_mut().for_each(keep_objects);
    sections.shift_remove("elicitation");
    sections.extend(modes.map(|modes| ("elicitation".into(), modes)));
}

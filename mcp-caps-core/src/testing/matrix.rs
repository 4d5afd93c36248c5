//! Running one test under every negotiation that a handler can tell apart.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::{Value, json};

use super::TestClient;
use crate::{
    manifest::Handler,
    schema::did_you_mean,
    server::Server,
    vocabulary::{ExtensionId, Need, Negotiation, Revision},
};

/// Runs `test` on a fresh server for each revision and each combination of the capabilities that
/// `handler` takes. Within the test, [`TestClient::has`] says which one this is.
///
/// # Panics
///
/// At the first failure, naming its revision and capabilities.
#[track_caller]
pub fn every_negotiation<S: Into<Server>>(
    server: impl FnMut() -> S,
    handler: &str,
    test: impl FnMut(&mut TestClient),
) {
    every_negotiation_with(server, handler, &[], test);
}

/// Like [`every_negotiation`], with the settings to declare for extensions of your own.
///
/// # Panics
///
/// Also if an extension's settings, which are `{}` unless given, do not parse.
#[track_caller]
pub fn every_negotiation_with<S: Into<Server>>(
    mut server: impl FnMut() -> S,
    handler: &str,
    settings: &[(ExtensionId, Value)],
    mut test: impl FnMut(&mut TestClient),
) {
    let handlers = server().into().manifest.handlers();
    let named: Vec<&Handler> =
        handlers.iter().filter(|it| it.0 == handler).map(|it| it.1).collect();
    assert!(
        !named.is_empty(),
        "no handler is named `{handler}`{}",
        did_you_mean(handler, handlers.iter().map(|it| it.0.as_str()))
    );
    let needs: Vec<Need> =
        named.iter().flat_map(|it| it.required_needs().chain(it.optional_needs())).collect();

    for negotiation in negotiations(&needs, settings) {
        let (revision, declared) = (negotiation.revision(), negotiation.declared());
        let run = || test(&mut TestClient::declaring(server(), revision, declared.clone()));
        if let Err(panic) = catch_unwind(AssertUnwindSafe(run)) {
            let cause = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref().copied());
            panic!(
                "`{handler}` failed on {revision} with capabilities {declared}: {}",
                cause.unwrap_or("it panicked")
            );
        }
    }
}

#[track_caller]
fn negotiations(needs: &[Need], settings: &[(ExtensionId, Value)]) -> Vec<Negotiation> {
    let mut distinct: Vec<(Vec<bool>, Negotiation)> = Vec::new();
    for revision in Revision::ALL {
        for subset in 0..1usize << needs.len() {
            let chosen =
                needs.iter().enumerate().filter(|it| subset >> it.0 & 1 == 1).map(|it| *it.1);
            let negotiation = Negotiation::new(revision, declare(chosen, settings));
            let met: Vec<bool> =
                needs.iter().map(|need| negotiation.require([*need]).is_ok()).collect();
            if !distinct.iter().any(|it| it.0 == met && it.1.revision() == revision) {
                distinct.push((met, negotiation));
            }
        }
    }
    distinct.into_iter().map(|it| it.1).collect()
}

#[track_caller]
fn declare(needs: impl Iterator<Item = Need>, settings: &[(ExtensionId, Value)]) -> Value {
    Need::declaration(needs, |extension| {
        let given =
            settings.iter().find(|it| it.0 == extension.id).map_or(json!({}), |it| it.1.clone());
        if let Err(error) = (extension.accepts)(&given) {
            panic!("pass settings for {} to `every_negotiation_with`: {error}", extension.id);
        }
        given
    })
}

//! The known clients, as they are named on the command line.

use crate::vocabulary::{ClientProfile, clients};

fn label(client: &ClientProfile) -> String {
    client.name().to_lowercase().replace(' ', "-")
}

pub(super) fn labels() -> String {
    clients::ALL.iter().map(label).collect::<Vec<_>>().join(", ")
}

/// Any spelling of its name will do, and any part of that which no other client has.
pub(super) fn named(given: &str) -> Result<&'static ClientProfile, String> {
    let letters = |text: &str| text.to_lowercase().replace(|it: char| !it.is_alphanumeric(), "");
    let mut fitting = clients::ALL.iter().filter(|it| letters(it.name()).contains(&letters(given)));
    fitting
        .next()
        .filter(|_| fitting.next().is_none())
        .ok_or_else(|| format!("{given:?} does not name one client: choose from {}", labels()))
}

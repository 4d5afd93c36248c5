//! What changed between two manifests, and whom it breaks.

use std::{
    collections::{HashMap, HashSet},
    fmt, slice,
};

use serde_json::Value;

use super::{HandlerRecord, Implications, Kind, SavedManifest, table::inert};
use crate::{
    schema::{Object, exclusions, listed::ALIASES, members},
    vocabulary::{Negotiation, clients},
};

/// One difference between two manifests.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// What changed: a handler, or the server.
    pub subject: String,
    /// How it changed.
    pub description: String,
    /// Whether a call that worked before can now fail.
    pub is_breaking: bool,
    /// The known clients that could use the handler and are hit by this change.
    pub clients: Vec<&'static str>,
}

/// Every [`Change`] from one manifest to another, breaking ones first.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diff(pub Vec<Change>);

impl Diff {
    /// Whether any change is breaking.
    pub fn is_breaking(&self) -> bool {
        self.0.iter().any(|change| change.is_breaking)
    }
}

impl SavedManifest {
    /// The changes from `old` to this manifest.
    pub fn changes_since(&self, old: &Self) -> Diff {
        let clients = clients::ALL.iter().map(|it| (it.name(), it.negotiation())).collect();
        let mut log = ChangeLog {
            clients,
            changes: Vec::new(),
            subject: "server".into(),
            callers: (0..clients::ALL.len()).collect(),
            implications: Implications::of(&self.scopes),
        };
        log.compare_servers(old, self);

        let index = |manifest| -> HashMap<_, _> {
            callable(manifest).map(|it| (it.address(), it)).collect()
        };
        let (before, mut after) = (index(old), index(self));
        let mut added: Vec<_> =
            callable(self).filter(|it| !before.contains_key(&it.address())).collect();
        for old in callable(old) {
            log.turn_to(old);
            // A template that differs only in its query parameters is the same resource.
            let same_path =
                || added.extract_if(.., |new| old.uri.is_some() && path(new) == path(old)).next();
            match after.remove(&old.address()).or_else(same_path) {
                Some(new) => log.compare_handlers(old, new),
                None => log.breaking("removed".into()),
            }
        }
        for new in added {
            log.turn_to(new);
            log.compatible("added".into());
        }
        log.changes.sort_by_key(|change| !change.is_breaking);
        Diff(log.changes)
    }
}

fn callable(manifest: &SavedManifest) -> impl Iterator<Item = &HandlerRecord> {
    manifest.handlers.iter().filter(|it| it.kind != Kind::Background)
}

fn path(handler: &HandlerRecord) -> Option<&str> {
    handler.uri.as_deref()?.split("{?").next()
}

struct ChangeLog {
    clients: Vec<(&'static str, Negotiation)>,
    changes: Vec<Change>,
    subject: String,
    /// Indices of the clients that could call the handler in hand.
    callers: Vec<usize>,
    /// Those of the new manifest.
    implications: Implications,
}

impl ChangeLog {
    fn turn_to(&mut self, handler: &HandlerRecord) {
        self.subject = format!("{} `{}`", handler.kind_in_words(), handler.address().1);
        let can_call =
            |at: &usize| handler.required.iter().all(|it| self.clients[*at].1.grants_by_name(it));
        self.callers = (0..self.clients.len()).filter(can_call).collect();
    }

    fn record(
        &mut self,
        description: String,
        is_breaking: bool,
        is_hit: impl Fn(&Negotiation) -> bool,
    ) {
        let mut same_subject =
            self.changes.iter().rev().take_while(|it| it.subject == self.subject);
        if same_subject.any(|it| it.description == description) {
            return;
        }
        let callers = self.callers.iter().map(|at| &self.clients[*at]);
        let clients = callers.filter(|it| is_hit(&it.1)).map(|it| it.0).collect();
        self.changes.push(Change {
            subject: self.subject.clone(),
            description,
            is_breaking,
            clients,
        });
    }

    fn breaking(&mut self, description: String) {
        self.record(description, true, |_| true);
    }

    fn compatible(&mut self, description: String) {
        self.record(description, false, |_| false);
    }

    fn compare_servers(&mut self, old: &SavedManifest, new: &SavedManifest) {
        if old.name != new.name {
            self.compatible(format!("renamed from `{}` to `{}`", old.name, new.name));
        }
        for scope in &old.scopes {
            let is_used = |name: &&String| new.scopes.iter().any(|it| it.name == **name);
            for narrower in scope.implies.iter().filter(is_used) {
                if !self.implications.grants(slice::from_ref(&scope.name), narrower) {
                    self.breaking(format!("the scope {} no longer implies {narrower}", scope.name));
                }
            }
        }
        if old.initial_scopes != new.initial_scopes {
            self.compatible("the scopes that a client asks for at first changed".into());
        }
        if old.advertises != new.advertises {
            let (old, new) = (json(&old.advertises), json(&new.advertises));
            self.compatible(format!("advertises {new}, and did advertise {old}"));
        }
    }

    fn compare_handlers(&mut self, old: &HandlerRecord, new: &HandlerRecord) {
        if new.disabled && !old.disabled {
            self.breaking("now starts disabled".into());
        }
        if new.run_time != old.run_time {
            self.breaking(format!(
                "{} serves run-time tools",
                if new.run_time { "now" } else { "no longer" }
            ));
        }
        if let Some(mime) = old.mime_type.as_ref().filter(|_| old.mime_type != new.mime_type) {
            self.breaking(format!("its media type is no longer {mime}"));
        }
        self.compare_needs(old, new);
        self.compare_scopes(old, new);
        self.compare_inputs(&json(&old.input_schema), &json(&new.input_schema));
        match (&old.output_schema, &new.output_schema) {
            (Some(old), Some(new)) => self.compare_outputs(&json(old), &json(new)),
            (Some(_), None) => self.breaking("no longer has structured output".into()),
            (None, Some(_)) => self.compatible("now has structured output".into()),
            (None, None) => {}
        }
        if old.driver != new.driver {
            self.compatible(format!("its driver was {} and is {}", old.driver, new.driver));
        }
        for (what, has_changed) in [
            ("its name changed", old.name != new.name),
            ("its description changed", old.description != new.description),
            ("its annotations changed", old.annotations != new.annotations),
            ("the server features that it uses changed", old.features != new.features),
            ("no longer starts disabled", old.disabled && !new.disabled),
            ("now states its media type", old.mime_type.is_none() && new.mime_type.is_some()),
            ("now asks for a confirmation", !old.confirms && new.confirms),
            ("no longer asks for a confirmation", old.confirms && !new.confirms),
            (
                "its content changed, so hosts ask to approve its skill again",
                old.digest != new.digest,
            ),
            ("its app changed", old.app != new.app),
            ("is now unchecked", !old.unchecked && new.unchecked),
            ("is now checked", old.unchecked && !new.unchecked),
        ] {
            if has_changed {
                self.compatible(what.into());
            }
        }
    }

    fn compare_needs(&mut self, old: &HandlerRecord, new: &HandlerRecord) {
        for need in new.required.iter().filter(|it| !old.required.contains(it)) {
            let before = if old.optional.contains(need) { ", which was optional" } else { "" };
            self.record(format!("now requires {need}{before}"), true, |it| {
                !it.grants_by_name(need)
            });
        }
        for need in new.optional.iter().filter(|it| !old.optional.contains(it)) {
            let before = if old.required.contains(need) { ", which was required" } else { "" };
            self.compatible(format!("takes {need} as optional{before}"));
        }
        let is_kept = |need: &&String| new.required.contains(need) || new.optional.contains(need);
        for need in old.required.iter().chain(&old.optional).filter(|it| !is_kept(it)) {
            self.compatible(format!("no longer uses {need}"));
        }
    }

    fn compare_scopes(&mut self, old: &HandlerRecord, new: &HandlerRecord) {
        if new.needs_caller && !old.needs_caller && new.required_scopes.is_empty() {
            self.breaking("now requires a caller".into());
        }
        for scope in new.required_scopes.iter().filter(|it| !old.required_scopes.contains(it)) {
            let is_new = !self.implications.grants(&old.required_scopes, scope);
            self.record(format!("now requires the scope {scope}"), is_new, |_| is_new);
        }
        for scope in old
            .required_scopes
            .iter()
            .filter(|it| !self.implications.grants(&new.required_scopes, it))
            .collect::<Vec<_>>()
        {
            self.compatible(format!("no longer requires the scope {scope}"));
        }
        if old.optional_scopes != new.optional_scopes {
            self.compatible("its optional scopes changed".into());
        }
        if old.needs_caller && !new.needs_caller {
            self.compatible("no longer requires a caller".into());
        }
    }

    /// The old schema, with each argument that is now an alias under its new name.
    fn follow_renamings(&mut self, mut old: Value, new: &Value) -> Value {
        let aliases = |schema: &Value| -> Vec<(String, String)> {
            let arguments = schema["properties"].as_object().into_iter().flatten();
            let named = arguments
                .flat_map(|(name, it)| members(&it[ALIASES]).iter().map(move |it| (it, name)));
            named.filter_map(|(alias, name)| Some((alias.as_str()?.into(), name.clone()))).collect()
        };
        let kept = aliases(new);
        for (alias, _) in aliases(&old) {
            if kept.iter().all(|it| it.0 != alias) && new["properties"].get(&alias).is_none() {
                self.breaking(format!("argument `{alias}` is no longer accepted"));
            }
        }
        for (alias, name) in kept {
            let Some(Value::Object(arguments)) = old.get_mut("properties") else { break };
            if !arguments.contains_key(&name)
                && let Some(argument) = arguments.shift_remove(&alias)
            {
                arguments.insert(name.clone(), argument);
                let required =
                    old.get_mut("required").and_then(Value::as_array_mut).into_iter().flatten();
                required.filter(|it| **it == alias).for_each(|it| *it = name.clone().into());
                self.compatible(format!("argument `{alias}` is now named `{name}`"));
            }
        }
        old
    }

    fn compare_inputs(&mut self, old: &Value, new: &Value) {
        if old == new {
            return;
        }
        let old = &self.follow_renamings(old.clone(), new);
        let narrowed = exclusions(old, new);
        for it in &narrowed {
            self.breaking(match it.keyword {
                "required" => format!("argument `{}` is now required", it.path),
                "properties" => format!("argument `{}` is no longer accepted", it.path),
                "variant" => format!("argument `{}` lost the variant {}", it.path, it.first),
                keyword => format!(
                    "argument `{}` narrowed: {}",
                    it.path,
                    shift(keyword, &it.first, &it.second)
                ),
            });
        }
        let mut widened = exclusions(new, old);
        widened.retain(|it| narrowed.iter().all(|other| other.path != it.path));
        for it in &widened {
            self.compatible(match it.keyword {
                "required" => format!("argument `{}` is now optional", it.path),
                "properties" => format!("argument `{}` is new", it.path),
                "variant" => format!("argument `{}` gained the variant {}", it.path, it.first),
                keyword => format!(
                    "argument `{}` widened: {}",
                    it.path,
                    shift(keyword, &it.second, &it.first)
                ),
            });
        }
        if narrowed.is_empty() && widened.is_empty() {
            self.compatible("its input schema changed, but accepts the same values".into());
        }
    }

    fn compare_outputs(&mut self, old: &Value, new: &Value) {
        if old == new {
            return;
        }
        let mut widened = exclusions(new, old);
        let mut places = HashSet::new();
        widened.retain(|it| places.insert(it.path.clone()));
        for it in &widened {
            let place =
                if it.path.is_empty() { "output".into() } else { format!("output `{}`", it.path) };
            self.breaking(match it.keyword {
                "required" => format!("{place} may now be missing"),
                "variant" => format!("{place} gained the variant {}", it.first),
                "properties" => format!("{place} is new, where no other member was allowed"),
                keyword => format!("{place} widened: {}", shift(keyword, &it.second, &it.first)),
            });
        }
        if widened.is_empty() {
            self.compatible("its output schema changed, within the old one".into());
        }
    }
}

fn json(object: &Object) -> Value {
    object.clone().into()
}

fn shift(keyword: &str, old: &Value, new: &Value) -> String {
    let shown = |value: &Value| match value {
        Value::Array(values) if values.is_empty() => "unrestricted".into(),
        Value::Null => "unrestricted".into(),
        Value::Array(values) => {
            values.iter().map(Value::to_string).collect::<Vec<_>>().join(" or ")
        }
        value => value.to_string(),
    };
    format!("{keyword} was {} and is now {}", shown(old), shown(new))
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return writeln!(f, "No changes.");
        }
        for change in &self.0 {
            let class = if change.is_breaking { "BREAKING  " } else { "compatible" };
            writeln!(f, "{class}  {}: {}", inert(&change.subject), inert(&change.description))?;
            match &change.clients[..] {
                _ if !change.is_breaking => {}
                [] => writeln!(f, "            affects no known client")?,
                all if all.len() == clients::ALL.len() => {
                    writeln!(f, "            affects every known client")?
                }
                clients => writeln!(f, "            affects {}", clients.join(", "))?,
            }
        }
        Ok(())
    }
}

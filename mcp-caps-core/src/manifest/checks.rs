//! Checks of a manifest that run in `const` items, and so fail `cargo check`.

use super::{Driver, Handler, Kind, Manifest, Role, const_text::ConstText};
use crate::vocabulary::{APP_MIME, Capabilities, Capability, ClientProfile, Need, same_text};

impl Manifest {
    /// Fails unless `client` can call every handler.
    ///
    /// # Panics
    ///
    /// In a `const` item the panic is a compile error. It names each handler and what it lacks.
    #[track_caller]
    pub const fn assert_runs_on(&self, client: &ClientProfile) {
        let advice = "take the capability as `&Maybe<..>` and fall back, or drop this client";
        self.enforce(Rule::RunsOn(client), &[client.name(), " cannot call "], advice);
    }

    /// Fails if any handler takes `capability` or one of its sub-flags, even as optional.
    ///
    /// # Panics
    ///
    /// As [`assert_runs_on`](Self::assert_runs_on).
    #[track_caller]
    pub const fn assert_never_uses(&self, capability: Capability) {
        let heading = &[capability.name(), " is ruled out, but is used by "];
        self.enforce(Rule::NeverUses(capability), heading, "remove the guard");
    }

    /// Fails if any handler requires sampling or roots, which 2026-07-28 deprecates.
    ///
    /// # Panics
    ///
    /// As [`assert_runs_on`](Self::assert_runs_on).
    #[track_caller]
    pub const fn assert_requires_nothing_deprecated(&self) {
        let heading = &["a deprecated capability is required by "];
        self.enforce(Rule::NothingDeprecated, heading, "take it as `&Maybe<..>` and fall back");
    }

    /// Fails if, on 2026-07-28, a call depends on reaching the same replica twice. Clients on
    /// earlier revisions always need affinity. Replicas that share a Redis need neither.
    ///
    /// # Panics
    ///
    /// As [`assert_runs_on`](Self::assert_runs_on).
    #[track_caller]
    pub const fn assert_stateless(&self) {
        let advice = "give a handler that asks the `replay` option; a task lives in one process";
        self.enforce(Rule::Stateless, &["one replica must see every round of "], advice);
    }

    /// Fails unless every tool, resource and prompt requires a scope.
    ///
    /// # Panics
    ///
    /// As [`assert_runs_on`](Self::assert_runs_on).
    #[track_caller]
    pub const fn assert_every_handler_is_scoped(&self) {
        self.enforce(
            Rule::Scoped,
            &["no scope is required by "],
            "add a parameter `_: &Allowed<S>`",
        );
    }

    /// Fails unless every tool that is marked `destructive` has the option `confirm`.
    ///
    /// # Panics
    ///
    /// As [`assert_runs_on`](Self::assert_runs_on).
    #[track_caller]
    pub const fn assert_destructive_tools_confirm(&self) {
        self.enforce(
            Rule::Confirms,
            &["nobody is asked before "],
            "add `confirm = \"..\"` to the options",
        );
    }

    /// The same manifest, whose checks pass over the tools of mounted rmcp routers. Without this
    /// every check fails on such a server, because nothing is known of those tools.
    #[must_use]
    pub const fn checked_part(self) -> Self {
        Self { overlooks_rmcp_tools: true, ..self }
    }

    #[track_caller]
    const fn enforce(&self, rule: Rule<'_>, heading: &[&str], advice: &str) {
        let mut audit = Audit { rule, offenders: ConstText::new(), has_rmcp_tools: false };
        audit.visit(self, None);
        let mut message = ConstText::new();
        if !audit.offenders.is_empty() {
            message.push(heading);
            message.push(&[audit.offenders.as_str(), ": ", advice]);
        } else if audit.has_rmcp_tools && !self.overlooks_rmcp_tools {
            message.push(&[
                "the tools of `rmcp_tools` are unchecked, so no check can vouch for them: \
                call `.checked_part()` first to check the rest",
            ]);
        }
        assert!(message.is_empty(), "{}", message.as_str());
    }

    /// Fails unless `uri` is a resource of this server, with the media type of an app.
    #[doc(hidden)]
    #[track_caller]
    pub const fn assert_declares_app(&self, uri: &str) {
        let mut message = ConstText::new();
        match self.resource(uri) {
            None => message.push(&[
                "the app ",
                uri,
                " is not declared: add `#[resource(\"",
                uri,
                "\")]`",
            ]),
            Some(app) => {
                if let Some(mime) = app.resource.mime
                    && !same_text(mime, APP_MIME)
                {
                    message.push(&[
                        "hosts show the app ",
                        uri,
                        " only as ",
                        APP_MIME,
                        ": remove its `mime`",
                    ]);
                }
            }
        }
        assert!(message.is_empty(), "{}", message.as_str());
    }

    /// What the macro cannot see across included parts and mounts: shared names, and missing
    /// apps. `SLOTS` is more than twice [`handler_count`](Self::handler_count).
    #[doc(hidden)]
    #[track_caller]
    pub const fn assert_parts_fit<const SLOTS: usize>(&self) {
        self.enter_names(None, &mut [0; SLOTS]);
        let [_own, included @ ..] = self.groups else { return };
        let mut groups = included;
        while let [group, rest @ ..] = groups {
            let mut handlers = *group;
            while let [handler, tail @ ..] = handlers {
                if let Some(uri) = handler.tool.app {
                    self.assert_declares_app(uri);
                }
                handlers = tail;
            }
            groups = rest;
        }
    }

    #[doc(hidden)]
    pub const fn handler_count(&self) -> usize {
        let (mut count, mut groups, mut mounts) = (0, self.groups, self.mounts);
        while let [group, rest @ ..] = groups {
            (count, groups) = (count + group.len(), rest);
        }
        while let [mount, rest @ ..] = mounts {
            (count, mounts) = (count + mount.manifest.handler_count(), rest);
        }
        count
    }

    const fn resource(&self, uri: &str) -> Option<&Handler> {
        let mut handlers = Handlers::of(self);
        while let Some(handler) = handlers.next() {
            if same_text(handler.resource.uri.text, uri) {
                return Some(handler);
            }
        }
        None
    }

    /// Names go through a hash table, since comparing every pair would slow the user's build.
    #[track_caller]
    const fn enter_names(&self, prefix: Option<&Prefix<'_>>, table: &mut [u64]) {
        let mut handlers = Handlers::of(self);
        while let Some(handler) = handlers.next() {
            let kind = hash(0xcbf2_9ce4_8422_2325, handler.kind.as_str());
            let key = match handler.uri() {
                Some(uri) => hash(kind, uri),
                None if handler.kind.takes_prefix() => {
                    hash(Prefix::hash(prefix, kind), handler.name)
                }
                None => hash(kind, handler.name),
            } | 1;
            let mut at = (key >> 1) as usize % table.len();
            while table[at] != 0 && table[at] != key {
                at = (at + 1) % table.len();
            }
            if table[at] == key && !matches!(handler.kind, Kind::Background) {
                let mut message = ConstText::new();
                match handler.uri() {
                    Some(uri) => {
                        message.push(&["two resources have the URI ", uri, ": change one"])
                    }
                    None if !handler.kind.takes_prefix() => {
                        message.push(&["two handlers serve ", handler.name, ": change one"])
                    }
                    None => {
                        message.push(&["two ", handler.kind.as_str(), "s are named `"]);
                        Prefix::write(prefix, &mut message);
                        message.push(&[handler.name, "`: give one another `name = \"..\"`"]);
                    }
                }
                panic!("{}", message.as_str());
            }
            table[at] = key;
        }
        let mut mounts = self.mounts;
        while let [mount, rest @ ..] = mounts {
            mount.manifest.enter_names(Some(&Prefix { outer: prefix, name: mount.prefix }), table);
            mounts = rest;
        }
    }
}

/// FNV-1a.
const fn hash(mut state: u64, text: &str) -> u64 {
    let mut bytes = text.as_bytes();
    while let [byte, rest @ ..] = bytes {
        (state, bytes) = ((state ^ *byte as u64).wrapping_mul(0x0100_0000_01b3), rest);
    }
    state
}

/// A manifest's own handlers. `const fn` cannot use `Iterator`.
struct Handlers {
    current: &'static [Handler],
    groups: &'static [&'static [Handler]],
}

impl Handlers {
    const fn of(manifest: &Manifest) -> Self {
        Self { current: &[], groups: manifest.groups }
    }

    const fn next(&mut self) -> Option<&'static Handler> {
        loop {
            match (self.current, self.groups) {
                ([handler, rest @ ..], _) => {
                    self.current = rest;
                    return Some(handler);
                }
                ([], [group, rest @ ..]) => (self.current, self.groups) = (group, rest),
                ([], []) => return None,
            }
        }
    }
}

/// The prefixes of the mounts above a handler, innermost first.
struct Prefix<'a> {
    outer: Option<&'a Prefix<'a>>,
    name: &'static str,
}

impl Prefix<'_> {
    const fn write(prefix: Option<&Self>, text: &mut ConstText) {
        if let Some(prefix) = prefix {
            Self::write(prefix.outer, text);
            text.push(&[prefix.name, "_"]);
        }
    }

    const fn hash(prefix: Option<&Self>, state: u64) -> u64 {
        match prefix {
            Some(prefix) => hash(hash(Self::hash(prefix.outer, state), prefix.name), "_"),
            None => state,
        }
    }
}

#[derive(Clone, Copy)]
enum Rule<'a> {
    RunsOn(&'a ClientProfile),
    NeverUses(Capability),
    NothingDeprecated,
    Stateless,
    Scoped,
    Confirms,
}

impl Rule<'_> {
    /// For the rules that judge a handler as a whole.
    const fn is_broken_by_all_of(self, handler: &Handler) -> bool {
        if matches!(self, Self::Confirms) {
            return handler.is_destructive() && handler.tool.confirm.is_none();
        }
        let mut parameters = handler.parameters;
        while let [parameter, rest @ ..] = parameters {
            if matches!(parameter.role, Role::Scope { required: true, .. }) {
                return false;
            }
            parameters = rest;
        }
        matches!(self, Self::Scoped) && !matches!(handler.kind, Kind::Background)
    }

    const fn is_broken_by(self, handler: &Handler, need: Need, required: bool) -> bool {
        match (self, need) {
            (Self::RunsOn(client), need) => required && !client.meets(need),
            (Self::Scoped | Self::Confirms, _) | (_, Need::Extension(_)) => false,
            (Self::NeverUses(banned), Need::Capability(used)) => {
                let banned = Capabilities::of(&[banned]);
                banned.contains(used)
                    || matches!(used.parent(), Some(parent) if banned.contains(parent))
            }
            (Self::NothingDeprecated, Need::Capability(used)) => {
                required && Capabilities::DEPRECATED.contains(used)
            }
            (Self::Stateless, Need::Capability(Capability::Tasks)) => true,
            (Self::Stateless, Need::Capability(Capability::Apps)) => false,
            (Self::Stateless, Need::Capability(_)) => matches!(handler.driver(), Driver::Suspend),
        }
    }
}

struct Audit<'a> {
    rule: Rule<'a>,
    offenders: ConstText,
    has_rmcp_tools: bool,
}

impl Audit<'_> {
    const fn visit(&mut self, manifest: &Manifest, prefix: Option<&Prefix<'_>>) {
        self.has_rmcp_tools |= manifest.rmcp_tools.is_some();
        let mut handlers = Handlers::of(manifest);
        while let Some(handler) = handlers.next() {
            let mut is_named = false;
            let mut parameters = handler.parameters;
            while let [parameter, rest @ ..] = parameters {
                if let Role::Guard { need, required } = parameter.role {
                    self.judge(handler, prefix, need, required, &mut is_named);
                }
                parameters = rest;
            }
            if handler.tool.app.is_some() && !is_named {
                self.judge(
                    handler,
                    prefix,
                    Need::Capability(Capability::Apps),
                    false,
                    &mut is_named,
                );
            }
            if is_named {
                self.offenders.push(&[")"]);
            } else if self.rule.is_broken_by_all_of(handler) {
                self.name(handler, prefix);
            }
        }
        let mut mounts = manifest.mounts;
        while let [mount, rest @ ..] = mounts {
            self.visit(mount.manifest, Some(&Prefix { outer: prefix, name: mount.prefix }));
            mounts = rest;
        }
    }

    const fn name(&mut self, handler: &Handler, prefix: Option<&Prefix<'_>>) {
        self.offenders.push(&[if self.offenders.is_empty() { "`" } else { ", `" }]);
        Prefix::write(prefix, &mut self.offenders);
        self.offenders.push(&[handler.name, "`"]);
    }

    const fn judge(
        &mut self,
        handler: &Handler,
        prefix: Option<&Prefix<'_>>,
        need: Need,
        required: bool,
        is_named: &mut bool,
    ) {
        if !self.rule.is_broken_by(handler, need, required) {
            return;
        }
        if *is_named {
            self.offenders.push(&[", "]);
        } else {
            self.name(handler, prefix);
            self.offenders.push(&[" ("]);
            *is_named = true;
        }
        match need {
            Need::Capability(capability) => self.offenders.push(&[capability.name()]),
            Need::Extension(it) => self.offenders.push(&[it.id.path().0, ".", it.id.path().1]),
        }
    }
}

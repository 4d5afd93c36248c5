//! Holding a value to a [`Shape`], and mending the near misses that have only one reading.

use std::{cmp::Ordering, collections::HashSet};

use serde_json::{Number, Value};

use super::{
    Arguments, Compact, Problems,
    arguments::Members,
    did_you_mean, excerpt,
    problem::Path,
    shape::{Alike, Bound, Count, JsonType, Node, NodeId, Shape, compare, same, whole},
    wording::{described, expectation, unknown},
};

/// Overlapping alternatives can take exponential time, so trying them has a budget.
const TRIAL_STEPS: u32 = 20_000_000;
/// JSON inside strings is not counted against a message's limit of values, so it has its own.
const REREAD_VALUES: usize = 100_000;
/// A hand-written `$ref` can lead back to itself without descending into the value.
const DEEPEST: u32 = 1024;

impl Shape {
    /// Checks input, turning `"5"` or `5.0` into `5`, JSON in a string into that JSON, and
    /// dropping a `null` or an empty text that stands for an absent member.
    pub(crate) fn mend(&self, value: &mut Value) -> Result<(), Problems> {
        self.run(Mode::Mend, value)
    }

    /// Checks output, which is left as it is.
    pub(crate) fn verify(&self, value: &mut Value) -> Result<(), Problems> {
        self.run(Mode::Verify, value)
    }

    /// Like [`mend`](Self::mend), for a shape whose root is an object.
    pub(crate) fn mend_arguments(&self, arguments: &mut Arguments) -> Result<(), Problems> {
        let root = &self.nodes[0];
        if root.judges_members_alone() {
            let mut checker = self.checker(Mode::Mend);
            checker.check_object(root, arguments, Path::Root);
            return checker.verdict();
        }
        // A union is listed as one object, so a model may leave any variant's members blank.
        let mut checker = self.checker(Mode::Mend);
        arguments.retain(|name, value| {
            let mut schemas = self.declarations().filter(|it| it.0 == name).peekable();
            !is_blank(value)
                || schemas.peek().is_none()
                || schemas.any(|it| checker.trial(Mode::Mend, it.1, &mut value.clone()))
        });
        checker.declared = self.declared().collect();
        let mut whole = Value::Object(std::mem::take(arguments).into());
        checker.check(0, &mut whole, Path::Root);
        let Value::Object(members) = whole else { unreachable!("mending keeps objects") };
        *arguments = members.into();
        checker.verdict()
    }

    /// Whether no schema for the whole object declares the member `name`, and they would refuse it.
    pub(crate) fn refuses_undeclared(&self, name: &str, value: &Value) -> bool {
        !self.declared().any(|it| it == name)
            && self.checker(Mode::Mend).refuses_member(0, name, value, 0)
    }

    /// The members that the root declares, by itself or in a branch.
    pub(crate) fn declared(&self) -> impl Iterator<Item = &str> {
        self.declarations().map(|it| it.0.as_str())
    }

    fn declarations(&self) -> impl Iterator<Item = &(String, NodeId)> {
        let mut whole = vec![0];
        for at in 0.. {
            let Some(node) = whole.get(at).map(|it| &self.nodes[*it]) else { break };
            let branches = node.all.iter().chain(&node.any).chain(&node.one);
            branches.for_each(|it| whole.extend((!whole.contains(it)).then_some(*it)));
        }
        whole.into_iter().flat_map(|it| &self.nodes[it].properties)
    }

    fn run(&self, mode: Mode, value: &mut Value) -> Result<(), Problems> {
        let mut checker = self.checker(mode);
        checker.check(0, value, Path::Root);
        checker.verdict()
    }

    fn checker(&self, mode: Mode) -> Checker<'_> {
        let problems = Some(Problems::default());
        Checker {
            nodes: &self.nodes,
            declared: Vec::new(),
            mode,
            problems,
            steps: 0,
            depth: 0,
            reread_values: 0,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Mend,
    Verify,
    /// Like `Verify`, but passing over the unknown members that serde would.
    AsSerde,
}

struct Checker<'s> {
    nodes: &'s [Node],
    /// The members of every variant, if the root is a union.
    declared: Vec<&'s str>,
    mode: Mode,
    /// `None` during a trial, which wants only a verdict and stops at the first problem.
    problems: Option<Problems>,
    steps: u32,
    depth: u32,
    reread_values: usize,
}

impl<'s> Checker<'s> {
    fn verdict(self) -> Result<(), Problems> {
        self.problems.unwrap_or_default().into_result()
    }

    fn fail(&mut self, path: Path<'_>, problem: impl FnOnce() -> String) -> bool {
        if let Some(problems) = &mut self.problems {
            problems.add(path, problem);
        }
        false
    }

    fn mismatch(&mut self, id: NodeId, value: &Value, path: Path<'_>) -> bool {
        let nodes = self.nodes;
        self.fail(path, || {
            let options = nodes[id].any.iter().chain(&nodes[id].one).chain([&id]);
            let known = options.flat_map(|it| nodes[*it].values.iter().flatten());
            let known = known.filter_map(Value::as_str);
            let hint = value.as_str().map(|it| did_you_mean(it, known)).unwrap_or_default();
            format!("expected {}, got {}{hint}", expectation(nodes, id, 0), described(value))
        })
    }

    fn trial(&mut self, mode: Mode, id: NodeId, value: &mut Value) -> bool {
        let outer = (std::mem::replace(&mut self.mode, mode), self.problems.take());
        let reread_values = self.reread_values;
        let fits = self.check(id, value, Path::Root);
        ((self.mode, self.problems), self.reread_values) = (outer, reread_values);
        fits
    }

    fn check(&mut self, id: NodeId, value: &mut Value, path: Path<'_>) -> bool {
        self.steps = self.steps.saturating_add(self.problems.is_none().into());
        if self.steps > TRIAL_STEPS || self.depth > DEEPEST {
            return self.fail(path, || "too intricate to check".into());
        }
        self.depth += 1;
        let fits = self.check_own(id, value, path)
            && (!self.nodes[id].is_combined() || self.check_combined(id, value, path));
        self.depth -= 1;
        fits
    }

    fn check_own(&mut self, id: NodeId, value: &mut Value, path: Path<'_>) -> bool {
        let node = &self.nodes[id];
        if !node.admits(value) {
            match self.reread(value).filter(|reread| node.admits(reread)) {
                Some(reread) => *value = reread,
                None => return self.mismatch(id, value, path),
            }
        }
        match value {
            Value::Number(number) => self.check_number(node, number, path),
            Value::String(text) => self.check_text(node, text, path),
            Value::Array(items) => self.check_list(node, items, path),
            Value::Object(members) => self.check_object(node, members, path),
            Value::Null | Value::Bool(_) => true,
        }
    }

    /// The value that a string spells, if it spells anything but a string.
    fn reread(&mut self, value: &Value) -> Option<Value> {
        let text = value.as_str().filter(|_| self.mode == Mode::Mend)?.trim();
        if text.starts_with(['[', '{']) {
            self.reread_values += text.bytes().filter(|it| b"[{,:".contains(it)).count();
            if self.reread_values > REREAD_VALUES {
                return None;
            }
        }
        let boolean =
            [true, false].into_iter().find(|it| text.eq_ignore_ascii_case(&it.to_string()));
        let parsed = || serde_json::from_str(text).map(|Compact(json)| json).ok();
        let reread = boolean.map(Value::Bool).or_else(parsed);
        reread.filter(|it| !it.is_string())
    }

    fn check_number(&mut self, node: &Node, number: &mut Number, path: Path<'_>) -> bool {
        if self.mode == Mode::Mend && number.is_f64() && node.types == [JsonType::Integer] {
            *number = whole(number).and_then(Number::from_i128).unwrap_or_else(|| number.clone());
        }
        for (bound, limit) in &node.bounds {
            let (holds, words): (fn(Ordering) -> bool, _) = match bound {
                Bound::AtLeast => (Ordering::is_ge, "at least"),
                Bound::AtMost => (Ordering::is_le, "at most"),
                Bound::Above => (Ordering::is_gt, "more than"),
                Bound::Below => (Ordering::is_lt, "less than"),
            };
            if !compare(number, limit).is_some_and(holds) {
                return self.fail(path, || format!("expected {words} {limit}, got {number}"));
            }
        }
        let Some((step, amount)) = node.multiple_of.zip(number.as_f64()) else { return true };
        ((amount / step).round() - amount / step).abs() < 1e-9
            || self.fail(path, || format!("expected a multiple of {step}, got {number}"))
    }

    fn check_count(&mut self, limits: Count, count: usize, unit: &str, path: Path<'_>) -> bool {
        let (words, limit) = match limits {
            Count { min: Some(min), .. } if (count as u64) < min => ("least", min),
            Count { max: Some(max), .. } if count as u64 > max => ("most", max),
            _ => return true,
        };
        self.fail(path, || format!("expected at {words} {limit} {unit}, got {count}"))
    }

    fn check_text(&mut self, node: &Node, text: &str, path: Path<'_>) -> bool {
        let is_counted = node.characters.min.or(node.characters.max).is_some();
        if is_counted
            && !self.check_count(node.characters, text.chars().count(), "characters", path)
        {
            return false;
        }
        if let Some(format) = node.format.filter(|it| self.mode == Mode::Mend && !it.admits(text)) {
            return self
                .fail(path, || format!("expected {}, got {:?}", format.in_words(), excerpt(text)));
        }
        let Some(pattern) = node.pattern.as_ref().filter(|it| !it.is_match(text)) else {
            return true;
        };
        self.fail(path, || format!("expected text matching {pattern}, got {:?}", excerpt(text)))
    }

    fn check_list(&mut self, node: &Node, items: &mut [Value], path: Path<'_>) -> bool {
        let mut fits = self.check_count(node.item_count, items.len(), "items", path);
        for (index, item) in items.iter_mut().enumerate() {
            let Some(id) = node.leading_items.get(index).copied().or(node.items) else { break };
            fits &= self.check(id, item, Path::Item(&path, index));
            if !fits && self.problems.is_none() {
                return false;
            }
        }
        if node.unique && items.iter().map(Alike).collect::<HashSet<_>>().len() < items.len() {
            return self.fail(path, || "expected no item twice".into());
        }
        fits
    }

    fn check_object(&mut self, node: &'s Node, members: &mut impl Members, path: Path<'_>) -> bool {
        if self.mode == Mode::Mend && members.each().any(|it| is_blank(it.1)) {
            members.keep(|name, value| !self.stands_for_absent(node, name, value, path));
        }
        let mut fits = self.check_count(node.member_count, members.each().len(), "members", path);
        let mut required_found = 0;
        for (name, value) in members.each() {
            required_found += usize::from(node.required.iter().any(|it| it == name));
            fits &= self.check_member(node, name, value, Path::Member(&path, name));
            if !fits && self.problems.is_none() {
                return false;
            }
        }
        if required_found < node.required.len() {
            for name in node.required.iter().filter(|name| !members.has(name)) {
                let nodes = self.nodes;
                fits = self.fail(Path::Member(&path, name), || match node.property(name) {
                    Some(id) => format!("missing, expected {}", expectation(nodes, id, 0)),
                    None => "missing".into(),
                });
            }
        }
        fits
    }

    fn stands_for_absent(
        &mut self,
        node: &Node,
        name: &str,
        value: &mut Value,
        path: Path<'_>,
    ) -> bool {
        is_blank(value)
            && !node.required.iter().any(|it| it == name)
            && match node.property(name) {
                Some(id) => !self.trial(Mode::Mend, id, &mut value.clone()),
                None => {
                    let is_closed = node.others.is_some_and(|it| self.nodes[it].forbidden);
                    is_closed && matches!(path, Path::Root) && self.declared.contains(&name)
                }
            }
    }

    fn check_member(&mut self, node: &Node, name: &str, value: &mut Value, path: Path<'_>) -> bool {
        if node.names.is_some_and(|id| !self.trial(Mode::Verify, id, &mut name.into())) {
            return self.fail(path, || "this name is not allowed".into());
        }
        let patterned = node.patterned.iter().filter(|it| it.0.is_match(name)).map(|it| it.1);
        let mut own = node.property(name).into_iter().chain(patterned).peekable();
        match node.others {
            _ if own.peek().is_some() => own.all(|id| self.check(id, value, path)),
            Some(_) if self.mode == Mode::AsSerde && node.ignores_others => true,
            Some(id) if self.nodes[id].forbidden => self.fail(path, || unknown(node, name)),
            Some(id) => self.check(id, value, path),
            None => true,
        }
    }

    fn refuses_member(&mut self, id: NodeId, name: &str, value: &Value, depth: u8) -> bool {
        let node = &self.nodes[id];
        if !self.check_member(node, name, &mut value.clone(), Path::Root) {
            return true;
        }
        let mut refuses =
            |it: &NodeId| depth < 4 && self.refuses_member(*it, name, value, depth + 1);
        node.all.iter().any(&mut refuses)
            || [&node.any, &node.one].iter().any(|it| !it.is_empty() && it.iter().all(&mut refuses))
    }

    fn check_combined(&mut self, id: NodeId, value: &mut Value, path: Path<'_>) -> bool {
        let node = &self.nodes[id];
        let consequence = node.condition.and_then(|(test, then, otherwise)| {
            if self.trial(Mode::Verify, test, value) { then } else { otherwise }
        });
        node.all.iter().copied().chain(consequence).all(|it| self.check(it, value, path))
            && (node.any.is_empty() || self.check_branches(id, &node.any, false, value, path))
            && (node.one.is_empty() || self.check_branches(id, &node.one, true, value, path))
            && (node.not.is_none_or(|it| !self.trial(Mode::Verify, it, value))
                || self.fail(path, || format!("{} is not allowed", described(value))))
    }

    fn check_branches(
        &mut self,
        id: NodeId,
        branches: &[NodeId],
        exclusive: bool,
        value: &mut Value,
        path: Path<'_>,
    ) -> bool {
        let nodes = self.nodes;
        let plausible = |value: &Value| -> Vec<NodeId> {
            branches.iter().copied().filter(|it| resembles(nodes, *it, value)).collect()
        };
        let mut candidates = plausible(value);
        if candidates.is_empty()
            && let Some(reread) = self.reread(value)
        {
            candidates = plausible(&reread);
            if !candidates.is_empty() {
                *value = reread;
            }
        }
        if let [only] = candidates[..] {
            return self.check(only, value, path);
        }
        let mut exact = candidates.clone();
        let unchanging = if self.mode == Mode::Mend { Mode::Verify } else { self.mode };
        exact.retain(|it| self.trial(unchanging, *it, value));
        if exact.is_empty() && self.mode == Mode::Mend {
            exact.clone_from(&candidates);
            exact.retain(|it| self.trial(Mode::Mend, *it, &mut value.clone()));
        } else if !exclusive {
            exact.truncate(1);
        }
        match exact[..] {
            // What is wrong with a flattened `Option` is what is wrong with its `Some`.
            [] if let [some, none] = candidates[..]
                && nodes[none].types.is_empty()
                && nodes[none].ignores_others =>
            {
                self.check(some, value, path)
            }
            [] => self.mismatch(id, value, path),
            [_] if self.mode != Mode::Mend => true,
            [only] => {
                // serde takes the first variant of an untagged enum that can be read at all.
                let mut earlier = candidates.iter().take_while(|it| **it != only);
                self.check(only, value, path)
                    && (!earlier.any(|it| self.trial(Mode::AsSerde, *it, value))
                        || self.fail(path, || {
                            "ambiguous: an earlier form fits too, and would drop members".into()
                        }))
            }
            _ => self.fail(path, || "ambiguous: it fits more than one of the allowed forms".into()),
        }
    }
}

/// Hosts send "" for a box that was left empty.
fn is_blank(value: &Value) -> bool {
    value.is_null() || value == ""
}

impl Node {
    fn is_combined(&self) -> bool {
        self.all.len() + self.any.len() + self.one.len() > 0
            || self.not.is_some()
            || self.condition.is_some()
    }

    fn judges_members_alone(&self) -> bool {
        self.types == [JsonType::Object] && self.values.is_none() && !self.is_combined()
    }

    fn admits(&self, value: &Value) -> bool {
        !self.forbidden
            && (self.types.is_empty() || self.types.iter().any(|it| it.admits(value)))
            && self.values.as_ref().is_none_or(|values| values.iter().any(|it| same(it, value)))
    }
}

/// Whether `value` has the type, the tags and the required members of a branch. Most unions are
/// decided here, in one step, which keeps recursive ones linear and their errors precise.
fn resembles(nodes: &[Node], id: NodeId, value: &Value) -> bool {
    let node = &nodes[id];
    let tag_fits = |(name, id): &(String, NodeId)| {
        let is_tag = nodes[*id].values.as_ref().is_some_and(|it| it.len() == 1);
        !is_tag || value.get(name).is_none_or(|tag| nodes[*id].admits(tag))
    };
    let is_tagged = || {
        let mut present = node.properties.iter().filter(|it| value.get(&it.0).is_some());
        present.any(|it| nodes[it.1].values.as_ref().is_some_and(|it| it.len() == 1))
    };
    let is_whole = || node.required.iter().all(|name| value.get(name).is_some());
    let inner_fits = |it: &NodeId| nodes[*it].admits(value);
    node.admits(value)
        && node.all.iter().all(inner_fits)
        && [&node.any, &node.one].iter().all(|it| it.is_empty() || it.iter().any(inner_fits))
        && (!value.is_object()
            || node.properties.iter().all(tag_fits) && (is_tagged() || is_whole()))
}

//! Giving a value its type, so that each member is used or refused, and never dropped.

use std::{
    cell::RefCell,
    collections::HashSet,
    hash::{DefaultHasher, Hash, Hasher},
};

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{
    excerpt,
    reader::{Error, Errors, Reader, Reading},
};

/// How many values may be read again, in all, to find a member that was dropped.
const MOST_REREAD: usize = 5_000_000;

pub(crate) fn typed<T: DeserializeOwned>(value: &Value) -> Result<T, String> {
    typed_by(value, |reader| T::deserialize(reader))
}

pub(crate) fn typed_by<T>(
    value: &Value,
    read: fn(Reader<'_, '_>) -> Result<T, Error>,
) -> Result<T, String> {
    // Values with the same names and the same errors have the same fate, so one stands for all.
    let (seen, suspects) = (RefCell::new(HashSet::new()), RefCell::new(Vec::new()));
    let suspect = |within: &Value, errors: Errors| {
        let mut names = DefaultHasher::new();
        each_member(within, &mut |name, _| name.hash(&mut names));
        if seen.borrow_mut().insert((names.finish(), errors.kinds)) {
            suspects.borrow_mut().push(std::ptr::from_ref(within));
        }
    };
    let reading = Reading { suspect: Some(&suspect), ..Reading::default() };
    let output = Reader(value, &reading).read(read).map_err(|it| excerpt(&it.to_string()))?;
    let Some(swallowed) = reading.swallowed.get() else { return Ok(output) };

    // A member was dropped if spoiling it adds no error: what it belongs to had failed already.
    let is_dropped = |member: &Value| {
        let reading = Reading { poisoned: Some(member), ..Reading::default() };
        Reader(value, &reading).read(read).is_ok()
            && reading
                .swallowed
                .get()
                .is_some_and(|it| it.has_met_poison && it.count == swallowed.count)
    };
    match members_of(value, &suspects.take()).into_iter().find(|it| is_dropped(it.1)) {
        Some((name, _)) => Err(format!(
            "`{}` would be dropped: it, or a member that must come with it, is wrong or missing",
            excerpt(name)
        )),
        None => Ok(output),
    }
}

/// The members within `suspects`, as many as there is time to try.
fn members_of<'a>(whole: &'a Value, suspects: &[*const Value]) -> Vec<(&'a str, &'a Value)> {
    let (suspects, mut members, mut size) =
        (HashSet::<_>::from_iter(suspects.iter().copied()), Vec::new(), 0);
    each_value(whole, &mut |value| {
        size += 1;
        if suspects.contains(&std::ptr::from_ref(value)) {
            each_member(value, &mut |name, member| members.push((name, member)));
        }
    });
    members.truncate((MOST_REREAD / size).max(8));
    members
}

fn each_value<'a>(value: &'a Value, visit: &mut dyn FnMut(&'a Value)) {
    visit(value);
    let members = value.as_object().into_iter().flat_map(|it| it.values());
    members.chain(super::members(value)).for_each(|it| each_value(it, visit));
}

fn each_member<'a>(value: &'a Value, visit: &mut dyn FnMut(&'a str, &'a Value)) {
    each_value(value, &mut |it| {
        let given = it.as_object().into_iter().flatten().filter(|it| !it.1.is_null());
        given.for_each(|(name, member)| visit(name, member));
    });
}

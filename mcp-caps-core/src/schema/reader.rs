//! A deserializer of JSON values that notices when serde swallows an error.
//!
//! A flattened `Option` is `None` whenever its content cannot be read, and so would drop what a
//! client gave. No schema can tell, since schemars makes each of its members optional.

use std::{cell::Cell, fmt, ptr};

use serde::{
    Deserializer,
    de::{self, DeserializeSeed, Expected, Unexpected, Visitor, value::MapAccessDeserializer},
};
use serde_json::Value;

thread_local! {
    static ERRORS: Cell<Errors> = const { Cell::new(Errors::NONE) };
}

/// The errors that have been made on this thread, returned or not.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Errors {
    pub(super) count: usize,
    /// Differs if their kinds, or the names of missing members, do.
    pub(super) kinds: usize,
    pub(super) has_met_poison: bool,
}

impl Errors {
    pub(super) const NONE: Self = Self { count: 0, kinds: 0, has_met_poison: false };
}

#[derive(Debug)]
pub(crate) struct Error(String);

impl Error {
    fn new(message: fmt::Arguments<'_>, kind: usize, is_poison: bool) -> Self {
        ERRORS.update(|it| Errors {
            count: it.count + 1,
            kinds: it.kinds.rotate_left(7) ^ kind,
            has_met_poison: it.has_met_poison || is_poison,
        });
        Self(message.to_string())
    }
}

impl de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(format_args!("{message}"), 1, false)
    }

    fn invalid_type(got: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let is_poison = matches!(got, Unexpected::Bytes(_));
        Self::new(format_args!("expected {expected}, got {got}"), 2, is_poison)
    }

    fn invalid_value(got: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::invalid_type(got, expected)
    }

    fn missing_field(name: &'static str) -> Self {
        Self::new(format_args!("missing field `{name}`"), name.as_ptr().addr(), false)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

type Suspect<'a> = &'a dyn Fn(&Value, Errors);

/// What one reading is told, and what it finds.
#[derive(Default)]
pub(super) struct Reading<'a> {
    /// This value is read as bytes that no type takes.
    pub(super) poisoned: Option<&'a Value>,
    /// Is given each list or object that was read although an error was made within it.
    pub(super) suspect: Option<Suspect<'a>>,
    /// The errors that were swallowed in such values.
    pub(super) swallowed: Cell<Option<Errors>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Reader<'r, 'a>(pub(super) &'a Value, pub(super) &'r Reading<'a>);

impl Reader<'_, '_> {
    /// Errors are put down to the innermost value in which they were made.
    pub(super) fn read<T>(self, read: impl FnOnce(Self) -> Result<T, Error>) -> Result<T, Error> {
        let outer = ERRORS.replace(Errors::NONE);
        let output = read(self);
        self.note(ERRORS.replace(outer), output.is_ok());
        output
    }

    fn note(self, errors: Errors, is_read: bool) {
        if errors.count == 0 {
            return;
        }
        let so_far = self.1.swallowed.get().unwrap_or(Errors::NONE);
        let has_met_poison = so_far.has_met_poison || errors.has_met_poison;
        self.1.swallowed.set(Some(Errors {
            count: so_far.count + errors.count,
            has_met_poison,
            kinds: 0,
        }));
        if let Some(suspect) =
            self.1.suspect.filter(|_| is_read && (self.0.is_object() || self.0.is_array()))
        {
            suspect(self.0, errors);
        }
    }
}

impl<'de> Deserializer<'de> for Reader<'_, '_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0 {
            value if self.1.poisoned.is_some_and(|it| ptr::eq(it, value)) => {
                visitor.visit_bytes(&[0xff])
            }
            Value::Null => visitor.visit_unit(),
            Value::Bool(flag) => visitor.visit_bool(*flag),
            Value::Number(number) => match (number.as_u64(), number.as_i64()) {
                (Some(number), _) => visitor.visit_u64(number),
                (_, Some(number)) => visitor.visit_i64(number),
                _ => visitor.visit_f64(number.as_f64().unwrap_or_default()),
            },
            Value::String(text) => visitor.visit_str(text),
            Value::Array(items) => {
                let mut items = Items(items.iter(), self.1);
                let list = visitor.visit_seq(&mut items)?;
                (items.0.len() == 0)
                    .then_some(list)
                    .ok_or_else(|| de::Error::custom("too many items"))
            }
            Value::Object(members) => {
                visitor.visit_map(Members(members.iter(), &Value::Null, self.1))
            }
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        // Only serde_json can make its `RawValue`.
        if name.starts_with("$serde_json") {
            return self
                .0
                .clone()
                .deserialize_newtype_struct(name, visitor)
                .map_err(de::Error::custom);
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.0 {
            Value::String(name) => Name(name).deserialize_enum("", &[], visitor),
            Value::Object(members) if members.len() == 1 => visitor.visit_enum(
                MapAccessDeserializer::new(Members(members.iter(), &Value::Null, self.1)),
            ),
            _ => Err(de::Error::custom(
                "expected the name of a variant, or an object with one member",
            )),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}

struct Items<'r, 'a>(std::slice::Iter<'a, Value>, &'r Reading<'a>);

impl<'de> de::SeqAccess<'de> for Items<'_, '_> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Error> {
        self.0.next().map(|item| Reader(item, self.1).read(|it| seed.deserialize(it))).transpose()
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.0.len())
    }
}

/// The members to come, and the value of the one whose name has been read.
struct Members<'r, 'a>(serde_json::map::Iter<'a>, &'a Value, &'r Reading<'a>);

impl<'de> de::MapAccess<'de> for Members<'_, '_> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Error> {
        let Some((name, value)) = self.0.next() else { return Ok(None) };
        self.1 = value;
        seed.deserialize(Name(name)).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Error> {
        Reader(self.1, self.2).read(|it| seed.deserialize(it))
    }
}

/// The name of a member, which can be the key of a map of any plain type.
struct Name<'a>(&'a str);

macro_rules! parsed {
    ($($method:ident $visit:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            match self.0.parse() {
                Ok(parsed) => visitor.$visit(parsed),
                Err(_) => visitor.visit_str(self.0),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Name<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_str(self.0)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_enum(de::value::StrDeserializer::new(self.0))
    }

    parsed! {
        deserialize_bool visit_bool deserialize_f32 visit_f64 deserialize_f64 visit_f64
        deserialize_i8 visit_i64 deserialize_i16 visit_i64 deserialize_i32 visit_i64
        deserialize_i64 visit_i64 deserialize_i128 visit_i128
        deserialize_u8 visit_u64 deserialize_u16 visit_u64 deserialize_u32 visit_u64
        deserialize_u64 visit_u64 deserialize_u128 visit_u128
    }

    serde::forward_to_deserialize_any! {
        char str string bytes byte_buf unit unit_struct seq tuple tuple_struct map struct
        identifier ignored_any
    }
}

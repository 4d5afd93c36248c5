//! The types that a form's field can have.

use serde_json::{Number, Value};

use super::{Field, FieldKind, FormAnswers, Numeric, ask::malformed};
use crate::handler::Result;

/// An enum whose variants a person picks from. Derive it.
pub trait Choice: Sized {
    /// Each variant's value on the wire, and its title if it has one.
    const OPTIONS: &'static [(&'static str, Option<&'static str>)];

    /// The variant with this value.
    fn from_value(value: &str) -> Option<Self>;

    /// This variant's value.
    fn value(&self) -> &'static str;
}

/// `Plain` is the type without its `Option`. As an associated type it would report a mistake twice.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "a form's field cannot have the type `{Self}`",
    label = "forms are flat",
    note = "use `String`, a number, `bool`, an enum that derives `Choice`, a `Vec` of such an enum, or an `Option` of one of these"
)]
pub trait FormField<M, Plain = Self>: Sized {
    const IS_OPTIONAL: bool = false;

    fn kind() -> FieldKind;
    fn read(answer: Value) -> Option<Self>;
    fn write(value: Plain) -> Value;

    fn field(name: &'static str) -> Field<Plain> {
        Field::new(name, Self::kind(), Self::IS_OPTIONAL, Self::write)
    }

    fn take(answers: &mut FormAnswers, name: &str) -> Result<Self> {
        Self::read(answers.0[name].take())
            .ok_or_else(|| malformed(format!("`{name}` is out of range")))
    }
}

pub struct Scalar;
pub struct Single;
pub struct Multiple;
pub struct Optional<M>(M);

macro_rules! scalars {
    ($($type:ty => $kind:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl FormField<Scalar> for $type {
            fn kind() -> FieldKind {
                $kind
            }

            fn read(answer: Value) -> Option<Self> {
                serde_json::from_value(answer).ok()
            }

            fn write(value: Self) -> Value {
                value.into()
            }
        }
    )*};
}

macro_rules! numbers {
    ($kind:expr => $($type:ty),*) => {$(
        scalars!($type => $kind(<$type>::MIN, <$type>::MAX););
        #[diagnostic::do_not_recommend]
        impl Numeric for $type {}
    )*};
}

scalars! {
    String => FieldKind::Text { format: None };
    bool => FieldKind::Boolean;
    // Its values come from `.choices(..)`, at run time.
    Vec<String> => FieldKind::Many(Vec::new());
}
numbers!(integer => u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);
numbers!(|_, _| FieldKind::Number => f32, f64);

/// A bound that only the width of the type sets would be noise in a form, so wide ones are left out.
fn integer(min: impl Into<Number>, max: impl Into<Number>) -> FieldKind {
    let narrow = |bound: Number| {
        Some(bound).filter(|it| it.as_i64().is_some_and(|it| it.unsigned_abs() < 1 << 16))
    };
    FieldKind::Integer { min: narrow(min.into()), max: narrow(max.into()) }
}

fn options<C: Choice>() -> Vec<(String, Option<String>)> {
    C::OPTIONS.iter().map(|(value, title)| ((*value).into(), title.map(Into::into))).collect()
}

#[diagnostic::do_not_recommend]
impl<C: Choice> FormField<Single> for C {
    fn kind() -> FieldKind {
        FieldKind::One(options::<C>())
    }

    fn read(answer: Value) -> Option<Self> {
        C::from_value(answer.as_str()?)
    }

    fn write(value: Self) -> Value {
        value.value().into()
    }
}

#[diagnostic::do_not_recommend]
impl<C: Choice> FormField<Multiple> for Vec<C> {
    fn kind() -> FieldKind {
        FieldKind::Many(options::<C>())
    }

    fn read(answer: Value) -> Option<Self> {
        answer.as_array()?.iter().map(|it| C::from_value(it.as_str()?)).collect()
    }

    fn write(values: Self) -> Value {
        values.iter().map(C::value).collect()
    }
}

#[diagnostic::do_not_recommend]
impl<T: FormField<M>, M> FormField<Optional<M>, T> for Option<T> {
    const IS_OPTIONAL: bool = true;

    fn kind() -> FieldKind {
        T::kind()
    }

    fn read(answer: Value) -> Option<Self> {
        if answer.is_null() { Some(None) } else { T::read(answer).map(Some) }
    }

    fn write(value: T) -> Value {
        T::write(value)
    }
}

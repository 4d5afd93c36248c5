//! Finding a NaN or an infinity in a result. serde_json would write either as `null`.

use serde::{
    Serialize,
    ser::{self, Error as _},
};
use serde_json::Error;

/// A serializer that writes nothing, and fails at a number that JSON cannot hold.
pub(super) struct Finite;

type Verdict = Result<(), Error>;

macro_rules! pass {
    ($($method:ident($($argument:ty),*) -> $next:ty = $value:expr;)*) => {$(
        fn $method(self, $(_: $argument),*) -> Result<$next, Error> {
            Ok($value)
        }
    )*};
    ($($method:ident($($argument:ty),*))*) => {
        pass!($($method($($argument),*) -> () = ();)*);
    };
}

type Name = &'static str;

impl ser::Serializer for Finite {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    fn serialize_f32(self, number: f32) -> Verdict {
        self.serialize_f64(number.into())
    }

    fn serialize_f64(self, number: f64) -> Verdict {
        if number.is_finite() { Ok(()) } else { Err(Error::custom(number)) }
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Verdict {
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: Name, value: &T) -> Verdict {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: Name,
        _: u32,
        _: Name,
        value: &T,
    ) -> Verdict {
        value.serialize(self)
    }

    pass! {
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
        serialize_none() serialize_unit() serialize_unit_struct(Name) serialize_unit_variant(Name, u32, Name)
    }

    pass! {
        serialize_seq(Option<usize>) -> Self = Self;
        serialize_tuple(usize) -> Self = Self;
        serialize_tuple_struct(Name, usize) -> Self = Self;
        serialize_tuple_variant(Name, u32, Name, usize) -> Self = Self;
        serialize_map(Option<usize>) -> Self = Self;
        serialize_struct(Name, usize) -> Self = Self;
        serialize_struct_variant(Name, u32, Name, usize) -> Self = Self;
    }
}

macro_rules! descend {
    ($($compound:ident: $($method:ident($($key:ty)?)),*;)*) => {$(
        impl ser::$compound for Finite {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $(_: $key,)? value: &T) -> Verdict {
                value.serialize(Self)
            })*

            pass!(end());
        }
    )*};
}

descend! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeMap: serialize_key(), serialize_value();
    SerializeStruct: serialize_field(Name);
    SerializeStructVariant: serialize_field(Name);
}

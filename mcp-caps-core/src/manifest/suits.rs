//! Which rules of `#[arg(..)]` suit which types. For a type of the author's own, only its schema
//! can tell, and that is checked at start-up.

#![allow(missing_docs)]

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque},
    marker::PhantomData,
    path::{Path, PathBuf},
};

/// `Ruled::<T>::VALUES` is inherent for the types below, and that wins over a trait's constant.
pub struct Ruled<T>(PhantomData<T>);

pub trait UnknownType {
    const VALUES: Values<Unknown> = Values(PhantomData);
}

impl<T> UnknownType for Ruled<T> {}

pub struct Values<Kind>(PhantomData<Kind>);

pub struct Unknown;
pub struct Text;
pub struct Integer;
pub struct Float;
pub struct Boolean;
pub struct List;
pub struct Map;

macro_rules! kinds {
    ($($kind:ident: $([$($generic:ident),*] $type:ty),*;)*) => {$($(
        impl<$($generic),*> Ruled<$type> {
            pub const VALUES: Values<$kind> = Values(PhantomData);
        }

        impl<$($generic),*> Ruled<Option<$type>> {
            pub const VALUES: Values<$kind> = Values(PhantomData);
        }
    )*)*};
}

kinds! {
    Text: [] String, [] &str, [] PathBuf, [] &Path, [] char;
    Integer: [] u8, [] u16, [] u32, [] u64, [] u128, [] usize, [] i8, [] i16, [] i32, [] i64, [] i128, [] isize;
    Float: [] f32, [] f64;
    Boolean: [] bool;
    List: [T] Vec<T>, [T] VecDeque<T>, [T] BTreeSet<T>, [T] HashSet<T>;
    Map: [K, V] BTreeMap<K, V>, [K, V] HashMap<K, V>;
}

macro_rules! rules {
    ($($check:ident: $rule:ident for $($kind:ty),* => $message:literal, $note:literal;)*) => {$(
        #[diagnostic::on_unimplemented(message = $message, label = "does not suit this argument's type", note = $note)]
        pub trait $rule {}

        #[diagnostic::do_not_recommend]
        impl $rule for Unknown {}
        $(
            #[diagnostic::do_not_recommend]
            impl $rule for $kind {}
        )*

        impl<Kind> Values<Kind> {
            pub fn $check(self) where Kind: $rule {}
        }
    )*};
}

rules! {
    bounded: Bounded for Integer, Float
        => "`min` and `max` bound a number", "for text or a list, use `min_length` and `max_length`";
    measured: Measured for Text, List
        => "`min_length` and `max_length` bound text or a list", "for a number, use `min` and `max`";
    matched: Matched for Text
        => "`pattern` applies to text", "remove it, or take a `String`";
    mirrored: Mirrored for Text, Integer, Boolean
        => "a `header` can hold text, an integer or a `bool`", "remove it, or take one of those";
}

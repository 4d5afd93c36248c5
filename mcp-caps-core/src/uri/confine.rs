//! Keeping a read inside the folder that its handler joins the variables to.

use std::path::{Component, Path};

/// Whether joining `value` to a folder could name something outside it, on any platform.
pub(super) fn escapes_its_folder(value: &str) -> bool {
    let has_drive = matches!(value.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic());
    has_drive
        || value.starts_with(['/', '\\'])
        || value.contains('\0')
        || climbs(value)
        || matches!(Path::new(value).components().next(), Some(Component::Prefix(_)))
}

pub(super) fn climbs(path: &str) -> bool {
    path.split(['/', '\\']).any(|segment| segment == "..")
}

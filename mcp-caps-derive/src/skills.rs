//! `skills = "folder"`: each file of each skill becomes a resource, with its bytes in the binary.

use std::{fs, path::Path};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use proc_macro2::TokenStream;
use quote::quote;
use serde_json::Value;
use syn::LitStr;
use walkdir::WalkDir;

use crate::errors::Errors;

const ENTRY: &str = "SKILL.md";
/// What every host must take.
const MOST_FILES: usize = 512;
const MOST_BYTES: u64 = 16 << 20;
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/');
const BOM: char = '\u{feff}';

struct File {
    /// Within the folder, with `/` between its parts.
    path: String,
    bytes: u64,
}

/// The rows, as a slice. Each has these `parameters`.
pub fn rows(folder: &LitStr, parameters: &TokenStream, errors: &mut Errors) -> TokenStream {
    let root =
        Path::new(&std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join(folder.value());
    let mut report = |path: &str, problem: String| {
        errors.at(
            folder,
            format!("`{}`: {problem}", format!("{}/{path}", folder.value()).trim_end_matches('/')),
        )
    };
    let files = match files_in(&root) {
        Ok(files) => files,
        Err((path, problem)) => {
            report(&path, problem);
            return quote!(&[]);
        }
    };
    let skills: Vec<&str> = files
        .iter()
        .filter_map(|it| it.path.strip_suffix(ENTRY))
        .filter(|it| it.ends_with('/'))
        .collect();
    let is_in_a_skill = |file: &&File| skills.iter().any(|it| file.path.starts_with(it));
    let stray = files
        .iter()
        .filter(|it| !is_in_a_skill(it))
        .find(|it| it.path.to_lowercase().contains(".md") && !it.path.ends_with("README.md"));
    match stray {
        _ if files.iter().any(|it| it.path == ENTRY) => {
            report("", "this is one skill: name the folder above it".into())
        }
        Some(file) => report(
            &file.path,
            format!("this is in no skill: a skill is a folder with a file named exactly `{ENTRY}`"),
        ),
        None if skills.is_empty() => {
            report("", format!("there is no skill here: add `NAME/{ENTRY}`"))
        }
        None => {}
    }
    let mut row = |file: &File| {
        let skill = file.path.strip_suffix(ENTRY).filter(|it| skills.contains(it));
        let read = skill.map(|skill| {
            within_limits(skill, &files).and_then(|()| frontmatter(&root.join(&file.path)))
        });
        let frontmatter = read.transpose().map_err(|problem| report(&file.path, problem)).ok()?;
        Some(row(file, &root, frontmatter, parameters))
    };
    let rows: Vec<_> = files.iter().filter(is_in_a_skill).filter_map(&mut row).collect();
    quote!(&[#(#rows),*])
}

/// What editors and interpreters leave behind.
fn is_litter(name: &str) -> bool {
    name.starts_with('.')
        || name.ends_with('~')
        || ["__pycache__", "node_modules", "Thumbs.db"].contains(&name)
}

/// `Err` has the path and what is wrong with it.
fn files_in(root: &Path) -> Result<Vec<File>, (String, String)> {
    root.is_dir().ok_or_else(|| {
        (
            String::new(),
            "there is no such folder: give its path from the folder of `Cargo.toml`".into(),
        )
    })?;
    let entries = WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter();
    let mut files = Vec::new();
    for entry in entries.filter_entry(|it| !is_litter(&it.file_name().to_string_lossy())) {
        let (entry, size) = entry
            .and_then(|it| Ok((it.metadata()?.len(), it)))
            .map(|it| (it.1, it.0))
            .map_err(|it| (String::new(), it.to_string()))?;
        let within = entry.path().strip_prefix(root).expect("it was found there");
        let path = within.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        match entry.file_type() {
            _ if within.to_str().is_none() => {
                return Err((path, "its name is not UTF-8: rename it".into()));
            }
            kind if kind.is_file() => files.push(File { path, bytes: size }),
            kind if kind.is_dir() => {}
            _ => {
                return Err((
                    path,
                    "a link could publish what is outside the folder: copy the file here".into(),
                ));
            }
        }
    }
    Ok(files)
}

fn within_limits(skill: &str, files: &[File]) -> Result<(), String> {
    let sizes: Vec<u64> =
        files.iter().filter(|it| it.path.starts_with(skill)).map(|it| it.bytes).collect();
    (sizes.len() <= MOST_FILES && sizes.iter().sum::<u64>() <= MOST_BYTES).ok_or_else(|| {
        format!(
            "its skill has {} files of {} bytes, and hosts take at most {MOST_FILES} and {MOST_BYTES}: split it", sizes.len(), sizes.iter().sum::<u64>()
        )
    })
}

/// With how many bytes at the start of the file are a byte-order mark, which hosts would trip on.
fn frontmatter(file: &Path) -> Result<(Value, usize), String> {
    let whole = fs::read_to_string(file).map_err(|error| format!("{error}: save it as UTF-8"))?;
    let text = whole.trim_start_matches(BOM);
    let mut lines = text.split_inclusive('\n');
    let is_fence = |line: &&str| line.trim_end() == "---";
    (lines.next().as_ref().is_some_and(is_fence) && lines.clone().any(|it| is_fence(&it)))
        .ok_or("it must begin with its `name` and `description`, between two lines of `---`")?;
    // The empty first line keeps the parser's line numbers right.
    let yaml: String = ["\n"].into_iter().chain(lines.take_while(|it| !is_fence(it))).collect();
    let description = yaml
        .lines()
        .find_map(|it| it.strip_prefix("description:"))
        .unwrap_or_default()
        .trim_start();
    (description.starts_with(['"', '\'', '|', '>']) || !description.contains(" #"))
        .ok_or("YAML would cut its `description` off at the `#`: put it in quotes")?;
    let parsed = yaml_serde::from_str::<yaml_serde::Value>(&yaml).map_err(|error| {
        format!("its frontmatter is not YAML: {error}. A value with a `:` needs quotes")
    })?;
    let fields = serde_json::to_value(parsed)
        .map_err(|error| format!("its frontmatter has no JSON form: {error}"))?;
    let folder = file.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    check(&fields, &folder).map(|()| (fields, whole.len() - text.len()))
}

fn check(fields: &Value, folder: &str) -> Result<(), String> {
    let is_word = |it: &str| {
        !it.is_empty() && it.chars().all(|it| it.is_alphanumeric() && !it.is_uppercase())
    };
    let has_text = |name, most| {
        fields[name]
            .as_str()
            .is_some_and(|it: &str| !it.trim().is_empty() && it.chars().count() <= most)
    };
    (folder.chars().count() <= 64 && folder.split('-').all(is_word))
        .ok_or("a skill's name has up to 64 lower-case letters and digits, with single hyphens between: rename its folder")?;
    (fields["name"] == folder).ok_or_else(|| {
        format!("its name must be that of its folder: write `name: \"{folder}\"`")
    })?;
    has_text("description", 1024).ok_or(
        "it needs a `description`, a text of up to 1,024 characters, which says when to use it",
    )?;
    (fields.get("compatibility").is_none() || has_text("compatibility", 500))
        .ok_or("`compatibility` is a text of up to 500 characters")?;
    Ok(fields
        .get("metadata")
        .is_none_or(Value::is_object)
        .ok_or("`metadata` holds indented lines of `key: value`")?)
}

fn row(
    file: &File,
    root: &Path,
    frontmatter: Option<(Value, usize)>,
    parameters: &TokenStream,
) -> TokenStream {
    let uri = format!("skill://{}", utf8_percent_encode(&file.path, ESCAPED));
    let (location, skipped) =
        (root.join(&file.path).display().to_string(), frontmatter.as_ref().map_or(0, |it| it.1));
    let text = |name| frontmatter.as_ref().and_then(|it| it.0[name].as_str());
    let (name, description) =
        (text("name").or(file.path.rsplit('/').next()), text("description").unwrap_or_default());
    let json = frontmatter.as_ref().map_or_default(|it| it.0.to_string());
    let mime = mime_guess::from_path(&file.path).first_raw().into_iter();
    quote! {
        {
            const FILE: &__mcp::SkillFile = &__mcp::SkillFile { bytes: ::core::include_bytes!(#location).split_at(#skipped).1, frontmatter: #json };
            let row = __mcp::Handler::new(#name, #description, &[#parameters], FILE);
            __mcp::Handler {
                kind: __mcp::Kind::Resource,
                resource: &__mcp::ResourceOptions {
                    uri: __mcp::Template { text: #uri, pieces: &[] },
                    #(mime: __mcp::Some(#mime),)*
                    skill: __mcp::Some(FILE),
                    ..*__mcp::Handler::BLANK.resource
                },
                ..row
            }
        }
    }
}

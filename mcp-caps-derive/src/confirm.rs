//! The text of a tool's `confirm`, in which `{name}` stands for an argument.

use syn::LitStr;

use crate::{
    errors::{Errors, nearest},
    parameter::Parameter,
};

/// Text and the names of arguments, in turn.
pub fn parse(question: &LitStr, parameters: &[Parameter], errors: &mut Errors) -> Vec<String> {
    let pieces = split(&question.value()).map_err(|problem| errors.at(question, problem));
    let (pieces, is_whole) =
        (pieces.unwrap_or_default(), |it: &Parameter| it.options.is_on("flatten"));
    let arguments = parameters.iter().filter(|it| it.looks_like_argument() && !is_whole(it));
    let names: Vec<&str> = arguments.filter_map(|it| it.name.as_deref()).collect();
    for unknown in pieces.iter().skip(1).step_by(2).filter(|it| !names.contains(&it.as_str())) {
        let fix = match nearest(unknown, names.iter().copied()) {
            Some(name) => format!("did you mean `{{{name}}}`?"),
            None if parameters.iter().any(is_whole) => {
                "take it as a parameter of its own, outside the flattened one".into()
            }
            None => format!("add the parameter, or write `{{{{{unknown}}}}}` for the text itself"),
        };
        errors.at(question, format!("`{{{unknown}}}` is no argument of this tool: {fix}"));
    }
    pieces
}

fn split(mut rest: &str) -> Result<Vec<String>, &'static str> {
    if rest.trim().is_empty() {
        return Err("`confirm` needs a question, as in \"Drop {table}?\"");
    }
    let (mut pieces, mut text) = (Vec::new(), String::new());
    while let Some(at) = rest.find(['{', '}']) {
        let (brace, after) = rest[at..].split_at(1);
        text += &rest[..at];
        rest = match (after.strip_prefix(brace), after.split_once('}')) {
            (Some(after), _) => {
                text += brace;
                after
            }
            (None, Some((name, after))) if brace == "{" => {
                pieces.extend([std::mem::take(&mut text), name.into()]);
                after
            }
            _ => {
                return Err(
                    "a brace has no partner: close it, or write it twice for the brace itself",
                );
            }
        };
    }
    pieces.push(text + rest);
    Ok(pieces)
}

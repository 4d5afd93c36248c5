//! Whether a `pattern` is one that hosts can read. They are mostly JavaScript, and compile it with
//! the `u` flag, under which one wrong pattern loses the whole tool.

use std::{iter::Peekable, str::Chars};

type Rest<'a> = Peekable<Chars<'a>>;

pub fn check(pattern: &str) -> Result<(), String> {
    regex_lite::Regex::new(pattern)
        .map_err(|error| format!("this pattern cannot be used: {error}"))?;
    in_javascript(pattern)
        .map_err(|fix| format!("hosts written in JavaScript would reject this pattern: {fix}"))
}

/// For a pattern that we can compile ourselves.
fn in_javascript(pattern: &str) -> Result<(), String> {
    let (mut rest, mut can_repeat) = (pattern.chars().peekable(), false);
    while let Some(next) = rest.next() {
        can_repeat = match next {
            '\\' if rest.next_if(|it| "bB".contains(*it)).is_some() => false,
            '\\' => escape(&mut rest, "").map(|()| true)?,
            '[' => class(&mut rest).map(|()| true)?,
            '(' => group(&mut rest).map(|()| false)?,
            ']' | '}' => return Err(format!("write `\\{next}`")),
            '*' | '+' | '?' | '{' => {
                let is_counted = next != '{'
                    || rest
                        .by_ref()
                        .take_while(|it| *it != '}')
                        .all(|it| it.is_ascii_digit() || it == ',');
                if !can_repeat || !is_counted {
                    return Err(format!("this `{next}` must repeat one character, class or group"));
                }
                rest.next_if_eq(&'?');
                false
            }
            other => !"^$|".contains(other),
        };
    }
    Ok(())
}

fn escape(rest: &mut Rest<'_>, also: &str) -> Result<(), String> {
    match rest.next().unwrap_or_default() {
        'x' if rest.peek() != Some(&'{') => Ok(()),
        'u' if rest.next_if_eq(&'{').is_some() => {
            rest.find(|it| *it == '}');
            Ok(())
        }
        plain if r"^$\.*+?()[]{}|/dDsSwWfnrtvu".contains(plain) || also.contains(plain) => Ok(()),
        'A' | 'z' => Err("write `^` for the start and `$` for the end".into()),
        letter if letter.is_alphabetic() => Err(format!("write `\\u{{..}}` for `\\{letter}`")),
        other => Err(format!("write `{other}` with no `\\` before it")),
    }
}

fn class(rest: &mut Rest<'_>) -> Result<(), String> {
    rest.next_if_eq(&'^');
    let mut is_empty = true;
    while let Some(next) = rest.next() {
        match next {
            ']' if is_empty => return Err(r"write `\]` within a class".into()),
            ']' => break,
            '[' if rest.peek() == Some(&':') => {
                return Err("spell the class out, as in `[a-z]`".into());
            }
            '\\' => escape(rest, "-")?,
            _ => {}
        }
        is_empty = false;
    }
    Ok(())
}

fn group(rest: &mut Rest<'_>) -> Result<(), String> {
    match rest.next_if_eq(&'?').and_then(|_| rest.next()) {
        None | Some(':') => Ok(()),
        Some('<')
            if rest.take_while(|it| *it != '>').all(|it| it.is_alphanumeric() || it == '_') =>
        {
            Ok(())
        }
        Some('<' | 'P') => Err("name a group as `(?<name>..)`, with letters and digits".into()),
        Some(_) => Err("it has no flags such as `(?i)`, so write `[aA]`".into()),
    }
}

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Template {
    pub text: &'static str,
    pub pieces: &'static [Piece],
}

#[doc(hidden)]
#[derive(Clone, Copy)]
pub enum Piece {
    Literal(&'static str),
    Variable(Variable),
}

#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Variable {
    pub name: &'static str,
    /// The operator of its expression, or nothing.
    pub operator: &'static str,
    /// Whether it is the first of its expression.
    pub is_first: bool,
    pub is_exploded: bool,
}

const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const PATH: &AsciiSet = &UNRESERVED.remove(b'/');

impl Variable {
    pub(super) fn is_in_query(&self) -> bool {
        matches!(self.operator, "?" | "&")
    }

    /// Whether its value can hold reserved characters, such as `/`.
    pub(super) fn is_reserved(&self) -> bool {
        matches!(self.operator, "+" | "#")
    }

    /// What comes before the first value of its expression.
    pub(super) fn opener(&self) -> &'static str {
        self.operator.trim_start_matches('+')
    }

    /// What comes between two variables of its expression.
    pub(super) fn separator(&self) -> &'static str {
        match self.operator {
            "" | "+" | "#" => ",",
            "?" => "&",
            operator => operator,
        }
    }

    /// What comes between the items of a list.
    pub(super) fn item_separator(&self) -> &'static str {
        if self.is_exploded { self.separator() } else { "," }
    }
}

impl Template {
    pub(crate) fn variables(&self) -> impl Iterator<Item = &'static Variable> + use<> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Variable(variable) => Some(variable),
            Piece::Literal(_) => None,
        })
    }

    pub(super) fn literals(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Literal(text) => Some(*text),
            Piece::Variable(_) => None,
        })
    }

    pub(crate) fn is_fixed(&self) -> bool {
        self.variables().next().is_none()
    }

    /// How much of a matching URI is fixed text. Of two matches, the more specific one wins.
    pub(super) fn specificity(&self) -> (usize, bool) {
        let lead = |it: &Variable| match it.operator {
            ";" => it.name.len() + 2,
            _ if it.is_first => it.opener().len(),
            _ => 1,
        };
        let leads = self.variables().filter(|it| !it.is_in_query()).map(lead);
        (
            self.literals().map(str::len).chain(leads).sum(),
            !self.variables().any(Variable::is_reserved),
        )
    }

    /// The URI with `values` for the variables, in their order. Each is a list, which is empty if
    /// the variable is left out.
    pub(crate) fn expand<'a>(&self, mut values: impl Iterator<Item = Vec<&'a str>>) -> String {
        let (mut uri, mut is_open) = (String::new(), false);
        for piece in self.pieces {
            let variable = match piece {
                Piece::Literal(text) => {
                    uri.push_str(text);
                    continue;
                }
                Piece::Variable(variable) => variable,
            };
            is_open &= !variable.is_first;
            for (index, item) in values.next().into_iter().flatten().enumerate() {
                let repeats = index == 0 || variable.is_exploded;
                uri.push_str(match repeats {
                    false => ",",
                    true if variable.is_in_query() && uri.contains('?') => "&",
                    true if variable.is_in_query() => "?",
                    true if is_open => variable.separator(),
                    true => variable.opener(),
                });
                if repeats && (variable.is_in_query() || variable.operator == ";") {
                    uri.extend([variable.name, "="]);
                }
                uri.extend(utf8_percent_encode(
                    item,
                    if variable.is_reserved() { PATH } else { UNRESERVED },
                ));
                is_open = true;
            }
        }
        uri
    }
}

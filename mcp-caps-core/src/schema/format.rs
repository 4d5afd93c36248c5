/// The values of `format` that are enforced on input. Any other is only a description.
#[derive(Debug, Clone, Copy)]
pub(super) enum Format {
    Email,
    Uri,
    Date,
    DateTime,
}

impl Format {
    pub(super) fn named(name: &str) -> Option<Self> {
        match name {
            "email" => Some(Self::Email),
            "uri" => Some(Self::Uri),
            "date" => Some(Self::Date),
            "date-time" => Some(Self::DateTime),
            _ => None,
        }
    }

    pub(super) fn admits(self, text: &str) -> bool {
        let is_part = |part: &str| {
            !part.is_empty() && !part.contains(|it: char| it == '@' || it.is_whitespace())
        };
        match self {
            Self::Email => {
                text.split_once('@').is_some_and(|(user, host)| is_part(user) && is_part(host))
            }
            Self::Uri => url::Url::parse(text).is_ok(),
            Self::Date => text.len() == 10 && text.parse::<jiff::civil::Date>().is_ok(),
            Self::DateTime => {
                jiff::fmt::temporal::Pieces::parse(text).is_ok_and(|it| it.offset().is_some())
            }
        }
    }

    pub(super) fn in_words(self) -> &'static str {
        match self {
            Self::Email => "an email address",
            Self::Uri => "a URI",
            Self::Date => "a date, as 2027-01-31",
            Self::DateTime => "a date and time, as 2027-01-31T09:00:00Z",
        }
    }
}

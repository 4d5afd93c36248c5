//! A form's schema on each revision, and the check of its answers.

use serde_json::{Value, json};

use super::{FieldKind, Lengthy, Numeric, Textual, ask::malformed};
use crate::{
    handler::{Error, ErrorKind, Result},
    schema::{Object, Shape},
    vocabulary::Revision,
};

/// A struct that a person fills in. Derive it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a form",
    note = "add `#[derive(Form)]` to a struct with named fields"
)]
pub trait Form: Sized + Send + 'static {
    #[doc(hidden)]
    fn fields() -> Vec<Description>;

    #[doc(hidden)]
    fn read(answers: &mut FormAnswers) -> Result<Self>;
}

#[doc(hidden)]
pub struct Description {
    pub(super) name: &'static str,
    pub(super) kind: FieldKind,
    is_optional: bool,
    uses_enum_names: bool,
    /// Title, description, bounds and default, as schema keywords.
    keywords: Object,
}

/// Builds a [`Description`]. Its bounds make an option that does not suit `T` a compile error.
#[doc(hidden)]
pub struct Field<T>(Description, fn(T) -> Value);

impl<T> Field<T> {
    pub(super) fn new(
        name: &'static str,
        kind: FieldKind,
        is_optional: bool,
        write: fn(T) -> Value,
    ) -> Self {
        Self(
            Description {
                name,
                kind,
                is_optional,
                uses_enum_names: false,
                keywords: Object::new(),
            },
            write,
        )
    }

    pub fn words(mut self, keyword: &str, words: &str) -> Self {
        self.0.keywords.insert(keyword.into(), words.into());
        self
    }

    pub fn default(mut self, value: T) -> Self {
        self.0.keywords.insert("default".into(), self.1(value));
        self
    }

    pub fn bound(mut self, keyword: &str, value: impl Into<Value>) -> Self
    where
        T: Numeric,
    {
        self.0.keywords.insert(keyword.into(), value.into());
        self
    }

    pub fn length(mut self, end: &str, length: usize) -> Self
    where
        T: Lengthy,
    {
        let unit = if matches!(self.0.kind, FieldKind::Many(_)) { "Items" } else { "Length" };
        self.0.keywords.insert(format!("{end}{unit}"), length.into());
        self
    }

    pub fn format(mut self, format: &'static str) -> Self
    where
        T: Textual,
    {
        self.0.kind = FieldKind::Text { format: Some(format) };
        self
    }

    pub fn enum_names(mut self) -> Self {
        self.0.uses_enum_names = true;
        self
    }

    pub fn done(self) -> Description {
        self.0
    }
}

impl Description {
    fn schema(&self, revision: Revision) -> Result<Value> {
        let is_early = !revision.has_rich_forms();
        let mut schema = match &self.kind {
            FieldKind::Text { format: None } => json!({ "type": "string" }),
            FieldKind::Text { format } => json!({ "type": "string", "format": format }),
            FieldKind::Integer { min, max } => {
                json!({ "type": "integer", "minimum": min, "maximum": max })
            }
            FieldKind::Number => json!({ "type": "number" }),
            FieldKind::Boolean => json!({ "type": "boolean" }),
            FieldKind::One(options) | FieldKind::Many(options) if options.is_empty() => {
                return Err(Error::msg(format!(
                    "the field `{}` has nothing to choose from",
                    self.name
                )));
            }
            FieldKind::One(options) if is_early || self.uses_enum_names => {
                let titles =
                    is_titled(options).then(|| options.iter().map(title).collect::<Vec<_>>());
                json!({ "type": "string", "enum": values(options), "enumNames": titles })
            }
            FieldKind::One(options) if is_titled(options) => {
                json!({ "type": "string", "oneOf": titled(options) })
            }
            FieldKind::One(options) => json!({ "type": "string", "enum": values(options) }),
            FieldKind::Many(_) if is_early => {
                let message = format!(
                    "the field `{}` is a multiple choice, which revision {revision} cannot show",
                    self.name
                );
                return Err(Error::new(ErrorKind::NotNegotiated, message));
            }
            FieldKind::Many(options) if is_titled(options) => {
                json!({ "type": "array", "items": { "anyOf": titled(options) } })
            }
            FieldKind::Many(options) => {
                json!({ "type": "array", "items": { "type": "string", "enum": values(options) } })
            }
        };
        let is_choice = matches!(self.kind, FieldKind::One(_));
        let shows_default = !is_early || matches!(self.kind, FieldKind::Boolean);
        if let Value::Object(schema) = &mut schema {
            schema.extend(self.keywords.clone());
            schema.retain(|keyword, value| match keyword.as_str() {
                "default" => shows_default,
                "minLength" | "maxLength" => !is_choice,
                _ => !value.is_null(),
            });
        }
        Ok(schema)
    }
}

type Options = [(String, Option<String>)];

fn is_titled(options: &Options) -> bool {
    options.iter().any(|it| it.1.is_some())
}

fn title((value, title): &(String, Option<String>)) -> &str {
    title.as_ref().unwrap_or(value)
}

fn values(options: &Options) -> Vec<&str> {
    options.iter().map(|it| it.0.as_str()).collect()
}

fn titled(options: &Options) -> Vec<Value> {
    options.iter().map(|it| json!({ "const": it.0, "title": title(it) })).collect()
}

/// The root has no keyword but these three: some hosts cancel a form whose root has a title.
pub(super) fn schema(fields: &[Description], revision: Revision) -> Result<Object> {
    let property = |it: &Description| Ok((it.name.to_owned(), it.schema(revision)?));
    let properties: Object = fields.iter().map(property).collect::<Result<_>>()?;
    let required =
        fields.iter().filter(|it| !it.is_optional && !it.keywords.contains_key("default"));
    let required: Vec<&str> = required.map(|it| it.name).collect();
    Ok(rmcp::model::object(
        json!({ "type": "object", "properties": properties, "required": required }),
    ))
}

/// A form's answers, checked and with defaults filled in.
#[doc(hidden)]
pub struct FormAnswers(pub(super) Value);

impl FormAnswers {
    pub(super) fn check(fields: &[Description], shape: &Shape, content: Value) -> Result<Self> {
        let mut content = if content.is_null() { json!({}) } else { content };
        // Hosts send "" for a box that was left empty.
        for field in fields.iter().filter(|it| it.is_optional) {
            content.get_mut(field.name).filter(|it| *it == "").map(Value::take);
        }
        shape.mend(&mut content).map_err(malformed)?;
        for field in fields {
            let answer = &mut content[field.name];
            if let Some(default) = field.keywords.get("default").filter(|_| answer.is_null()) {
                *answer = default.clone();
            }
        }
        Ok(Self(content))
    }
}

//! Asking a person through a form.

use futures::future::BoxFuture;
use serde_json::{Value, json};

use super::{
    Ask, Description, FieldKind, Form, FormAnswers, FormField,
    ask::{Asker, Request, malformed},
    form,
};
use crate::{
    handler::{CallState, Elicitation, Error, ErrorKind, Negotiated, Result},
    schema::{Object, Shape},
    vocabulary::{Capabilities, Capability, Revision},
};

impl<State> Elicitation<State> {
    /// Asks a question of yes or no. Anything but a clear yes is an error, and if it is dropped
    /// unasked, the handler stops there.
    pub fn confirm(&self, message: impl Into<String>) -> Ask<'_, Confirmation, ()>
    where
        State: Negotiated<Elicitation>,
    {
        confirm(&self.call, message.into()).unforgettable()
    }

    /// Asks the person to fill in a `T`. Never ask for a secret this way.
    pub fn form<T: Form>(&self, message: impl Into<String>) -> Ask<'_, FormInquiry, T>
    where
        State: Negotiated<Elicitation>,
    {
        Ask::new(
            &self.call,
            FormInquiry { message: message.into(), fields: Ok(T::fields()) },
            FormInquiry::put,
        )
    }

    /// Asks the person to pick one of `options`, and gives the one that they picked.
    pub fn choose(
        &self,
        message: impl Into<String>,
        options: impl IntoIterator<Item = impl Into<String>>,
    ) -> Ask<'_, FormInquiry, String>
    where
        State: Negotiated<Elicitation>,
    {
        let fields = Ok(vec![String::field("choice").words("title", "Choice").done()]);
        let form =
            Ask::new(&self.call, FormInquiry { message: message.into(), fields }, |form, asker| {
                Box::pin(async move { String::take(&mut form.fill(&asker).await?, "choice") })
            });
        form.choices("choice", options)
    }
}

pub(crate) fn confirm(call: &CallState, message: String) -> Ask<'_, Confirmation, ()> {
    Ask::new(call, Confirmation(message), Confirmation::put)
}

/// The content of an accepted elicitation.
pub(super) fn accepted(mut answer: Value) -> Result<Value> {
    match answer["action"].as_str() {
        Some("accept") => Ok(answer["content"].take()),
        Some("decline") => Err(declined()),
        Some("cancel") => Err(Error::new(ErrorKind::Cancelled, "the user dismissed the question")),
        _ => Err(malformed("`action` must be accept, decline or cancel")),
    }
}

fn declined() -> Error {
    Error::new(ErrorKind::Declined, "the user declined")
}

fn request(message: String, schema: Object, revision: Revision) -> Request {
    let mut params = json!({ "message": message });
    params["requestedSchema"] = schema.into();
    if revision.has_sub_flags() {
        params["mode"] = "form".into();
    }
    let needs = Capabilities::of(&[Capability::Elicitation]);
    Request { needs, method: "elicitation/create", params, may_be_volunteered: true }
}

/// The question of [`Elicitation::confirm`].
pub struct Confirmation(String);

impl Confirmation {
    fn put(self, asker: Asker<'_>) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let field = bool::field("confirm").words("title", "Confirm").done();
            let request =
                request(self.0, form::schema(&[field], asker.revision())?, asker.revision());
            let read = |answer| match accepted(answer)?["confirm"] {
                Value::Bool(true) => Ok(()),
                Value::Bool(false) => Err(declined()),
                _ => Err(malformed("`confirm` must be true or false")),
            };
            asker.ask(Request { may_be_volunteered: false, ..request }, read).await
        })
    }
}

/// The question of [`Elicitation::form`] and [`Elicitation::choose`].
pub struct FormInquiry {
    message: String,
    fields: Result<Vec<Description>>,
}

impl FormInquiry {
    fn put<T: Form>(self, asker: Asker<'_>) -> BoxFuture<'_, Result<T>> {
        Box::pin(async move { T::read(&mut self.fill(&asker).await?) })
    }

    async fn fill(self, asker: &Asker<'_>) -> Result<FormAnswers> {
        let fields = self.fields?;
        let schema = form::schema(&fields, asker.revision())?;
        let shape = Shape::compile(&schema)?;
        let read = |answer| FormAnswers::check(&fields, &shape, accepted(answer)?);
        asker.ask(request(self.message, schema, asker.revision()), read).await
    }

    fn offer(&mut self, name: &str, options: Vec<(String, Option<String>)>) {
        let Ok(fields) = &mut self.fields else { return };
        match fields.iter_mut().find(|it| it.name == name).map(|it| &mut it.kind) {
            Some(kind @ FieldKind::Text { .. }) => *kind = FieldKind::One(options),
            Some(FieldKind::Many(known)) if known.is_empty() => *known = options,
            _ => {
                self.fields = Err(Error::msg(format!(
                    "the form has no `String` or `Vec<String>` field `{name}`"
                )))
            }
        }
    }
}

impl<T> Ask<'_, FormInquiry, T> {
    /// Makes a `String` field a single choice, or a `Vec<String>` field a multiple choice, among
    /// values that are known only now.
    pub fn choices(self, field: &str, values: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.edit(|form| {
            form.offer(field, values.into_iter().map(|it| (it.into(), None)).collect())
        })
    }

    /// Like [`choices`](Self::choices), with pairs of a value and the title to show for it.
    pub fn titled_choices(
        self,
        field: &str,
        options: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        let options = options.into_iter().map(|(value, title)| (value.into(), Some(title.into())));
        self.edit(|form| form.offer(field, options.collect()))
    }
}

use std::time::SystemTime;

use base64::{Engine, prelude::BASE64_STANDARD};
use rmcp::model::{
    Annotations, ContentBlock, MetaObject, Resource, ResourceContents, Role, TextContent,
};
use serde_json::Value;

use crate::{manifest::Icon, vocabulary::Revision};

/// `None` for a time that has no date.
pub(crate) fn timestamp(time: SystemTime) -> Option<String> {
    jiff::Timestamp::try_from(time).ok().map(|it| it.to_string())
}

/// One piece of a result: text, an image, audio, a link or an embedded resource.
///
/// It is converted down for a client whose revision cannot carry it.
#[derive(Debug, Clone, PartialEq)]
pub struct Content(pub(crate) ContentBlock);

/// Who says a [`Message`], or whom [`Content`] is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Speaker {
    /// The person.
    User,
    /// The model.
    Assistant,
}

/// One turn of a prompt, or of a conversation with the client's model.
#[derive(Debug, Clone, PartialEq)]
pub struct Message {
    pub(crate) speaker: Speaker,
    pub(crate) content: Content,
}

impl Message {
    /// A turn of the person.
    pub fn user(content: impl Into<Content>) -> Self {
        Self { speaker: Speaker::User, content: content.into() }
    }

    /// A turn of the model.
    pub fn assistant(content: impl Into<Content>) -> Self {
        Self { speaker: Speaker::Assistant, content: content.into() }
    }
}

impl Speaker {
    pub(crate) fn role(self) -> Role {
        match self {
            Self::User => Role::User,
            Self::Assistant => Role::Assistant,
        }
    }
}

impl Content {
    /// Text.
    pub fn text(text: impl Into<String>) -> Self {
        Self(ContentBlock::text(text))
    }

    /// An image, from its raw bytes.
    pub fn image(bytes: impl AsRef<[u8]>, mime: impl Into<String>) -> Self {
        Self(ContentBlock::image(BASE64_STANDARD.encode(bytes), mime))
    }

    /// Audio, from its raw bytes. On 2024-11-05 it arrives as an embedded resource.
    pub fn audio(bytes: impl AsRef<[u8]>, mime: impl Into<String>) -> Self {
        Self(ContentBlock::audio(BASE64_STANDARD.encode(bytes), mime))
    }

    /// A link to a resource. Before 2025-06-18 it arrives as text.
    pub fn link(uri: impl Into<String>, name: impl Into<String>) -> Self {
        Self(ContentBlock::resource_link(Resource::new(uri, name)))
    }

    /// A text resource, included whole.
    pub fn embedded_text(
        uri: impl Into<String>,
        mime: impl Into<String>,
        text: impl Into<String>,
    ) -> Self {
        Self(ContentBlock::resource(ResourceContents::text(text, uri).with_mime_type(mime)))
    }

    /// A binary resource, included whole.
    pub fn embedded_bytes(
        uri: impl Into<String>,
        mime: impl Into<String>,
        bytes: impl AsRef<[u8]>,
    ) -> Self {
        let blob = ResourceContents::blob(BASE64_STANDARD.encode(bytes), uri);
        Self(ContentBlock::resource(blob.with_mime_type(mime)))
    }

    /// Says whom it is for. Call it twice for both.
    #[must_use]
    pub fn audience(mut self, speaker: Speaker) -> Self {
        self.extras()
            .0
            .get_or_insert_default()
            .audience
            .get_or_insert_default()
            .push(speaker.role());
        self
    }

    /// Says how much it matters, from 0 to 1.
    #[must_use]
    pub fn priority(mut self, priority: f32) -> Self {
        let priority = (!priority.is_nan()).then_some(priority.clamp(0.0, 1.0));
        self.extras().0.get_or_insert_default().priority = priority;
        self
    }

    /// States when it last changed.
    #[must_use]
    pub fn modified(mut self, time: SystemTime) -> Self {
        self.extras().0.get_or_insert_default().last_modified = timestamp(time);
        self
    }

    /// Gives a [link](Self::link) a title to show. Other content has none.
    #[must_use]
    pub fn link_title(self, title: impl Into<String>) -> Self {
        self.edit_link(|it| it.title = Some(title.into()))
    }

    /// Describes a link.
    #[must_use]
    pub fn link_description(self, description: impl Into<String>) -> Self {
        self.edit_link(|it| it.description = Some(description.into()))
    }

    /// States the media type of what a link leads to.
    #[must_use]
    pub fn link_mime(self, mime: impl Into<String>) -> Self {
        self.edit_link(|it| it.mime_type = Some(mime.into()))
    }

    /// States the length in bytes of what a link leads to.
    #[must_use]
    pub fn link_size(self, bytes: u64) -> Self {
        self.edit_link(|it| it.size = Some(bytes))
    }

    /// Adds an icon to a link.
    #[must_use]
    pub fn link_icon(self, icon: Icon<'_>) -> Self {
        self.edit_link(|it| it.icons.get_or_insert_default().push(icon.listed()))
    }

    /// Adds an entry to its `_meta`.
    #[must_use]
    pub fn meta(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.extras().1.get_or_insert_default().0.insert(key.into(), value.into());
        self
    }

    /// Its text, if it is text.
    pub fn as_text(&self) -> Option<&str> {
        self.0.as_text().map(|it| it.text.as_str())
    }

    fn edit_link(mut self, edit: impl FnOnce(&mut Resource)) -> Self {
        if let ContentBlock::ResourceLink(link) = &mut self.0 {
            edit(link);
        }
        self
    }

    fn extras(&mut self) -> (&mut Option<Annotations>, &mut Option<MetaObject>) {
        match &mut self.0 {
            ContentBlock::Text(it) => (&mut it.annotations, &mut it.meta),
            ContentBlock::Image(it) => (&mut it.annotations, &mut it.meta),
            ContentBlock::Audio(it) => (&mut it.annotations, &mut it.meta),
            ContentBlock::Resource(it) => (&mut it.annotations, &mut it.meta),
            ContentBlock::ResourceLink(it) => (&mut it.annotations, &mut it.meta),
            _ => unreachable!("no constructor makes another kind"),
        }
    }

    /// The nearest thing that `revision` can carry.
    pub(crate) fn on(self, revision: Revision) -> ContentBlock {
        match self.0 {
            ContentBlock::Audio(audio) if !revision.has_audio() => {
                let blob = ResourceContents::blob(audio.data, "attachment:audio");
                let mut embedded =
                    Self(ContentBlock::resource(blob.with_mime_type(audio.mime_type)));
                *embedded.extras().0 = audio.annotations;
                embedded.0
            }
            ContentBlock::ResourceLink(link) if !revision.has_links() => {
                let description = link.description.map_or_default(|it| format!(" ({it})"));
                let mut text =
                    TextContent::new(format!("{}: {}{description}", link.name, link.uri));
                text.annotations = link.annotations;
                ContentBlock::Text(text)
            }
            block => block,
        }
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self::text(text)
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
}

impl From<&String> for Content {
    fn from(text: &String) -> Self {
        Self::text(text)
    }
}

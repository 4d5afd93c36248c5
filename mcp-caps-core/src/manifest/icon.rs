use serde_json::json;

/// An image for a client to show. The option `icon` makes these, and a link takes them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Icon<'a> {
    source: &'a str,
    mime: Option<&'a str>,
    sizes: Option<&'a str>,
    theme: Option<&'static str>,
}

impl<'a> Icon<'a> {
    /// The image at this `https:` or `data:` URI.
    pub const fn new(source: &'a str) -> Self {
        Self { source, mime: None, sizes: None, theme: None }
    }

    /// States its media type.
    #[must_use]
    pub const fn mime(self, mime: &'a str) -> Self {
        Self { mime: Some(mime), ..self }
    }

    /// States the sizes that it suits, as `48x48 96x96`, or as `any` if it scales.
    #[must_use]
    pub const fn sizes(self, sizes: &'a str) -> Self {
        Self { sizes: Some(sizes), ..self }
    }

    /// Says that it is made for a light background.
    #[must_use]
    pub const fn for_light_theme(self) -> Self {
        Self { theme: Some("light"), ..self }
    }

    /// Says that it is made for a dark background.
    #[must_use]
    pub const fn for_dark_theme(self) -> Self {
        Self { theme: Some("dark"), ..self }
    }

    /// For those that the macros could not read, since their source is no literal.
    pub(crate) fn check_all(icons: &[Self]) -> Result<(), String> {
        let wrong = icons.iter().find(|it| url::Url::parse(it.source).is_err());
        wrong.map_or(Ok(()), |it| Err(format!("the icon `{}` is not a URI", it.source)))
    }

    pub(crate) fn listed(&self) -> rmcp::model::Icon {
        let mut icon = rmcp::model::Icon::new(self.source);
        icon.mime_type = self.mime.map(Into::into);
        icon.sizes = self.sizes.map(|it| it.split_whitespace().map(Into::into).collect());
        icon.theme = serde_json::from_value(json!(self.theme)).expect("those are the two themes");
        icon
    }
}

//! A handler, as read from its function and checked.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote_spanned};
use syn::{FnArg, LitStr, ReturnType, ext::IdentExt, parse_quote};

use crate::{
    attributes::{conditions, documentation},
    confirm,
    errors::{Errors, nearest},
    function::{Head, borrows, with_static_lifetimes},
    icon::icons,
    kind::Kind,
    options::{Options, take_computed},
    parameter::{Parameter, is_made_of},
    support::generated_at,
    template::{self, Piece},
};

pub struct Handler {
    pub kind: Kind,
    pub function: Ident,
    /// Spanned on the option or the function that gave it.
    pub name: LitStr,
    pub description: Option<TokenStream>,
    pub conditions: TokenStream,
    pub options: Options,
    pub icons: Vec<TokenStream>,
    /// A resource's URI, unless it has been reported as a mistake.
    pub pieces: Option<Vec<Piece>>,
    /// The pieces of a tool's `confirm`.
    pub question: Option<Vec<String>>,
    /// The parameter that a misspelt variable of the URI meant. One error stands for both.
    pub misspelt: Option<String>,
    pub parameters: Vec<Parameter>,
    /// Its return type, with `'static` for each lifetime.
    pub output: TokenStream,
    pub output_borrows: bool,
    pub is_async: bool,
    pub takes_self: bool,
    /// False after a mistake that would make a call to it a second error.
    pub is_callable: bool,
}

impl Handler {
    pub fn read(
        kind: Kind,
        mut options: TokenStream,
        head: &mut Head,
        errors: &mut Errors,
    ) -> Self {
        let computed = kind.address().and_then(|_| take_computed(&mut options));
        let options = Options::parse(options, &kind.options(), errors);
        let is_callable = head.is_callable(errors);
        let parameters: Vec<Parameter> = (head.signature.inputs.iter_mut())
            .filter_map(|input| match input {
                FnArg::Typed(parameter) => Some(Parameter::take(parameter, kind, errors)),
                FnArg::Receiver(_) => None,
            })
            .collect();
        let function = head.signature.ident.clone();
        let output = match &head.signature.output {
            ReturnType::Default => quote_spanned!(generated_at(function.span())=> ()),
            ReturnType::Type(_, output) => output.to_token_stream(),
        };
        let mut handler = Self {
            kind,
            name: options
                .text("name")
                .or(options
                    .leading
                    .clone()
                    .filter(|_| matches!(kind, Kind::Method | Kind::Notification)))
                .unwrap_or_else(|| LitStr::new(&function.unraw().to_string(), function.span())),
            description: documentation(&head.attributes),
            conditions: conditions(&head.attributes),
            pieces: None,
            icons: icons(&options, errors),
            question: options.text("confirm").map(|it| confirm::parse(&it, &parameters, errors)),
            misspelt: None,
            output_borrows: borrows(&output),
            output: with_static_lifetimes(output),
            is_async: head.signature.asyncness.is_some(),
            takes_self: head.signature.receiver().is_some(),
            is_callable: is_callable && parameters.iter().all(|it| it.ty.is_some()),
            function,
            options,
            parameters,
        };
        // First, so that an `allow` of the author's overrides it.
        head.attributes.insert(0, parse_quote!(#[deny(unused_must_use)]));
        if let Some(zero) = handler.options.value("timeout_secs").filter(|it| it.to_string() == "0")
        {
            errors.at(
                zero,
                "every call would time out: give it a second at least, or remove the option",
            );
        }
        handler.check_parameters(errors);
        match kind {
            _ if let Some((what, example)) = kind.address()
                && handler.options.leading.is_none() =>
            {
                let (attribute, function) = (kind.attribute(), &handler.function);
                let written = format!("`#[{attribute}(\"{example}\")]`");
                match computed {
                    Some(computed) => errors.at(computed, format!("a macro cannot read a constant: write the {what} itself here, as in {written}")),
                    None => errors.at(function, format!("this {attribute} needs a {what}, as in {written}")),
                }
            }
            Kind::Method | Kind::Notification => handler.check_method(errors),
            Kind::Tool => handler.check_tool(errors),
            Kind::Resource => handler.check_resource(errors),
            Kind::Prompt | Kind::Background => handler.options.reject_leading(errors),
        }
        handler
    }

    /// What clients call it by. No two handlers of one kind may share it.
    pub fn address(&self) -> &LitStr {
        self.options.leading.as_ref().filter(|_| self.kind == Kind::Resource).unwrap_or(&self.name)
    }

    fn check_parameters(&self, errors: &mut Errors) {
        for (index, parameter) in self.parameters.iter().enumerate() {
            let earlier = &self.parameters[..index];
            if let Some(name) = &parameter.name
                && let Some(twin) = earlier.iter().find(|it| it.name == parameter.name)
            {
                let at = parameter
                    .options
                    .text("name")
                    .unwrap_or_else(|| LitStr::new(name, parameter.pattern_span));
                let message = format!(
                    "two arguments are named `{name}`: give one another `#[arg(name = \"..\")]`"
                );
                errors.at_if(
                    &[&self.conditions, &parameter.conditions, &twin.conditions],
                    at,
                    message,
                );
            }
            if let Some(header) = parameter.options.text("header")
                && let Some(twin) = earlier.iter().find(|it| {
                    it.options
                        .text("header")
                        .is_some_and(|it| it.value().eq_ignore_ascii_case(&header.value()))
                })
            {
                let message =
                    "two arguments have this header, whose case does not count: rename one";
                errors.at_if(
                    &[&self.conditions, &parameter.conditions, &twin.conditions],
                    header,
                    message,
                );
            }
            for alias in parameter.options.texts("alias") {
                let has_it = |it: &Parameter| {
                    it.options.texts("alias").iter().any(|it| it.value() == alias.value())
                };
                if self.parameters.iter().any(|it| it.name == Some(alias.value()))
                    || earlier.iter().any(has_it)
                {
                    errors.at(alias, "an argument has this name already: remove the alias");
                }
            }
            if parameter.options.is_on("flatten")
                && earlier.iter().any(|it| it.options.is_on("flatten"))
            {
                let message = "only one parameter can be flattened: join the structs with `#[serde(flatten)]`";
                errors.at(parameter.options.key("flatten"), message);
            }
        }
    }

    fn check_tool(&self, errors: &mut Errors) {
        let options = &self.options;
        options.reject_leading(errors);
        let name = self.name.value();
        if !is_made_of(&name, "_-.") || name.len() > 128 {
            errors.at(&self.name, "a tool's name has 1 to 128 ASCII letters, digits, `_`, `-` or `.`: set such a `name = \"..\"`");
        }
        if options.is_on("read_only") && options.is_on("destructive") {
            errors.at(
                options.key("destructive"),
                "a `read_only` tool cannot be `destructive`: remove one",
            );
        }
        if options.is_on("replay") && !options.is_on("read_only") && !options.is_on("idempotent") {
            let message = "`replay` runs the body more than once: mark the tool `read_only` or `idempotent`, or remove `replay`";
            errors.at(options.key("replay"), message);
        }
        if let Some(schema) = options.key("schema").filter(|_| options.key("list").is_some()) {
            errors.at(schema, "each `ToolSpec` of the `list` has its own schema: remove this one");
        }
        if let Some(app) = options.text("app").filter(|it| !it.value().starts_with("ui://")) {
            errors.at(app, "an app's URI begins with `ui://`");
        }
    }

    fn check_method(&self, errors: &mut Errors) {
        const OF_THE_PROTOCOL: [&str; 16] = [
            "cancelled",
            "completion",
            "elicitation",
            "initialized",
            "logging",
            "message",
            "progress",
            "prompts",
            "resources",
            "roots",
            "sampling",
            "server",
            "skills",
            "subscriptions",
            "tasks",
            "tools",
        ];
        let name = self.name.value();
        let prefix = name.trim_start_matches("notifications/").split_once('/').map(|it| it.0);
        if !is_made_of(&name, "_-./")
            || prefix.is_none_or(|it| {
                it.is_empty() || OF_THE_PROTOCOL.contains(&it) || it.starts_with("rpc.")
            })
        {
            errors.at(&self.name, "begin its name with a prefix of your own, which the protocol will never use, as in \"com.example/search\"");
        }
    }

    /// Whether its row has a check that only the evaluation of constants can make. That is a guess
    /// from its spelling: any other row is evaluated when the server is built, not when it is checked.
    pub fn is_checked_late(&self) -> bool {
        let mut types = self
            .parameters
            .iter()
            .filter(|it| it.plainly_owned.is_none())
            .filter_map(|it| it.ty.as_ref());
        self.is_callable
            && (self.kind == Kind::Notification
                || types.any(|it| it.to_string().contains("Extension")))
    }

    fn check_resource(&mut self, errors: &mut Errors) {
        if let Some(audience) = self
            .options
            .text("audience")
            .filter(|it| !["user", "assistant"].contains(&&*it.value()))
        {
            errors.at(audience, "the audience is \"user\" or \"assistant\"");
        }
        let uri = &self.address().clone();
        let pieces = match template::parse(&uri.value()) {
            Ok(pieces) => pieces,
            Err(message) => return errors.at(uri, message),
        };
        let variables: Vec<&str> = pieces.iter().filter_map(Piece::variable).collect();
        let names: Vec<&str> = self.parameters.iter().filter_map(|it| it.name.as_deref()).collect();
        for variable in variables.iter().filter(|it| !names.contains(it)) {
            let unused = self.parameters.iter().filter(|it| it.looks_like_argument());
            let unused: Vec<&str> = unused
                .filter_map(|it| it.name.as_deref())
                .filter(|it| !variables.contains(it))
                .collect();
            self.misspelt = nearest(variable, unused.iter().copied())
                .or(unused.first().copied())
                .map(Into::into);
            errors.at(
                uri,
                match &self.misspelt {
                    Some(name) => {
                        format!("`{{{variable}}}` has no parameter: did you mean `{{{name}}}`?")
                    }
                    None => format!(
                        "`{{{variable}}}` has no parameter: add `{variable}: String` to `{}`",
                        self.function
                    ),
                },
            );
        }
        if let Some(list) = self.options.key("list").filter(|_| variables.is_empty()) {
            errors.at(list, "a fixed resource is always listed: remove `list`");
        }
        if let Some(size) = self.options.key("size").filter(|_| !variables.is_empty()) {
            errors.at(size, "a template has no one size: give each its own, with `Instance::size` in a `list` function");
        }
        self.pieces = Some(pieces);
    }
}

//! The macros of mcp-caps: they parse, validate and emit. Depend on `mcp-caps` instead.

mod attributes;
mod choice;
mod confirm;
mod errors;
mod form;
mod free;
mod function;
mod generics;
mod handler;
mod icon;
mod items;
mod kind;
mod options;
mod parameter;
mod pattern;
mod row;
mod scope;
mod server;
mod shared;
#[cfg(feature = "skills")]
mod skills;
mod support;
mod template;

use proc_macro::TokenStream;

use kind::Kind;

/// Makes a type a server, from the handlers in this `impl` block. The block's doc comment becomes
/// the server's instructions, and `MANIFEST` becomes a constant of the type.
///
/// | Option | Meaning |
/// |---|---|
/// | `name = ".."`, `version = ".."` | Default to those of the Cargo package. |
/// | `title`, `description`, `website` | For display, each as `= ".."`. |
/// | `icon = "URL"` | It can repeat, and can be `icon("URL", mime = "..", sizes = "48x48", theme = "dark")`. |
/// | `skills = "folder"`, `skills_scope = Read` | Embeds and serves the skills there, perhaps only to callers with a scope. |
/// | `include(a, b::C)` | Free handler functions, and parts. |
/// | `part = Name` | Makes this block a part, for the main block to include. |
/// | `mount(field: Type)` | Serves another server's handlers as `field_..`. `as "x"` sets the prefix. |
/// | `expose(ErrorType)` | Lets clients see the text of these errors. |
/// | `advertise(Settings)` | Advertises extensions of your own. |
/// | `scopes(Admin)` | Declares scopes that no handler takes, so that what they imply is known. |
/// | `initial_scopes(Read)` | What a client is told to ask for at first. |
/// | `rmcp_tools = router()` | Mounts an rmcp `ToolRouter<Self>`, unchecked. |
/// | `crate = path` | Where mcp-caps is, if it is reached through a re-export. |
#[proc_macro_attribute]
pub fn server(options: TokenStream, item: TokenStream) -> TokenStream {
    server::expand(options.into(), item.into()).into()
}

/// Makes a function a tool. Its doc comment describes it, and each parameter's describes that
/// argument.
///
/// | Option | Meaning |
/// |---|---|
/// | `name = ".."`, `title = ".."`, `icon = "URL"`, `meta = json!(..)` | How it is listed. |
/// | `read_only`, `destructive`, `idempotent`, `open_world` | Hints. Each also takes `= false`. |
/// | `replay` | On 2026-07-28, run again in each round and keep nothing. |
/// | `disabled` | Not served until `ToolsChanged::enable`. |
/// | `schema = json!(..)` | A hand-written input schema. |
/// | `app = "ui://.."` | The resource that shows its result. |
/// | `manual_task` | Becomes a task only at `Tasks::start`. |
/// | `confirm = "Drop {table}?"` | Runs only if the person says yes. |
/// | `timeout_secs = 30` | Fails once it has worked for that long. |
/// | `list = Self::function` | Serves the `ToolSpec`s that the function gives, and is no tool itself. |
///
/// An argument takes `#[arg(..)]` with `name`, `title`, `alias`, `default`, `min`, `max`, `min_length`,
/// `max_length`, `pattern`, `header` and `flatten`.
#[proc_macro_attribute]
pub fn tool(options: TokenStream, item: TokenStream) -> TokenStream {
    free::expand(Kind::Tool, options.into(), item.into()).into()
}

/// Makes a function a resource, or a template of them: `#[resource("note://{name}")]`. Each
/// variable of the URI is a parameter.
///
/// | Option | Meaning |
/// |---|---|
/// | `name`, `title`, `icon`, `meta`, `replay`, `disabled`, `timeout_secs` | As for [`macro@tool`]. |
/// | `mime = ".."` | The media type. |
/// | `list = Self::function` | Lists a template's instances. |
/// | `subscribe = Self::function` | Says who may subscribe, in place of a read. It takes the same parameters. |
/// | `any_path` | Accepts variables that are absolute paths or hold `..`. |
/// | `cache_secs = 60`, `cache_public` | Cache hints. The default is 0 and private. |
/// | `audience = "user"`, `priority = 0.5`, `modified = "2026-07-28T09:00:00Z"` | Annotations. |
/// | `size = 1024` | Its length in bytes. |
///
/// A variable also takes `#[arg(complete = Self::function)]`.
#[proc_macro_attribute]
pub fn resource(options: TokenStream, item: TokenStream) -> TokenStream {
    free::expand(Kind::Resource, options.into(), item.into()).into()
}

/// Makes a function a prompt. It takes `name`, `title`, `icon`, `meta`, `replay`, `disabled`
/// and `timeout_secs`, as [`macro@tool`] does, and an argument also takes `#[arg(complete = Self::function)]`.
#[proc_macro_attribute]
pub fn prompt(options: TokenStream, item: TokenStream) -> TokenStream {
    free::expand(Kind::Prompt, options.into(), item.into()).into()
}

/// Makes a function a method of your own extension: `#[method("com.example/search")]`. Its arguments
/// are the request's params. It takes `replay` and `timeout_secs`, as [`macro@tool`] does.
#[proc_macro_attribute]
pub fn method(options: TokenStream, item: TokenStream) -> TokenStream {
    free::expand(Kind::Method, options.into(), item.into()).into()
}

/// Runs a function for each notification of this name from a client: `#[notification("com.example/seen")]`.
/// It takes `timeout_secs`.
#[proc_macro_attribute]
pub fn notification(options: TokenStream, item: TokenStream) -> TokenStream {
    free::expand(Kind::Notification, options.into(), item.into()).into()
}

/// Runs a function from when the server starts until it stops. It can take the handles that
/// announce changes, which then show in the manifest.
#[proc_macro_attribute]
pub fn background(options: TokenStream, item: TokenStream) -> TokenStream {
    free::expand(Kind::Background, options.into(), item.into()).into()
}

/// Makes a unit struct a scope, which a handler takes as `&Allowed<Self>`:
/// `#[scope("notes:write", implies(Read))]`. A caller who has it also has those that it implies.
#[proc_macro_attribute]
pub fn scope(options: TokenStream, item: TokenStream) -> TokenStream {
    scope::expand(options.into(), item.into()).into()
}

/// Makes a struct a form. A field's doc comment describes it, and `#[form(..)]` takes:
///
/// | Option | Meaning |
/// |---|---|
/// | `name = ".."`, `title = ".."` | Its key on the wire, and its label. |
/// | `default = value` | Filled in beforehand, and used if it is left out. |
/// | `min`, `max` | Bounds of a number. |
/// | `min_length`, `max_length` | Bounds of text, or of a multiple choice. |
/// | `format = ".."` | `email`, `uri`, `date` or `date-time`. |
/// | `enum_names` | Sends a choice's titles in the older `enumNames` form on every revision. |
#[proc_macro_derive(Form, attributes(form))]
pub fn derive_form(item: TokenStream) -> TokenStream {
    form::expand(&syn::parse_macro_input!(item)).into()
}

/// Makes an enum a choice in a form. A variant's doc comment, or `#[choice(title = "..")]`, is its
/// title. Its name, or `#[choice(name = "..")]`, is its value on the wire.
#[proc_macro_derive(Choice, attributes(choice))]
pub fn derive_choice(item: TokenStream) -> TokenStream {
    choice::expand(&syn::parse_macro_input!(item)).into()
}

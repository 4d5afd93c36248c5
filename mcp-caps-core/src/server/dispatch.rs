//! The one way in: each decoded message, and the table of methods.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use super::{
    Connection,
    batch::{Batch, no_batches},
    complete, handlers, identify,
    in_flight::Ticket,
    lifecycle, listen, lists, own_methods,
    request::{Request, Served},
    tasks,
};
use crate::{
    handler::Sender,
    manifest::Kind,
    scheduler,
    schema::{Compact, excerpt},
    vocabulary::Revision,
    wire::{
        self, ErrorCode, ErrorData, Frame, Id, JsonObject, Message, Outgoing, Outlet, Params, meta,
    },
};

type Method = fn(Request<'_>) -> Result<Served, ErrorData>;

#[derive(Clone, Copy, PartialEq)]
enum Era {
    Both,
    Handshake,
    Stateless,
}

fn method_named(name: &str) -> Option<(Era, Method)> {
    Some(match name {
        "tools/call" => (Era::Both, handlers::call_tool),
        "prompts/get" => (Era::Both, handlers::get_prompt),
        "resources/read" => (Era::Both, handlers::read_resource),
        "tools/list" => (Era::Both, lists::tools),
        "prompts/list" => (Era::Both, lists::prompts),
        "resources/list" => (Era::Both, lists::resources),
        "resources/templates/list" => (Era::Both, lists::templates),
        "completion/complete" => (Era::Both, complete::complete),
        "server/discover" => (Era::Both, lifecycle::discover),
        "initialize" => (Era::Handshake, lifecycle::initialize),
        "ping" => (Era::Handshake, lifecycle::ping),
        "logging/setLevel" => (Era::Handshake, lifecycle::set_log_level),
        "resources/subscribe" => (Era::Handshake, listen::subscribe),
        "resources/unsubscribe" => (Era::Handshake, listen::unsubscribe),
        "subscriptions/listen" => (Era::Stateless, listen::listen),
        "tasks/get" => (Era::Stateless, tasks::get),
        "tasks/update" => (Era::Stateless, tasks::update),
        "tasks/cancel" => (Era::Stateless, tasks::cancel),
        #[cfg(feature = "skills")]
        "skills/list" => (Era::Both, super::skills::list),
        #[cfg(feature = "skills")]
        "skills/get" => (Era::Both, super::skills::get),
        #[cfg(feature = "skills")]
        "resources/directory/read" => (Era::Both, super::skills::read_directory),
        _ => return None,
    })
}

fn serve_method(name: &str, request: Request<'_>) -> Result<Served, ErrorData> {
    let revision = request.origin.revision();
    let era = if revision.has_handshake() { Era::Handshake } else { Era::Stateless };
    let problem = match method_named(name) {
        Some((its_era, method)) if its_era == Era::Both || its_era == era => {
            return method(request);
        }
        Some(_) => format!("revision {revision} has no method `{name}`"),
        None if let Some(entry) = request.engine.catalog.named(Kind::Method, name) => {
            return own_methods::serve(entry, request);
        }
        None => format!("unknown method `{}`", excerpt(name)),
    };
    Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, problem, None))
}

impl Connection {
    /// Acts on a frame before it returns, so that messages take effect in their order. If any of
    /// them awaits a reply, `outlet` is finished once, now or later.
    pub(crate) fn receive(&self, frame: Frame<'_>, sender: Sender, outlet: &Arc<dyn Outlet>) {
        let messages = match frame {
            Frame::One(message) => return self.take(message, sender, outlet),
            Frame::Batch(messages) => messages,
        };
        let is_refused = !self.revision().is_some_and(Revision::has_batches);
        let requests = messages.iter().filter(|it| it.awaits_reply()).count();
        let batch: Arc<dyn Outlet> = Arc::new(Batch::new(
            outlet.clone(),
            requests,
            is_refused,
            self.engine.held.nothing(&sender.owner),
        ));
        for mut message in messages {
            if is_refused {
                message = message.refused(no_batches());
            }
            self.take(message, sender.clone(), &batch);
        }
    }

    fn take(&self, message: Message<'_>, sender: Sender, outlet: &Arc<dyn Outlet>) {
        let in_flight = &self.engine.in_flight;
        match message {
            Message::Request(wire::Request { id, method, params }) => {
                match in_flight.begin(self.id, id, outlet.clone()) {
                    Ok(ticket) => self.serve(ticket, &method, params, sender),
                    Err(id) => {
                        let problem = "a request with this id is still in flight";
                        let error = ErrorData::invalid_request(problem, None);
                        outlet.finish(Some(Outgoing::Reply(&id, Err(error))));
                    }
                }
            }
            Message::Notification(method, params) => self.note(&method, params, sender),
            Message::Answer(id, answer) => {
                in_flight.answer(self.id, &id, sender.caller.as_ref(), || {
                    let unreadable =
                        |it: serde_json::Error| ErrorData::parse_error(it.to_string(), None);
                    serde_json::from_str(answer?.get())
                        .map(|Compact(json)| json)
                        .map_err(unreadable)
                })
            }
            Message::Invalid(id, error) => {
                outlet.finish(Some(Outgoing::Refusal(id.as_ref(), &error)));
            }
            Message::Unanswerable(error) => {
                tracing::debug!(reason = %error.message, "skipped a message");
            }
        }
    }

    fn serve(&self, ticket: Ticket, method: &str, params: Params<'_>, sender: Sender) {
        let opening = match method {
            _ if self.handshake.get().is_some() => Ok(()),
            // A client may ping before it has said who it is.
            "ping" if !params.meta.has(meta::VERSION) => {
                return ticket.reply(Ok(JsonObject::default()));
            }
            _ if lifecycle::is_handshake(method, &params) => lifecycle::shake_hands(self, &params),
            _ => Ok(()),
        };
        let mut origin =
            match opening.and_then(|()| identify::origin(self.handshake_client(), &params.meta)) {
                Ok(origin) => origin,
                Err(error) => return ticket.refuse(&error),
            };
        origin.sender = sender;
        let request =
            Request { engine: &self.engine, connection: self, ticket: &ticket, origin, params };
        // Reading arguments runs the author's `Deserialize`. After a panic, the ticket replies.
        let serving = || serve_method(method, request);
        match catch_unwind(AssertUnwindSafe(serving)) {
            Ok(Ok(Served::Now(result))) => ticket.reply(Ok(result)),
            Ok(Ok(Served::Later(work))) => drop(crate::spawn(ticket.reply_with(work))),
            Ok(Ok(Served::ByHandler(blocking, work))) => {
                scheduler::start(blocking, ticket.reply_with(work));
            }
            Ok(Err(error)) => ticket.reply(Err(error)),
            Err(_) => tracing::error!(method, "reading a request panicked"),
        }
    }

    fn note(&self, method: &str, params: Params<'_>, sender: Sender) {
        match method {
            "notifications/initialized" => self.forward_changes(),
            "notifications/cancelled" => {
                if let Some(id) = params.members.raw("requestId").ok().flatten().and_then(Id::read)
                {
                    self.cancel_call(id);
                }
            }
            "notifications/roots/list_changed" => {
                self.handshake_client().inspect(|client| client.forget_roots());
            }
            _ if let Some(entry) = self.engine.catalog.named(Kind::Notification, method) => {
                self.take_notification(entry, params, sender)
            }
            _ => {}
        }
    }
}

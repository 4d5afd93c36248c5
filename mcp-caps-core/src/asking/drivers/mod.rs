//! The drivers, which carry a handler's questions and notices to the client in each era.

mod binding;
mod exchange;
pub(crate) mod live;
mod replay;
mod run;
mod suspend;
mod waiting;

pub(crate) use binding::Binding;
pub(crate) use exchange::{
    Exchange, InputRequired, Outbound, Round, client_gone, input_requests, timed_out,
};
pub(crate) use replay::Replayer;
pub(crate) use run::Run;
pub(crate) use suspend::Suspended;
pub(crate) use waiting::WaitingRoom;

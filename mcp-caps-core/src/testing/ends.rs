//! The server's ends of a wire, and its thread.

use futures::future::LocalBoxFuture;
use tokio::runtime::{Builder, Handle};

use crate::scheduler::STACK_BYTES;

/// The bytes that the test sends.
pub(super) type Input = tokio::sync::mpsc::UnboundedReceiver<Vec<u8>>;
/// Each message of the server's, or why it could not start.
pub(super) type Output = std::sync::mpsc::Sender<Result<String, String>>;

/// Runs `serve` in a new runtime, which ends with it.
pub(super) fn on_own_thread(
    serve: Box<dyn FnOnce() -> LocalBoxFuture<'static, ()> + Send>,
) -> Handle {
    let runtime = Builder::new_current_thread().enable_all().build().expect("a runtime");
    let handle = runtime.handle().clone();
    let run = move || {
        runtime.block_on(serve());
        runtime.shutdown_background();
    };
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(run).expect("a thread");
    handle
}

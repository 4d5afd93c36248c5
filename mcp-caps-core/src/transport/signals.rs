use std::io;

use tokio_util::sync::CancellationToken;

/// Cancels `closing` on SIGINT or SIGTERM. A second signal ends the process at once.
pub(super) fn close_on_signal(closing: CancellationToken) -> io::Result<()> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate) =
        (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_break()?);

    crate::spawn(async move {
        for _ in 0..2 {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
            closing.cancel();
        }
        std::process::exit(130);
    });
    Ok(())
}

//! What an HTTP connection is doing, as far as its deadlines depend on that.

use std::{
    io::{self, IoSlice},
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU8, AtomicU32, Ordering::Relaxed},
    },
    task::{Context, Poll, ready},
    time::Duration,
};

use http_body::{Body, Frame, SizeHint};
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
    sync::Notify,
};

use crate::Limits;

/// A connection goes through these in turn, for each request.
#[derive(Clone, Copy)]
pub(super) enum Phase {
    ReadingHead,
    ReadingBody,
    Serving,
    Idle,
}

/// The request path only sets flags. The clock is read by a watch that looks at them now and then.
#[derive(Default)]
pub(super) struct Activity {
    phase: AtomicU8,
    has_moved: AtomicBool,
    has_had_request: AtomicBool,
    is_write_pending: AtomicBool,
    /// For how many looks no byte has moved.
    quiet: AtomicU32,
    pub(super) eviction: Notify,
}

impl Activity {
    fn is(&self, phase: Phase) -> bool {
        self.phase.load(Relaxed) == phase as u8
    }

    fn enter(&self, phase: Phase) {
        self.phase.store(phase as u8, Relaxed);
    }

    pub(super) fn begin_request(&self) {
        self.enter(Phase::ReadingBody);
        self.has_had_request.store(true, Relaxed);
    }

    pub(super) fn is_owed_a_reply(&self) -> bool {
        self.is(Phase::Serving) || self.is_write_pending.load(Relaxed)
    }

    /// How little would be lost if it were closed: least for a request that has stalled, and most
    /// for one that has just begun.
    pub(super) fn expendability(&self) -> Option<(u8, u32)> {
        let quiet = self.quiet.load(Relaxed);
        let rank = if self.is(Phase::Idle) { 1 } else { 2 * u8::from(quiet > 0) };
        (!self.is_owed_a_reply()).then_some((rank, quiet))
    }

    /// Completes, with the reason, when the connection has overstayed a deadline.
    pub(super) async fn expiry(&self, limits: &Limits) -> &'static str {
        const LOOKS: u32 = 10;
        let idle = limits.connection_idle;
        let pause = (limits.read_deadline.min(idle) / LOOKS).max(Duration::from_millis(1));
        let (mut in_head, mut quiet) = (0u32, 0u32);
        loop {
            tokio::time::sleep(pause).await;
            let is_same_head = !self.has_had_request.swap(false, Relaxed);
            in_head = if self.is(Phase::ReadingHead) && is_same_head { in_head + 1 } else { 0 };
            quiet = if self.has_moved.swap(false, Relaxed) { 0 } else { quiet.saturating_add(1) };
            self.quiet.store(quiet, Relaxed);
            if pause.saturating_mul(in_head) > limits.read_deadline {
                return "its headers took too long";
            }
            // A call may be silent for as long as it likes. Only its client can stall.
            let is_working = self.is(Phase::Serving) && !self.is_write_pending.load(Relaxed);
            if pause.saturating_mul(quiet) >= idle && !is_working {
                return "it was idle, or its client had stopped reading";
            }
        }
    }
}

/// A socket that notes when bytes move.
pub(super) struct WatchedSocket(pub(super) TcpStream, pub(super) Arc<Activity>);

impl AsyncRead for WatchedSocket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read = ready!(Pin::new(&mut self.0).poll_read(cx, buffer));
        self.1.has_moved.store(true, Relaxed);
        if self.1.is(Phase::Idle) {
            self.1.enter(Phase::ReadingHead);
        }
        Poll::Ready(read)
    }
}

impl AsyncWrite for WatchedSocket {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.0).poll_write_vectored(cx, slices);
        self.1.is_write_pending.store(written.is_pending(), Relaxed);
        let written = ready!(written);
        self.1.has_moved.store(true, Relaxed);
        Poll::Ready(written)
    }

    fn is_write_vectored(&self) -> bool {
        self.0.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(cx)
    }
}

/// A body whose end takes its connection on to the phase `then`.
pub(super) struct WatchedBody<B> {
    pub(super) body: B,
    pub(super) activity: Arc<Activity>,
    pub(super) then: Phase,
}

impl<B: Body + Unpin> Body for WatchedBody<B> {
    type Data = B::Data;
    type Error = B::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<B::Data>, B::Error>>> {
        Pin::new(&mut self.body).poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl<B> Drop for WatchedBody<B> {
    fn drop(&mut self) {
        self.activity.enter(self.then);
    }
}

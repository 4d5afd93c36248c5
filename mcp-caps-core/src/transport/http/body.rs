//! Reading a request's body, within the limits.

use std::{sync::Arc, time::Duration};

use axum_core::body::Body;
use bytes::Bytes;
use futures::{
    FutureExt, StreamExt,
    stream::{self, BoxStream},
};
use http::StatusCode;
use http_body::Body as _;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::response::Rejection;
use crate::{
    Limits,
    quota::{Owner, Quota},
    wire::Scan,
};

/// This much of a body is outside the budget, so that large uploads cannot keep small calls out.
const FREE_BYTES: usize = 64 * 1024;
/// Each byte puts a body's deadline off by this much. A slower upload counts as stalled.
const TIME_PER_BYTE: Duration = Duration::from_millis(1);

type Chunks = BoxStream<'static, Result<Bytes, axum_core::Error>>;

pub(super) enum Received {
    Whole(Bytes),
    TooLarge(Scan),
}

pub(super) async fn read(
    body: Body,
    limits: &Limits,
    budget: (&Arc<Quota>, &Owner),
) -> Result<Received, Rejection> {
    let stated = body.size_hint().exact().map(|it| usize::try_from(it).unwrap_or(usize::MAX));
    let mut chunks = body.into_data_stream();
    // Most bodies come whole with their headers, and need neither a deadline nor a copy.
    match chunks.next().now_or_never() {
        Some(Some(Ok(all))) if stated == Some(all.len()) && all.len() <= limits.message_bytes => {
            Ok(Received::Whole(all))
        }
        Some(None) => Ok(Received::Whole(Bytes::new())),
        first => {
            let chunks = stream::iter(first.flatten()).chain(chunks).boxed();
            Box::pin(gather(chunks, stated, limits, budget)).await
        }
    }
}

async fn gather(
    mut chunks: Chunks,
    stated: Option<usize>,
    limits: &Limits,
    (budget, owner): (&Arc<Quota>, &Owner),
) -> Result<Received, Rejection> {
    let (mut bytes, mut share, mut deadline) = (Vec::new(), budget.nothing(owner), None::<Instant>);
    let mut is_too_large = stated.is_some_and(|it| it > limits.message_bytes);
    while !is_too_large {
        let latest = sleep(limits.read_deadline).deadline();
        let due = deadline.map_or(latest, |it| it.min(latest));
        let chunk = match timeout_at(due, chunks.next()).await {
            Ok(Some(Ok(chunk))) => chunk,
            Ok(None) => return Ok(Received::Whole(bytes.into())),
            Ok(Some(Err(_))) => {
                return Err(Rejection::new(StatusCode::BAD_REQUEST, "the body was cut off"));
            }
            Err(_) => {
                let problem = format!("the body stalled for {:?}", limits.read_deadline);
                return Err(Rejection::new(StatusCode::REQUEST_TIMEOUT, problem));
            }
        };
        deadline = due.checked_add(TIME_PER_BYTE * u32::try_from(chunk.len()).unwrap_or(u32::MAX));
        let total = bytes.len() + chunk.len();
        is_too_large = total > limits.message_bytes;
        let counted = total.saturating_sub(FREE_BYTES).min(chunk.len());
        if !is_too_large
            && counted > 0
            && let Err(error) = share.grow(counted)
        {
            drop((bytes, share));
            discard(chunks, limits, |_| {}).await;
            return Err(Rejection(StatusCode::SERVICE_UNAVAILABLE, error));
        }
        bytes.reserve(stated.unwrap_or(0).min(2 * FREE_BYTES).saturating_sub(bytes.len()));
        bytes.extend_from_slice(&chunk);
    }
    let mut scan = Scan::default();
    scan.feed(&bytes);
    drop((bytes, share));
    discard(chunks, limits, |chunk| scan.feed(chunk)).await;
    Ok(Received::TooLarge(scan))
}

/// Reads on for a while, since most clients look for a reply only once they have sent everything.
async fn discard(mut chunks: Chunks, limits: &Limits, mut look: impl FnMut(&[u8])) {
    let reading = async {
        while let Ok(Some(Ok(chunk))) = timeout(Duration::from_secs(1), chunks.next()).await {
            look(&chunk);
        }
    };
    drop(timeout(limits.read_deadline, reading).await);
}

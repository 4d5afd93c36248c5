//! A wire to the stdio transport.

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, duplex};

use super::ends::{Input, Output};

/// Gives `serve` the wire's ends as byte streams.
pub(super) async fn bridge<F: Future>(
    mut input: Input,
    output: &Output,
    serve: impl FnOnce(DuplexStream, DuplexStream) -> F,
) -> F::Output {
    let ((mut writer, server_input), (server_output, reader)) = (duplex(1 << 16), duplex(1 << 16));
    crate::spawn(async move {
        while let Some(bytes) = input.recv().await
            && writer.write_all(&bytes).await.is_ok()
        {}
    });
    let reading = async {
        let mut lines = BufReader::new(reader).lines();
        while let Ok(Some(line)) = lines.next_line().await {
            drop(output.send(Ok(line)));
        }
    };
    tokio::join!(serve(server_input, server_output), reading).0
}

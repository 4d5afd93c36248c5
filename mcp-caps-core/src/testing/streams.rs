//! A wire to the stdio transport.

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, duplex};

use super::ends::{Input, Output};
use crate::server::{ServeError, Server};

pub(super) async fn serve(
    server: Server,
    mut input: Input,
    output: &Output,
) -> Result<(), ServeError> {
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
    tokio::join!(server.serve_streams(server_input, server_output), reading).0
}

//! The server's ends of a wire.

/// The bytes that the test sends.
pub(super) type Input = tokio::sync::mpsc::UnboundedReceiver<Vec<u8>>;
/// Each message of the server's, or why it could not start.
pub(super) type Output = std::sync::mpsc::Sender<Result<String, String>>;

use rmcp::ServiceError;

/// What a request to the server gives.
pub type Result<T> = std::result::Result<T, ClientError>;

/// Why a request to the server failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// The server does not offer this. Nothing was sent.
    #[error("the server has not negotiated {0}")]
    NotNegotiated(&'static str),
    /// The arguments were not a JSON object. Nothing was sent.
    #[error("arguments must be a JSON object")]
    Arguments,
    /// The file of a skill at this URI is not what its entry promised.
    #[error("{0} cannot be trusted: {1}")]
    Unverified(String, &'static str),
    /// No connection was made.
    #[error("cannot connect: {0}")]
    Connect(Box<dyn std::error::Error + Send + Sync>),
    /// The server sent an error, or the connection failed.
    #[error(transparent)]
    Request(#[from] ServiceError),
}

use serde_json::Value;

use crate::schema::members;

/// The server's reply to a request.
#[derive(Debug, Clone, PartialEq)]
pub struct Response(pub(super) Value);

impl Response {
    /// The result as JSON, or null after a JSON-RPC error.
    pub fn result(&self) -> &Value {
        &self.0["result"]
    }

    /// The JSON-RPC error, or null.
    pub fn error(&self) -> &Value {
        &self.0["error"]
    }

    /// The code of the JSON-RPC error, if there is one.
    pub fn error_code(&self) -> Option<i64> {
        self.error()["code"].as_i64()
    }

    /// The text of a failure: a JSON-RPC error's message, or that of a result with `isError`.
    pub fn failure(&self) -> Option<String> {
        let message = self.error()["message"].as_str().map(Into::into);
        message.or_else(|| (self.result()["isError"] == true).then(|| self.all_text()))
    }

    /// Whether the request succeeded and is complete.
    pub fn is_ok(&self) -> bool {
        self.failure().is_none()
            && self.result()["resultType"].as_str().is_none_or(|it| it == "complete")
    }

    /// The text of a tool's content, a prompt's messages or a resource's contents, a line each.
    ///
    /// # Panics
    ///
    /// If the request did not succeed.
    #[track_caller]
    pub fn text(&self) -> String {
        assert!(self.is_ok(), "the request did not succeed: {}", self.0);
        self.all_text()
    }

    pub(crate) fn parts(&self) -> impl Iterator<Item = &Value> {
        let list = |key| members(&self.result()[key]).iter();
        list("content").chain(list("contents")).chain(list("messages").map(|it| &it["content"]))
    }

    fn all_text(&self) -> String {
        self.parts().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
    }
}

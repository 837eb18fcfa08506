//! Requests to a node's REST port, and what comes back.

/// Names one request until its reply has been collected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RequestId(pub(crate) u64);

/// The user and password of HTTP Basic authentication.
#[derive(Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Credentials {
    pub user: String,
    pub password: String,
}

impl std::fmt::Debug for Credentials {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Credentials").field("user", &self.user).finish_non_exhaustive()
    }
}

/// One HTTP request.
#[derive(Clone)]
pub struct Request {
    /// In upper case, such as `GET`.
    pub method: String,
    /// The path and query as sent, such as `/pools/default?waitChange=1000`.
    pub target: String,
    pub auth: Option<Credentials>,
    /// Form-encoded, or empty.
    pub body: Vec<u8>,
}

/// One HTTP response.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Response {
    pub status: u16,
    /// `None` when the server sends no such header.
    pub content_type: Option<&'static str>,
    pub body: String,
}

/// How a request ends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    Response(Response),
    /// The connection was refused, or closed without a response.
    Dropped,
}

impl Response {
    pub(crate) fn empty(status: u16) -> Self {
        Self { status, content_type: None, body: String::new() }
    }

    pub(crate) fn text(status: u16, body: impl Into<String>) -> Self {
        Self { status, content_type: Some("text/plain"), body: body.into() }
    }

    pub(crate) fn json(status: u16, body: serde_json::Value) -> Self {
        Self { status, content_type: Some("application/json"), body: body.to_string() }
    }

    /// The error shape `["message"]`.
    pub(crate) fn listed(status: u16, message: impl Into<String>) -> Self {
        Self::json(status, serde_json::json!([message.into()]))
    }

    /// The error shape `{"errors":{"field":"message"}}`.
    pub(crate) fn invalid(field: &str, message: impl Into<String>) -> Self {
        Self::json(400, serde_json::json!({ "errors": { field: message.into() } }))
    }

    /// What the server says when a handler crashes.
    pub(crate) fn crashed() -> Self {
        Self::listed(500, "Unexpected server error, request logged.")
    }

    /// What the server says when an internal call times out.
    pub(crate) fn unavailable() -> Self {
        Self::text(503, "Service is temporarily unavailable")
    }
}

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

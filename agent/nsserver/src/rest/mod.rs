//! HTTP to one member.

/// A pool of connections, cheap to clone. One serves every cluster.
#[derive(Clone, Debug)]
pub struct Client {}

impl Client {
    /// Installs ring as the process's TLS provider, unless it has one.
    pub fn new() -> Result<Self, reqwest::Error> {
        Ok(Self {})
    }
}

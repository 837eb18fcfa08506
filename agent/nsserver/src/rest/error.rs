//! The ways in which a call fails. The texts are the same from one failure to the next, and hold no secret.

use std::{error::Error, io, iter};

use ballast_model::text;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum CallError {
    /// The request may or may not have been acted on.
    #[error("{0}")]
    NoReply(&'static str),
    /// `words` is one printable line, and never empty.
    #[error("{words}")]
    Refused { status: u16, words: String },
    #[error("the reply is not what Couchbase Server sends")]
    Unintelligible,
    #[error("the reply is too large")]
    TooLarge,
}

impl CallError {
    pub const TIMED_OUT: Self = Self::NoReply("timed out");

    /// Reads any of the server's five shapes of error.
    pub fn refused(status: u16, body: &[u8]) -> Self {
        let words = match serde_json::from_slice::<Value>(body) {
            Ok(json) => words_in(json.get("errors").unwrap_or(&json)),
            Err(_) => String::from_utf8_lossy(body).into_owned(),
        };
        let words = Some(text::quoted(&words)).filter(|words| !words.is_empty());
        Self::Refused { status, words: words.unwrap_or_else(|| format!("HTTP {status}")) }
    }

    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Refused { status, .. } => Some(*status),
            _ => None,
        }
    }

    /// Whether the server may have acted on the request all the same.
    pub fn is_inconclusive(&self) -> bool {
        self.status().is_none_or(|status| status >= 500)
    }
}

fn words_in(json: &Value) -> String {
    let of_field = |(field, value): (&String, &Value)| match value {
        // As in `{"mismatch":1}`.
        Value::Number(_) => field.clone(),
        _ if field == "_" => words_in(value),
        _ => format!("{field}: {}", words_in(value)),
    };
    match json {
        Value::String(words) => words.clone(),
        Value::Array(items) => items.iter().map(words_in).collect::<Vec<_>>().join("; "),
        Value::Object(fields) => fields.iter().map(of_field).collect::<Vec<_>>().join("; "),
        other => other.to_string(),
    }
}

impl From<reqwest::Error> for CallError {
    fn from(error: reqwest::Error) -> Self {
        if error.is_timeout() {
            return Self::TIMED_OUT;
        }
        let mut causes = iter::successors(error.source(), |&cause| cause.source());
        Self::NoReply(match causes.find_map(|cause| cause.downcast_ref().map(io::Error::kind)) {
            Some(io::ErrorKind::ConnectionRefused) => "connection refused",
            Some(io::ErrorKind::HostUnreachable | io::ErrorKind::NetworkUnreachable) => "no route to host",
            _ if error.is_connect() => "connection failed",
            _ => "connection closed",
        })
    }
}

//! Conversions between the wire's messages and typed values.

#[macro_use]
mod macros;
mod tables;
#[cfg(test)]
mod tests;
mod wire;

/// A message that does not stand for any value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("malformed message: {field}: {problem}")]
pub struct Malformed {
    /// A path such as `observation.facts["cb-0000"].pod.phase`.
    pub field: String,
    pub problem: String,
}

impl Malformed {
    fn new(problem: impl Into<String>) -> Self {
        Self { field: String::new(), problem: problem.into() }
    }

    fn missing() -> Self {
        Self::new("is missing, or of a kind that this release does not know")
    }

    /// Puts `outer` at the front of the path.
    fn within(mut self, outer: &str) -> Self {
        let dot = if self.field.is_empty() || self.field.starts_with('[') { "" } else { "." };
        self.field = format!("{outer}{dot}{}", self.field);
        self
    }
}

impl From<Malformed> for tonic::Status {
    fn from(error: Malformed) -> Self {
        Self::invalid_argument(error.to_string())
    }
}

/// Converts the message in a field that must be set.
pub fn required<T, M>(field: &str, message: Option<M>) -> Result<T, Malformed>
where
    T: TryFrom<M, Error = Malformed>,
{
    message.ok_or_else(Malformed::missing).and_then(T::try_from).map_err(|error| error.within(field))
}

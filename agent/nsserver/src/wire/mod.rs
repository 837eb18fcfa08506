//! The server's documents, and what they mean. No I/O.

pub(crate) mod buckets;
pub(crate) mod names;
pub(crate) mod outcome;
pub(crate) mod pool;
mod settings;
pub(crate) mod tasks;

//! The simulator, held against recordings of the real server and against its own promises.

mod administration;
mod claims;
mod facets;
mod histories;
mod indexes;
mod lab;
mod replay;
mod stories;

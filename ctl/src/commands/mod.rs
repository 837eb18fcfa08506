//! Each command: its arguments, what it fetches and what it hands to the renderer.

pub mod agent;
pub mod cluster;
pub mod plan;

use ballast_model::Time;

fn now() -> Time {
    jiff::Timestamp::now().into()
}

//! The control plane's own clock. Planning runs on each agent's clock instead.

use std::time::{Duration, SystemTime};

use ballast_model::Time;

pub fn since_epoch() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

pub fn now() -> Time {
    Time::from_unix_ms(0) + since_epoch()
}

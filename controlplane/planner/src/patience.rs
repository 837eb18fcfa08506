//! Every pause and deadline, at real speed.

use std::time::Duration;

const fn minutes(count: u64) -> Duration {
    Duration::from_secs(60 * count)
}

/// Twice what a slow but healthy boot takes.
pub const PORT_OPENING: Duration = Duration::from_secs(90);
/// Long enough for an autoscaler to add a host.
pub const SCHEDULING: Duration = minutes(3);
/// Covers pulling the image and attaching volumes.
pub const POD_START: Duration = minutes(5);
/// A joining node restarts its web server and learns the credentials late.
pub const ODD_ANSWER: Duration = Duration::from_secs(15);
/// Cluster DNS caches a miss for up to 30 s.
pub const NAME_RESOLUTION: Duration = Duration::from_secs(35);
/// After this, the members that are ready are rebalanced in without the rest.
pub const STRAGGLER: Duration = minutes(3);
pub const TERMINATION: Duration = minutes(5);
pub const GARBAGE_COLLECTION: Duration = minutes(1);
pub const NO_VIEW: Duration = minutes(2);
/// Warm-ups and the stages of a rebalance take as long as the data is large.
pub const NO_PROGRESS: Duration = minutes(30);
/// For a step that its guard holds back.
pub const HELD: Duration = minutes(30);

/// The server's default, for when its setting has not been read.
pub const FAILOVER_TIMEOUT: Duration = minutes(2);
/// Beyond the server's own timeout, which an election can restart.
pub const FAILOVER_GRACE: Duration = Duration::from_secs(30);
/// For a failed-over member with volumes.
pub const RETURN: Duration = minutes(10);

/// The server takes up to 5 s after a rebalance to call itself balanced.
pub const BALANCED_LAG: Duration = Duration::from_secs(10);
/// A request for a rebalance can block for 15 s before it takes effect.
pub const REBALANCE_START: Duration = Duration::from_secs(20);
/// The list of reports is gossiped, and an orchestrator leaves only after it has reported success.
pub const REBALANCE_AFTERMATH: Duration = Duration::from_secs(30);
/// The janitor clears the flag within seconds, if there is a bucket.
pub const STALE_FLAG: Duration = Duration::from_secs(15);

/// How long a step may go on failing before it is a finding.
pub const REFUSED: Duration = minutes(2);
/// A passing refusal this old says nothing about the next try.
pub const REFUSAL_MEMORY: Duration = minutes(5);

/// A pause that doubles with each failure.
#[derive(Clone, Copy)]
pub struct Backoff {
    first: Duration,
    most: Duration,
}

pub const AFTER_REBALANCE: Backoff = Backoff { first: Duration::from_secs(5), most: minutes(5) };
pub const AFTER_TRANSIENT: Backoff =
    Backoff { first: Duration::from_millis(250), most: Duration::from_secs(10) };
pub const AFTER_REJECTION: Backoff = Backoff { first: Duration::from_secs(2), most: minutes(1) };

impl Backoff {
    pub fn after(self, failures: usize) -> Duration {
        let doublings = u32::try_from(failures.saturating_sub(1)).unwrap_or(u32::MAX);
        self.first.saturating_mul(2_u32.saturating_pow(doublings)).min(self.most)
    }
}

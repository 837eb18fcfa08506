//! Calls the planner where it can neither stall nor bring down any other cluster.

use std::{iter, sync::Arc};

use ballast_model::{ClusterId, Health, Observation, Pace, Plan, PlanId, Report, Time};
use ballast_planner::{Case, Review};
use futures::{FutureExt, future::BoxFuture};
use tokio::task::{self, JoinError};

/// `ballast_planner::review`, or a script in the tests of the loop around it.
pub type Planner = Arc<dyn Fn(Case<'_>, &mut dyn FnMut() -> PlanId) -> Review + Send + Sync>;

/// A [`Case`] that can move to another thread.
pub struct OwnedCase {
    pub id: ClusterId,
    pub cluster: Arc<Observation>,
    pub open_plans: Vec<Plan>,
    pub previous: Report,
    pub now: Time,
    pub pace: Pace,
}

impl OwnedCase {
    pub fn review(
        &self,
        planner: impl Fn(Case<'_>, &mut dyn FnMut() -> PlanId) -> Review,
    ) -> (Health, Review) {
        let Self { id, cluster, open_plans, previous, now, pace } = self;
        let case = Case { id, cluster, open_plans, previous, now: *now, pace: *pace };
        (Health::of(cluster), planner(case, &mut new_plan_id))
    }
}

/// Has a case reviewed. Fails if the planner panics.
pub type Reviewer =
    Box<dyn Fn(OwnedCase) -> BoxFuture<'static, Result<(Health, Review), JoinError>> + Send + Sync>;

pub fn on_own_thread(planner: Planner) -> Reviewer {
    Box::new(move |case| {
        let planner = planner.clone();
        task::spawn_blocking(move || case.review(&*planner)).boxed()
    })
}

/// Eight characters without i, l, o and u, which are misread. The first is a letter, so YAML sees no number.
fn new_plan_id() -> PlanId {
    const SYMBOLS: &[u8] = b"0123456789abcdefghjkmnpqrstvwxyz";
    let symbol = |from| char::from(SYMBOLS[fastrand::usize(from..SYMBOLS.len())]);
    iter::once(10).chain([0; 7]).map(symbol).collect::<String>().into()
}

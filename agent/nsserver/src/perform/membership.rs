//! Failover, recovery and ejection.

use std::slice;

use ballast_model::{MemberName, Membership, Recovery};

use super::{
    Failure,
    actor::{Actor, LONG_WRITE, WRITE},
};
use crate::watch::reading::Reading;

/// Those of `members` that a failover has yet to deal with, as the server names them.
fn yet_to_fail<'a>(reading: &'a Reading, members: &[MemberName], forced: bool) -> Vec<&'a str> {
    let listed = members.iter().filter_map(|name| reading.pool.nodes.get(name));
    let pending = listed.filter(|node| forced || node.membership == Membership::Active);
    pending.map(|node| node.otp_node.as_str()).collect()
}

impl Actor<'_> {
    /// All in one call: a failover consults the other holders of replicas, and fails on one that is dead.
    pub async fn fail_over(self, members: &[MemberName], forced: bool) -> Result<(), Failure> {
        let reading = self.look().await?;
        let mut form: Vec<_> =
            yet_to_fail(&reading, members, forced).into_iter().map(|node| ("otpNode", node)).collect();
        if form.is_empty() {
            return Ok(());
        }
        form.extend(forced.then_some(("allowUnsafe", "true")));
        let are_out = |reading: &Reading| yet_to_fail(reading, members, forced).is_empty();
        self.write(&self.stayer(members)?, (&["controller", "failOver"], &form), LONG_WRITE, are_out).await
    }

    pub async fn recover(self, member: &MemberName, recovery: Recovery) -> Result<(), Failure> {
        let is_set =
            |reading: &Reading| reading.pool.membership(member) == Some(Membership::Recovering(recovery));
        let reading = self.look().await?;
        if is_set(&reading) {
            return Ok(());
        }
        let node = reading.pool.nodes.get(member);
        let node = node.ok_or_else(|| Failure::transient(format!("{member} is not in the cluster")))?;
        let kind = match recovery {
            Recovery::Delta => "delta",
            Recovery::Full => "full",
        };
        let form = [("otpNode", node.otp_node.as_str()), ("recoveryType", kind)];
        let callee = self.stayer(slice::from_ref(member))?;
        self.write(&callee, (&["controller", "setRecoveryType"], &form), WRITE, is_set).await
    }

    pub async fn eject(self, member: &MemberName) -> Result<(), Failure> {
        let reading = self.look().await?;
        let Some(node) = reading.pool.nodes.get(member) else { return Ok(()) };
        let callee = self.stayer(slice::from_ref(member))?;
        let (form, is_gone) =
            ([("otpNode", node.otp_node.as_str())], |it: &Reading| !it.pool.nodes.contains_key(member));
        self.write(&callee, (&["controller", "ejectNode"], &form), WRITE, is_gone).await
    }
}

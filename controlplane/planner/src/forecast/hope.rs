//! What a forecast assumes when there is nothing to do but wait: that everything waited for comes.

use std::collections::BTreeSet;

use ballast_model::{
    Activity, AdminSecret, Life, Observation, Pace, Probe, RebalanceEnd, Server, Stage, Step, Time,
};

use super::expect::{expect, finish_rebalance, fresh_view, on_server, start};
use crate::{patience, roster::recovery_would_overwrite, rules::is_due};

pub(super) fn hope(cluster: &mut Observation, now: Time, pace: Pace) {
    cluster.refusals.clear();
    cluster.record(&Step::ResetAttempts, now, pace);
    if let AdminSecret::Missing { name } | AdminSecret::Unusable { name, .. } = &cluster.admin_secret {
        cluster.admin_secret = AdminSecret::Usable { name: name.clone() };
    }
    see_new_cluster(cluster, now);
    settle_members(cluster, now, pace);
    settle_server(cluster, now, pace);
}

/// Between initialising the first node and the first look at the cluster.
fn see_new_cluster(cluster: &mut Observation, now: Time) {
    let formed = cluster.is_formed();
    let mut joined = cluster.members().filter(|member| member.is_live() && member.record.stage > Stage::New);
    let founder = joined.next().filter(|_| joined.next().is_none()).map(|member| member.name.clone());
    drop(joined);
    if let Some(founder) = founder.filter(|_| cluster.is_initialised() && !formed && cluster.view().is_none())
    {
        cluster.server = Server::Known(Box::new(fresh_view(cluster, &founder, now)));
    }
}

/// Members that may return do. The rest are seen to be down, so that the forecast shows their failover.
fn settle_members(cluster: &mut Observation, now: Time, pace: Pace) {
    let (mut returning, mut departing, mut dead) = (Vec::new(), Vec::new(), BTreeSet::new());
    for member in cluster.members() {
        let name = member.name.clone();
        let terminating = member.facts.pod.as_ref().is_some_and(|pod| pod.terminating);
        if member.life == Life::Lost || (member.is_active() && is_due(cluster, &member, now, pace)) {
            dead.insert(name);
        } else if terminating && (!member.is_live() || member.life == Life::Stopped) {
            departing.push(name);
        } else if recovery_would_overwrite(cluster, &member) {
            // That is for a person to decide if it does return, and must not ride on an earlier approval.
        } else if member.is_live()
            && !terminating
            && matches!(member.life, Life::Silent | Life::Warming | Life::Unknown)
        {
            returning.push(name);
        }
    }
    for name in returning {
        start(cluster, &name, now);
    }
    for member in departing {
        expect(cluster, &Step::DeletePod { member }, now);
    }
    for facts in cluster.facts.values_mut() {
        if let Probe::Joined { sees_down, .. } = &mut facts.probe {
            sees_down.extend(dead.iter().cloned());
        }
    }
}

fn settle_server(cluster: &mut Observation, now: Time, pace: Pace) {
    let intent = cluster.ledger().and_then(|ledger| ledger.rebalance.clone());
    let lacks_member = cluster.members().any(|member| member.is_active() && member.is_down());
    on_server(cluster, |view| {
        if let Some(intent) = intent {
            let (before, counters) = (intent.counters_before, &mut view.counters);
            counters.started = counters.started.max(before.started.saturating_add(1));
            let is_running = counters.failed <= before.failed && counters.stopped <= before.stopped;
            if is_running && lacks_member && counters.succeeded <= before.succeeded {
                counters.failed = counters.failed.saturating_add(1);
            } else if is_running {
                finish_rebalance(view, &intent.moves);
            }
            view.last_rebalance.get_or_insert(RebalanceEnd { message: String::new() });
        }
        // `balanced` lags a rebalance, so it is believed only once it has stayed false.
        view.balanced |= now < view.steady_since + pace.scale(patience::BALANCED_LAG);
        view.activity = Activity::Idle;
        view.orchestrator = view.orchestrator.take().or_else(|| view.nodes.keys().next().cloned());
        view.nodes.values_mut().for_each(|node| node.unproven_since = None);
        view.buckets.values_mut().for_each(|map| map.ready = true);
    });
}

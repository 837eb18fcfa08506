//! The person on call. Once the faults have stopped they approve every plan, and do what a finding asks if
//! they can see that it is true. The cluster must then reach its spec.

use std::{collections::BTreeSet, time::Duration};

use ballast_controlplane::fleet::Verb;
use ballast_model::{Attempts, Code, Finding, Phase, Plan, PlanState, Report, Severity, Verdict};
use ballast_simulator::{BucketTruth, MemberTruth, Membership, Millis};
use ballast_witness::pod_of;

use crate::{
    kubernetes::{CLAIMS, CLUSTERS, PODS, is_terminating, name_of},
    script::Event,
    stage::{Ground, Stage, clock},
};

const LOOK_EVERY: Millis = 2_000;
/// Long enough for eight rebalances to fail one after the other, and then for a member to be given up.
const CALM_MAX: Millis = 45 * 60_000;
/// Ballast gets so long to clear a finding by itself, and to take in what the person has done.
const FINDING_AGE_MIN: Millis = 20_000;
/// How long a fault can take to show as a setback.
const AFTERMATH: Duration = Duration::from_mins(5);
const REMEDIES_MAX: u32 = 8;

#[derive(Default)]
pub struct Person {
    /// When the faults stopped, and how many steps had been ordered by then.
    calm: Option<(Millis, u64)>,
    settled_at: Option<Millis>,
    blocked_since: Option<Millis>,
    remedies: u32,
}

fn verdict(approved: bool) -> Verdict {
    Verdict { approved, by: "admin".into(), at: clock(), comment: String::new() }
}

impl Stage {
    pub fn notice_pending(&mut self, plan: &Plan) {
        let id = plan.id.clone();
        let pause = if self.person.calm.is_some() { Some(100) } else { self.script.setting.approval_ms };
        if let Some(pause) = pause {
            self.after(pause.into(), move |stage| _ = stage.approve(|plan| plan.id == id));
        }
    }

    pub fn approve_all(&mut self) -> Option<()> {
        self.approve(|_| true)
    }

    pub fn reject_all(&mut self) -> Option<()> {
        self.decide(|plan| plan.state == PlanState::Pending, &Verb::Reject { verdict: verdict(false) })
    }

    pub fn retry_all(&mut self) -> Option<()> {
        self.retry(|plan| plan.state != PlanState::Pending)
    }

    fn approve(&mut self, chosen: impl Fn(&Plan) -> bool) -> Option<()> {
        let verb = Verb::Approve { verdict: verdict(true), accept_data_loss: true };
        self.decide(|plan| plan.state == PlanState::Pending && chosen(plan), &verb)
    }

    fn retry(&mut self, chosen: impl Fn(&Plan) -> bool) -> Option<()> {
        self.decide(chosen, &Verb::Retry { by: "admin".into() })
    }

    fn decide(&mut self, chosen: impl Fn(&Plan) -> bool, verb: &Verb) -> Option<()> {
        let plans = self.processes.database.open_plans.iter().filter(|plan| chosen(plan));
        let titles: Vec<_> = plans
            .filter(|plan| self.processes.apply(plan, verb.clone()))
            .map(|it| it.title.clone())
            .collect();
        titles.iter().for_each(|title| self.say(format_args!("PERSON: {title}: {verb}")));
        titles.first().map(drop)
    }

    pub fn begin_calm(&mut self) {
        self.say(format_args!("THE FAULTS HAVE STOPPED"));
        self.person.calm = Some((self.now, self.tally.steps_ordered));
        self.after(0, Self::look);
    }

    fn look(&mut self) {
        self.after(LOOK_EVERY, Self::look);
        self.approve_all();
        self.retry(|plan| plan.state == PlanState::Rejected);
        let (since, steps_before) = self.person.calm.unwrap_or_default();
        let (steps, phase) =
            (self.tally.steps_ordered - steps_before, self.processes.database.report().map(|it| it.phase));
        if phase == Some(Phase::Settled) && self.has_settled() {
            let settled_at = *self.person.settled_at.get_or_insert(self.now);
            if self.now >= settled_at + Millis::from(self.script.setting.linger_s) * 1000 {
                self.verdict.get_or_insert(Ok(()));
            }
        } else if self.now > since + CALM_MAX {
            self.fail(format!("settles: not at its spec long after the faults: {}", self.last_word()));
        } else if steps > self.steps_max() {
            self.fail(format!("settles: still working {steps} steps after the faults: {}", self.last_word()));
        } else if phase != Some(Phase::Blocked) {
            self.person.blocked_since = None;
        } else if self.now >= *self.person.blocked_since.get_or_insert(self.now) + FINDING_AGE_MIN {
            self.person.blocked_since = None;
            self.heed_findings();
        }
    }

    fn has_settled(&self) -> bool {
        let tally = self.ground.judge.tally();
        let mut buckets = self.ground.judge.truth.iter().flat_map(|truth| &truth.buckets);
        tally.settled && tally.at_spec && buckets.all(|it| it.replicas == self.ground.manifests.replicas())
    }

    /// Enough to replace every member twice, and to use up a budget.
    fn steps_max(&self) -> u64 {
        80 + 30 * u64::from(self.ground.manifests.size().max(self.script.shape.size))
    }

    fn last_word(&self) -> String {
        let Report { summary, waits, findings, .. } =
            self.processes.database.report().cloned().unwrap_or_default();
        let lines = waits.into_iter().map(|wait| wait.what).chain(findings.iter().map(Finding::to_string));
        [summary].into_iter().chain(lines).collect::<Vec<_>>().join("\n    ")
    }

    fn heed_findings(&mut self) {
        let findings =
            self.processes.database.report().map(|report| report.findings.clone()).unwrap_or_default();
        for finding in findings.iter().filter(|finding| finding.code.severity() == Severity::Blocking) {
            if self.person.remedies < REMEDIES_MAX && self.remedy(finding).is_some() {
                self.say(format_args!("PERSON: acts on {} of {}", finding.code, finding.object));
                self.person.remedies += 1;
                return self.tally.count_remedy(finding.code);
            }
        }
    }

    /// Nothing, if there is nothing that a person could do about it.
    fn remedy(&mut self, finding: &Finding) -> Option<()> {
        match finding.code {
            Code::RebalanceKeepsFailing | Code::ReplacementsKeepFailing | Code::PodKeepsFailing => {
                self.faults_explain(finding).then_some(())?;
                self.retry(|plan| plan.state == PlanState::Blocked)
            }
            Code::UnknownNode => self.remove_stranger(&finding.object),
            Code::ChangeRefused => self.keep_to_running_release(),
            Code::ClaimDoomed => {
                self.ground.store.all(CLAIMS).find(|claim| is_terminating(claim))?;
                self.redefine_all();
                Some(())
            }
            Code::MemberDown | Code::PodUnschedulable => {
                self.delete_claims(|stage, claim| stage.is_stranded(claim)).or_else(|| self.give_up_cluster())
            }
            Code::LeftoverMembers => {
                self.ground.store.get(CLUSTERS, "cb").filter(|_| !self.has_one_cluster_on_claims())?;
                self.delete_claims(|_, _| true)
            }
            _ => None,
        }
    }

    /// A budget that runs out long after the faults was spent by Ballast's own mistakes.
    fn faults_explain(&self, finding: &Finding) -> bool {
        let calm_for = self.now - self.person.calm.unwrap_or_default().0;
        let came_in_time = clock().since(finding.since) + AFTERMATH >= Duration::from_millis(calm_for);
        let stored_up = self.script.events.iter().map(|(_, event)| match event {
            Event::FailRebalance { times, .. } | Event::CrashLoop { times, .. } => usize::from(*times),
            _ => 0,
        });
        let stored_up: usize = stored_up.sum();
        // Any other event can have cost one attempt.
        came_in_time || stored_up > 0 && stored_up + self.script.events.len() > Attempts::SETBACKS_MAX
    }

    fn has_one_cluster_on_claims(&self) -> bool {
        let marks = self.ground.store.all(CLAIMS).filter(|claim| !is_terminating(claim));
        let marks = marks.map(|claim| &claim["metadata"]["annotations"]);
        let live = marks.filter(|marks| marks["ballast.dev/retired"].is_null());
        live.filter_map(|marks| marks["ballast.dev/cluster-uuid"].as_str()).collect::<BTreeSet<_>>().len()
            == 1
    }

    /// Nothing, unless every active data member, or every server of a bucket, is gone for good.
    fn give_up_cluster(&mut self) -> Option<()> {
        let Ground { judge, store, hosts, .. } = &self.ground;
        let members = judge.truth.iter().flat_map(|truth| &truth.members);
        let mut holders = members
            .filter(|it| it.membership == Membership::Active && it.services.iter().any(|it| it == "kv"));
        let is_gone = |member: &MemberTruth| {
            let name = pod_of(&member.name);
            let runs_empty = store
                .get(PODS, &name)
                .is_some_and(|pod| hosts.run_of(&pod).is_some_and(|run| run.node.is_some()));
            member.node.is_none()
                && (runs_empty || store.get(CLAIMS, &format!("{name}-default-00")).is_none())
        };
        let truth = judge.truth.as_ref();
        let is_stranded = |bucket: &BucketTruth| {
            let members = truth.iter().flat_map(|truth| &truth.members);
            !bucket.servers.is_empty() && members.filter(|it| bucket.servers.contains(&it.name)).all(is_gone)
        };
        (holders.all(is_gone) || truth?.buckets.iter().any(is_stranded)).then_some(())?;
        let pods: Vec<_> = store.all(PODS).map(|pod| name_of(pod).to_owned()).collect();
        self.delete_claims(|_, _| true);
        pods.iter()
            .filter_map(|pod| self.ground.store.delete(PODS, pod, false))
            .count()
            .checked_sub(1)
            .map(drop)
    }

    /// With their pods.
    fn delete_claims(&mut self, chosen: impl Fn(&Self, &serde_json::Value) -> bool) -> Option<()> {
        let claims = self.ground.store.all(CLAIMS).filter(|claim| chosen(self, claim));
        let names: Vec<_> = claims.map(|claim| name_of(claim).to_owned()).collect();
        for name in &names {
            self.ground.store.delete(CLAIMS, name, false);
            self.ground.store.delete(PODS, name.trim_end_matches("-default-00"), false);
        }
        names.first().map(drop)
    }
}

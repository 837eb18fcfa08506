//! What the rules conclude, and the draft that they write it into.

use std::time::Duration;

use ballast_model::{
    Attempts, Code, Effect, Finding, Observation, Pace, PlannedStep, Refusal, RefusalKind, Risk, Severity,
    Step, Subject, Time, Version, Wait,
    guard::{self, Blocker},
    text,
};

use crate::patience;

/// Stands for the plan's id in a remedy, which the rules do not know.
pub(crate) const RETRY_COMMAND: &str = "`ballastctl plan retry PLAN`";

/// For a `version` that cannot join a cluster at `level`.
pub(crate) fn image_remedy(version: Version, level: Version) -> String {
    let (least, then) = match version.lowest_level() {
        lowest if lowest > level => (lowest, " that can join, let every member be replaced, and then go on"),
        _ => (level, ""),
    };
    format!("Use an image of {}.{} or later{then}.", least.major, least.minor)
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Decision {
    /// Steps whose guards pass, most urgent first. Each still needs its effects approved.
    pub steps: Vec<Proposal>,
    /// The step that accepts an edited spec, even while a refusal keeps it out of `steps`.
    pub acceptance: Option<Proposal>,
    pub waits: Vec<(Subject, Wait)>,
    /// Waits whose start the observation does not show. A review dates them from its last report.
    pub held: Vec<Held>,
    /// With the subject whose plan each holds up, if any.
    pub findings: Vec<(Option<Subject>, Finding)>,
    /// When time alone may change the decision.
    pub wake_at: Option<Time>,
    /// The rules that had a step, a wait or a finding to add.
    pub rules: Vec<&'static str>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Proposal {
    pub step: Step,
    pub reason: String,
    pub effects: Vec<Effect>,
}

impl Proposal {
    pub(crate) fn new(step: Step, reason: impl Into<String>) -> Self {
        Self { step, reason: reason.into(), effects: Vec::new() }
    }

    pub(crate) fn with(mut self, effects: impl IntoIterator<Item = Effect>) -> Self {
        self.effects.extend(effects);
        self
    }

    pub(crate) fn planned(&self) -> PlannedStep {
        // These wait for the same approval as the step that they lead up to, and do no harm themselves.
        let prepares = matches!(
            self.step,
            Step::AcceptSpec { .. }
                | Step::CreateMember { .. }
                | Step::CreatePod { .. }
                | Step::AddNode { .. }
        );
        let risk = if prepares { Risk::Safe } else { Risk::of(&self.effects) };
        let action = match self.step {
            // Its outcome is shown beside it.
            Step::ConcludeRebalance { .. } => "rebalance".into(),
            _ => self.step.to_string(),
        };
        PlannedStep { action, reason: self.reason.clone(), risk }
    }
}

impl Decision {
    /// The first blocking finding that holds up `subject`.
    pub(crate) fn blocker_of(&self, subject: &Subject) -> Option<&Finding> {
        let of_subject = self.findings.iter().filter(|(of, _)| of.as_ref() == Some(subject));
        of_subject.map(|(_, finding)| finding).find(|finding| finding.code.severity() == Severity::Blocking)
    }

    /// The subject of everything that is to do, running or waited for.
    pub(crate) fn busy_subjects<'a>(
        &'a self,
        cluster: &'a Observation,
    ) -> impl Iterator<Item = Subject> + 'a {
        let steps = self.steps.iter().map(|proposal| &proposal.step).chain(&cluster.running);
        steps
            .map(Step::subject)
            .chain(self.waits.iter().map(|(subject, _)| subject.clone()))
            .chain(self.held.iter().map(|held| held.subject.clone()))
    }

    pub(crate) fn wake(&mut self, at: Time) {
        self.wake_at = Some(self.wake_at.map_or(at, |earlier| earlier.min(at)));
    }
}

/// What a wait turns into at its deadline.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Overdue {
    pub after: Duration,
    pub code: Code,
    pub remedy: &'static str,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Held {
    pub subject: Subject,
    pub object: String,
    pub what: String,
    pub overdue: Overdue,
}

pub(crate) struct Draft<'a> {
    pub cluster: &'a Observation,
    pub now: Time,
    pub pace: Pace,
    /// What waits and findings are filed under.
    pub subject: Subject,
    pub decision: Decision,
}

impl Draft<'_> {
    pub fn apply(&mut self, name: &'static str, rule: impl FnOnce(&mut Self)) {
        let size = |it: &Decision| it.steps.len() + it.waits.len() + it.held.len() + it.findings.len();
        let before = size(&self.decision);
        self.subject = Subject::Topology;
        rule(self);
        if size(&self.decision) > before {
            self.decision.rules.push(name);
        }
    }

    /// `since` plus `duration` at the current pace.
    pub fn deadline(&self, since: Time, duration: Duration) -> Time {
        since + self.pace.scale(duration)
    }

    /// Whether `duration` has passed since `since`. If not, the decision is taken again when it has.
    pub fn has_passed(&mut self, since: Time, duration: Duration) -> bool {
        let deadline = self.deadline(since, duration);
        if self.now < deadline {
            self.decision.wake(deadline);
        }
        self.now >= deadline
    }

    /// Waits for something that Ballast will act on itself at the deadline. Returns whether that has come.
    pub fn wait_until(
        &mut self,
        object: impl ToString,
        what: String,
        since: Time,
        duration: Duration,
    ) -> bool {
        let passed = self.has_passed(since, duration);
        if !passed {
            let wait =
                Wait { object: object.to_string(), what, since, deadline: self.deadline(since, duration) };
            self.decision.waits.push((self.subject.clone(), wait));
        }
        passed
    }

    /// Waits for something that needs a person if it does not come.
    pub fn wait(&mut self, object: impl ToString, what: String, since: Time, overdue: Overdue) {
        let object = object.to_string();
        if self.wait_until(&object, what.clone(), since, overdue.after) {
            self.find_since(overdue.code, object, what, overdue.remedy, since);
        }
    }

    /// A finding that holds up the current subject.
    pub fn find(&mut self, code: Code, object: impl ToString, evidence: String, remedy: &str) {
        self.find_since(code, object.to_string(), evidence, remedy, self.now);
    }

    /// A finding that holds up no plan.
    pub fn remark(&mut self, code: Code, object: impl ToString, evidence: String, remedy: &str) {
        let finding =
            Finding { code, object: object.to_string(), evidence, remedy: remedy.into(), since: self.now };
        self.decision.findings.push((None, finding));
    }

    fn find_since(&mut self, code: Code, object: String, evidence: String, remedy: &str, since: Time) {
        let finding = Finding { code, object, evidence, remedy: remedy.into(), since };
        self.decision.findings.push((Some(self.subject.clone()), finding));
    }

    /// Proposes a step, or says why it cannot run yet.
    pub fn act(&mut self, proposal: Proposal) {
        if self.clears(&proposal.step) {
            self.decision.steps.push(proposal);
        }
    }

    pub fn check(&self, step: &Step) -> Result<(), Blocker> {
        guard::check(step, self.cluster, self.now, self.pace)
    }

    /// Whether `step` may run now. If not, the decision says why.
    pub fn clears(&mut self, step: &Step) -> bool {
        let rested = self.cluster.refusal_of(step).is_none_or(|refusal| self.has_rested_after(refusal));
        match self.check(step) {
            Ok(()) => return rested,
            // The step in its way is reported as being done.
            Err(Blocker::Busy(_)) => {}
            Err(blocker @ Blocker::Incompatible { version, level }) => {
                let evidence = format!("cannot {step}: {blocker}");
                self.find(Code::ChangeRefused, self.object_of(step), evidence, &image_remedy(version, level));
            }
            Err(blocker) => {
                if let Blocker::Unproven { until, .. } = blocker {
                    self.decision.wake(until);
                }
                self.hold(self.object_of(step), format!("cannot {step} yet: {blocker}"));
            }
        }
        false
    }

    pub fn hold(&mut self, object: String, what: String) {
        let remedy = "Remove the cause that is named. Ballast then goes on by itself.";
        self.wait_undated(object, what, Overdue { after: patience::HELD, code: Code::Stalled, remedy });
    }

    /// As [`Self::wait`], counted from when it was first reported in these words.
    pub fn wait_undated(&mut self, object: impl ToString, what: String, overdue: Overdue) {
        self.decision.held.push(Held {
            subject: self.subject.clone(),
            object: object.to_string(),
            what,
            overdue,
        });
    }

    /// The steps that are proposed or running, but for retries of refused ones.
    pub fn promising_steps(&self) -> impl Iterator<Item = &Step> {
        let steps = self.decision.steps.iter().map(|proposal| &proposal.step).chain(&self.cluster.running);
        steps.filter(|step| self.cluster.refusal_of(step).is_none())
    }

    fn object_of(&self, step: &Step) -> String {
        match (step.member(), step.subject()) {
            (Some(member), _) => member.to_string(),
            (None, Subject::Config(object)) => object.to_string(),
            (None, Subject::Topology) => self.cluster.name.clone(),
        }
    }

    fn is_charged(&self, refusal: &Refusal) -> bool {
        let Step::Rebalance { moves } = &refusal.step else { return false };
        let attempts = self.cluster.ledger().and_then(|ledger| ledger.attempts_of(moves));
        attempts.and_then(Attempts::last_failure).is_some_and(|charged_at| charged_at >= refusal.last_at)
    }

    /// Reports a refusal, and says whether the pause after it is over.
    fn has_rested_after(&mut self, refusal: &Refusal) -> bool {
        let Refusal { step, kind, first_at, last_at, .. } = refusal;
        if *kind != RefusalKind::Rejected && self.now >= self.deadline(*last_at, patience::REFUSAL_MEMORY) {
            return true;
        }
        let (object, words, count) =
            (self.object_of(step), text::quoted(&refusal.message), refusal.count as usize);
        let failed = format!("could not {step}: {words}");
        let backoff = match kind {
            RefusalKind::Transient => {
                let remedy = "Remove the cause that is quoted. Ballast keeps trying.";
                self.wait(
                    object,
                    failed,
                    *first_at,
                    Overdue { after: patience::REFUSED, code: Code::StepRefused, remedy },
                );
                patience::AFTER_TRANSIENT
            }
            RefusalKind::NameUnresolved => {
                let what = format!("pod {object} is running but its name does not resolve: {words}");
                let remedy = "Check the cluster's DNS, and that the headless Service selects the pod. Ballast keeps trying.";
                let overdue =
                    Overdue { after: patience::NAME_RESOLUTION, code: Code::NameUnresolved, remedy };
                self.wait(object, what, *first_at, overdue);
                patience::AFTER_TRANSIENT
            }
            // It has been charged to the ledger's budget, which paces and reports it.
            RefusalKind::Rejected if self.is_charged(refusal) => return true,
            // The server may take a setting and not keep it. Sending that for ever would be a loop of writes.
            RefusalKind::Rejected
                if step.subject() != Subject::Topology && count >= Attempts::SETBACKS_MAX =>
            {
                let remedy = format!("Correct the manifest, or remove the cause and run {RETRY_COMMAND}.");
                self.find_since(Code::StepRefused, object, failed, &remedy, *first_at);
                return false;
            }
            RefusalKind::Rejected => {
                let remedy = "Correct the manifest, or remove the cause that is quoted. Ballast tries again by itself.";
                self.find_since(Code::StepRefused, object, failed, remedy, *first_at);
                patience::AFTER_REJECTION
            }
        };
        self.has_passed(*last_at, backoff.after(count))
    }
}

//! What is news in a report. No I/O.

use std::{collections::BTreeSet, time::Duration};

use ballast_model::{Phase, PlanId, PlanState, Report};
use tokio::time::Instant;

use super::{CUT_OFF, CUT_OFF_REASON, Note, Word, approval_request, camel_case};

/// Of the summaries within this time, only the first and the last are told.
const SUMMARY_GAP: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Narrator {
    cut_off: bool,
    /// The last summary that was told, and when. Absent while the cluster is settled.
    summary: Option<(String, Instant)>,
    findings: BTreeSet<String>,
    pending_plans: BTreeSet<PlanId>,
}

impl Narrator {
    /// Returns the news, and when to call again for a summary that was held back.
    pub fn tell(&mut self, word: &Word, now: Instant) -> (Vec<Note>, Option<Instant>) {
        let mut notes = Vec::new();
        match (std::mem::replace(&mut self.cut_off, *word == Word::CutOff), self.cut_off) {
            (false, true) => notes.push(Note::warning(CUT_OFF_REASON, CUT_OFF)),
            (true, false) => {
                notes.push(Note::normal("ControlPlaneReached", "the agent has reached the control plane"))
            }
            _ => {}
        }
        let Word::Report(report) = word else { return (notes, None) };
        let held_back = self.tell_summary(report, now, &mut notes);
        let known = std::mem::take(&mut self.findings);
        for finding in &report.findings {
            let text = finding.to_string();
            if !known.contains(&text) {
                notes.push(Note::warning(&camel_case(finding.code), &text));
            }
            self.findings.insert(text);
        }
        let known = std::mem::take(&mut self.pending_plans);
        for plan in report.plans.iter().filter(|plan| plan.state == PlanState::Pending) {
            if !known.contains(&plan.id) {
                notes.push(Note::normal("ApprovalNeeded", &approval_request(plan)));
            }
            self.pending_plans.insert(plan.id.clone());
        }
        (notes, held_back)
    }

    fn tell_summary(&mut self, report: &Report, now: Instant, notes: &mut Vec<Note>) -> Option<Instant> {
        let settled = report.phase == Phase::Settled;
        match &self.summary {
            None if settled => return None,
            Some((told, _)) if !settled && *told == report.summary => return None,
            Some((_, at)) if !settled && now < *at + SUMMARY_GAP => return Some(*at + SUMMARY_GAP),
            _ => {}
        }
        self.summary = (!settled).then(|| (report.summary.clone(), now));
        notes.push(Note::normal(&camel_case(report.phase), &report.summary));
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{finding, pending_plan};

    fn word(phase: Phase, summary: &str) -> Word {
        Word::Report(Report { phase, summary: summary.into(), ..Report::default() })
    }

    fn reasons(narrator: &mut Narrator, word: &Word, now: Instant) -> Vec<String> {
        narrator.tell(word, now).0.into_iter().map(|note| note.reason).collect()
    }

    #[test]
    fn a_summary_that_comes_too_soon_is_held_back_and_not_lost() {
        let (mut narrator, now) = (Narrator::default(), Instant::now());
        assert_eq!(reasons(&mut narrator, &word(Phase::Working, "one"), now), ["Working"]);
        let two = word(Phase::Working, "two");
        assert_eq!(narrator.tell(&two, now), (vec![], Some(now + SUMMARY_GAP)));
        assert_eq!(narrator.tell(&two, now + SUMMARY_GAP), (vec![Note::normal("Working", "two")], None));
    }

    #[test]
    fn findings_waiting_plans_and_settling_are_each_told_once() {
        let (mut narrator, now) = (Narrator::default(), Instant::now());
        let (findings, plans) = (vec![finding()], vec![pending_plan()]);
        let blocked = Word::Report(Report { phase: Phase::Blocked, findings, plans, ..Report::default() });
        let settled = word(Phase::Settled, "");
        let told = [&settled, &blocked, &blocked, &settled, &settled]
            .map(|it| reasons(&mut narrator, it, now).join(" "));
        assert_eq!(told, ["", "Blocked NoVolume ApprovalNeeded", "", "Settled", ""]);
    }
}

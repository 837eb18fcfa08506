//! Making new members and joining them to the cluster.

use ballast_model::{
    Class, Code, Effect, Life, Member, MemberName, PodPhase, Step,
    guard::{self, Blocker},
    text,
};

use super::Facts;
use crate::{
    decision::{Draft, Proposal, RETRY_COMMAND},
    roster::growth_of,
};

pub fn create_missing_members(draft: &mut Draft, facts: &Facts) {
    let roster = &facts.roster;
    if roster.missing.is_empty() || facts.awaits_retry() {
        return;
    }
    let room = guard::room(draft.cluster);
    if room == 0 {
        return report_deadlock(draft, facts);
    }
    let mut vacancies = vacancies(facts);
    let mut number = draft.cluster.next_number();
    for class in roster.missing.iter().take(room) {
        let class_name = &class.definition.class;
        let vacancy =
            vacancies.iter().position(|(_, class)| class == class_name).map(|at| vacancies.remove(at).0);
        let (reason, effect) = match vacancy {
            Some(place) => {
                (format!("it takes the place of {place}"), Effect::Repair { member: place.clone() })
            }
            None => {
                let size = text::count(class.size as usize, "member");
                (format!("class {class_name} is to have {size}"), growth_of(class))
            }
        };
        match create(draft, facts, NewMember { number, class, place: vacancy }, reason, effect) {
            Creation::Proposed => number = number.saturating_add(1),
            Creation::PlaceSpent => {}
            Creation::Held => return,
        }
    }
}

/// Places whose member is gone. The next member of the class inherits the budget, so that losing one
/// replacement after another comes to an end.
fn vacancies<'a>(facts: &Facts<'a>) -> Vec<(&'a MemberName, &'a str)> {
    let is_filled =
        |place: &MemberName| facts.roster.live().any(|member| facts.ledger.place_of(member.name) == place);
    let vacant = facts.ledger.attempts.iter().filter(|(place, _)| !is_filled(place));
    vacant.map(|(place, attempts)| (place, attempts.class.as_str())).collect()
}

/// One swap at a time, and none while anything else is unfinished. A failed rebalance leaves its newcomer
/// unsettled, so it can never be answered with another pod.
pub fn start_swap(draft: &mut Draft, facts: &Facts) {
    let roster = &facts.roster;
    let Some(outgoing) = roster.outdated.first() else { return };
    let whole = roster.is_at_rest() && roster.live().all(|member| member.is_ready());
    if !whole
        || facts.ledger.rebalance.is_some()
        || facts.ledger.retry.is_some()
        || guard::room(draft.cluster) == 0
    {
        return;
    }
    let class = facts.ledger.accepted.classes.get(&outgoing.record.definition.class);
    let (Some(class), Some(effect)) = (class, roster.replacement_of(outgoing)) else { return };
    let changes = outgoing.record.definition.changes_to(&class.definition).join(", ");
    let member = NewMember { number: draft.cluster.next_number(), class, place: Some(outgoing.name) };
    create(draft, facts, member, format!("it replaces {} ({changes})", outgoing.name), effect);
}

struct NewMember<'a> {
    number: u32,
    class: &'a Class,
    place: Option<&'a MemberName>,
}

enum Creation {
    Proposed,
    PlaceSpent,
    /// By something that holds up every other new member too.
    Held,
}

fn create(draft: &mut Draft, facts: &Facts, new: NewMember, reason: String, effect: Effect) -> Creation {
    let cluster = draft.cluster;
    let numbered = |number| Step::CreateMember {
        member: MemberName::numbered(&cluster.name, number),
        class: new.class.definition.class.clone(),
        replaces: new.place.cloned(),
    };
    // Only the first of a batch has the next number yet, so each is checked as if it were the first.
    let as_first = numbered(draft.cluster.next_number());
    match (draft.check(&as_first), new.place) {
        (Err(Blocker::BudgetSpent), Some(place)) => {
            report_lost_newcomers(draft, facts, place);
            Creation::PlaceSpent
        }
        // The Secret has a finding of its own.
        (Err(Blocker::NoCredentials), _) => Creation::Held,
        _ if draft.clears(&as_first) => {
            draft.decision.steps.push(Proposal::new(numbered(new.number), reason).with([effect]));
            Creation::Proposed
        }
        _ => Creation::Held,
    }
}

fn report_lost_newcomers(draft: &mut Draft, facts: &Facts, place: &MemberName) {
    let Some(attempts) = facts.ledger.attempts.get(place) else { return };
    let newcomers = text::count(attempts.newcomers as usize, "new member");
    let evidence =
        format!("the place of {place} has had {newcomers} and is still not filled: {}", attempts.reason);
    let remedy = format!("Find out from the Events why they were lost, then run {RETRY_COMMAND}.");
    draft.find(Code::ReplacementsKeepFailing, place, evidence, &remedy);
}

fn report_deadlock(draft: &mut Draft, facts: &Facts) {
    let roster = &facts.roster;
    let still = draft.cluster.view().is_some()
        && roster.members.iter().all(|member| {
            if member.is_live() {
                member.is_active() && !member.is_newcomer()
            } else {
                member.facts.pod.is_none()
            }
        });
    if still && roster.free_to_leave().is_empty() {
        let evidence =
            "no old member can leave without leaving a service short, and there is no room for a new one";
        let remedy = "Make the change in two edits: add the new classes first, then remove the old ones.";
        draft.find(Code::ChangeRefused, &draft.cluster.name, evidence.into(), remedy);
    }
}

/// Joins through one member are serial, and through different members they overlap.
pub fn add_newcomers(draft: &mut Draft, facts: &Facts) {
    let cluster = draft.cluster;
    if !cluster.is_initialised() || cluster.view().is_none() || facts.awaits_retry() {
        return;
    }
    let is_taken = |name: &MemberName| {
        cluster.running.iter().any(|step| matches!(step, Step::AddNode { via, .. } if via == name))
    };
    let hosts = || facts.roster.live().filter(|member| member.is_active()).map(|member| member.name);
    let mut free = hosts().filter(|name| !is_taken(name)).peekable();
    for member in facts.roster.newcomers().filter(|member| member.life == Life::Blank && runs_whole(member)) {
        let Some(via) = free.peek().copied().or_else(|| hosts().next()) else { return };
        let step = Step::AddNode { member: member.name.clone(), via: via.clone() };
        if draft.clears(&step) && free.next().is_some() {
            let effect = facts.roster.effect_of_joining(member);
            draft
                .decision
                .steps
                .push(Proposal::new(step, "it answers, and belongs to no cluster").with(effect));
        }
    }
}

/// The server can answer from a pod whose sidecar cannot start. Such a pod is never Ready, and a swap that
/// took it in would go on to make every member like it.
fn runs_whole(member: &Member) -> bool {
    member
        .facts
        .pod
        .as_ref()
        .is_some_and(|pod| matches!(pod.phase, PodPhase::Running { .. }) && !pod.terminating)
}

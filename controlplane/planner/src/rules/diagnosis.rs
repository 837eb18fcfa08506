//! Saying what each member, and the server, is being waited for. These rules take no step but one.

use ballast_model::{
    Activity, AdminSecret, ClaimState, Code, HostState, Life, Member, Membership, Pod, PodPhase, Probe,
    Server, Step, Storage, Subject, Time, text,
};

use super::{Facts, storage};
use crate::{
    decision::{Draft, Overdue, Proposal},
    patience,
};

const NO_VIEW: &str = "no member gives a view of the cluster";

const BLIND: Overdue = Overdue {
    after: patience::NO_VIEW,
    code: Code::MemberDown,
    remedy: "Ballast deletes and fails over nothing while it cannot see the cluster. Bring back an active member. If none \
             can return, delete the pods and claims of all data members, and Ballast will offer to start again empty.",
};
const UNSCHEDULABLE: Overdue = Overdue {
    after: patience::SCHEDULING,
    code: Code::PodUnschedulable,
    remedy: "Make room on a host that suits the pod, or change the class's resources or placement.",
};
const NOT_STARTING: Overdue = Overdue {
    after: patience::POD_START,
    code: Code::PodNotStarting,
    remedy: "`kubectl describe` on the pod and its claims shows what Kubernetes is waiting for.",
};
const UNREACHABLE: Overdue = Overdue {
    after: patience::PORT_OPENING,
    code: Code::PodUnreachable,
    remedy: "Check that network policies let the agent reach port 8091 of the pod, that the pod's own name resolves \
             (the server keeps the port closed until it does), and the server's logs.",
};
const DENIED: Overdue = Overdue {
    after: patience::ODD_ANSWER,
    code: Code::CredentialsRejected,
    remedy: "Put the username and password that the server has back into the admin Secret.",
};
const STRANGER: Overdue = Overdue {
    after: patience::ODD_ANSWER,
    code: Code::WrongNode,
    remedy: "Ballast sends it nothing. If it holds nothing that you need, delete the pod and its claims.",
};
const TERMINATING: Overdue = Overdue {
    after: patience::TERMINATION,
    code: Code::Stalled,
    remedy: "Check the pod's host and finalizers. If the host is gone for good, delete its Node.",
};
const SLOW_SERVER: Overdue = Overdue {
    after: patience::NO_PROGRESS,
    code: Code::Stalled,
    remedy: "Look at the server's console and logs.",
};

pub fn explain_members(draft: &mut Draft, facts: &Facts) {
    let cluster = draft.cluster;
    let short_of_volumes = storage::explain_pending_claims(draft, facts);
    for member in &facts.roster.members {
        let name = member.name;
        // A node closes its port for some seconds while it joins or leaves.
        let in_hand = cluster
            .running
            .iter()
            .any(|step| step.member() == Some(name) && cluster.refusal_of(step).is_none())
            || facts.ledger.rebalance.as_ref().is_some_and(|intent| intent.moves.outgoing.contains(name));
        match &member.facts.pod {
            Some(pod) if pod.terminating => {
                let host = pod.host.as_ref().map(|host| format!(" on host {host}")).unwrap_or_default();
                draft.wait_undated(name, format!("pod {name} is terminating{host}"), TERMINATING);
            }
            _ if in_hand || !member.is_live() => {}
            Some(_) if member.facts.claims.iter().any(|claim| short_of_volumes.contains(&claim)) => {}
            Some(pod) => explain_pod(draft, member, pod),
            None if member.life == Life::Silent => {
                let what = format!("pod {name} is gone, and its process is not known to have ended");
                draft.wait_undated(name, what, TERMINATING);
            }
            None => {}
        }
    }
}

fn explain_pod(draft: &mut Draft, member: &Member, pod: &Pod) {
    let name = member.name;
    match &pod.phase {
        PodPhase::Pending => {
            let host = match (&pod.host, member.facts.host) {
                (Some(host), HostState::NotReady) => format!(" on host {host}, which is not ready"),
                _ => String::new(),
            };
            let what = format!("pod {name} is starting{host}{}", pending_claims(draft, member));
            draft.wait(name, what, pod.created_at, NOT_STARTING);
        }
        PodPhase::Unschedulable { message } => {
            let what = format!(
                "pod {name} cannot be scheduled{}: {}",
                pending_claims(draft, member),
                text::quoted(message)
            );
            draft.wait(name, what, pod.created_at, UNSCHEDULABLE);
        }
        PodPhase::Stuck { reason, message } => {
            let evidence = text::quoted(&format!("pod {name} cannot start: {reason}: {message}"));
            let remedy = "Correct the image, or supply what is missing. Kubernetes keeps trying.";
            draft.find(Code::PodNotStarting, name, evidence, remedy);
        }
        PodPhase::Running { since } => explain_answer(draft, member, *since),
        PodPhase::Ended { .. } => {}
    }
}

fn pending_claims(draft: &Draft, member: &Member) -> String {
    let pending = member.facts.claims.iter().filter(|claim| claim.state == ClaimState::Pending);
    match (text::list(pending.map(|claim| &claim.name)), &draft.cluster.storage) {
        (claims, _) if claims.is_empty() => claims,
        (claims, Storage::Unreadable { error }) => {
            format!(", with {claims} unbound (volumes could not be checked: {})", text::quoted(error))
        }
        (claims, Storage::Unread | Storage::Known { .. }) => format!(", with {claims} unbound"),
    }
}

fn explain_answer(draft: &mut Draft, member: &Member, running_since: Time) {
    let (cluster, name) = (draft.cluster, member.name);
    let changed_at = cluster.view().map(|view| view.steady_since);
    let since = member.facts.down_since.or(changed_at).unwrap_or_default().max(running_since);
    let (what, overdue) = match (&member.facts.probe, member.life) {
        (_, Life::Up | Life::Blank | Life::Lost | Life::Stopped) => return,
        (Probe::Unknown, _) if !matches!(cluster.admin_secret, AdminSecret::Usable { .. }) => return,
        (Probe::Unknown, _) => (format!("pod {name} is running and has not answered yet"), UNREACHABLE),
        (Probe::NoAnswer { error }, _) => {
            (format!("pod {name} is running but 8091 does not answer ({})", text::quoted(error)), UNREACHABLE)
        }
        (Probe::Denied, _) => (format!("{name} refuses the admin Secret's credentials"), DENIED),
        (Probe::Stranger { detail }, _) => {
            (format!("what answers at pod {name} is not that member: {}", text::quoted(detail)), STRANGER)
        }
        (Probe::Joined { uuid, .. }, Life::Unknown) => {
            (format!("{name} belongs to another cluster, {uuid}"), STRANGER)
        }
        (Probe::Joined { .. }, Life::Warming) => (format!("{name} is warming up"), SLOW_SERVER),
        _ if member.membership() == Some(Membership::Added) => {
            (format!("{name} has been added, and the cluster does not show it as healthy yet"), UNREACHABLE)
        }
        (Probe::Joined { .. } | Probe::Blank, _) => {
            (format!("{name} answers the agent, but the cluster cannot reach it"), UNREACHABLE)
        }
    };
    draft.wait(name, what, since, overdue);
}

pub fn explain_server(draft: &mut Draft, facts: &Facts) {
    let cluster = draft.cluster;
    let view = match &cluster.server {
        Server::Known(view) => view,
        Server::Unknown { .. } if !cluster.is_initialised() || cluster.has_lost_all_data() => return,
        // The time since the view went dates from before there was a cluster to see.
        Server::Unknown { .. } if !facts.ledger.formed => {
            return draft.wait_undated(&cluster.name, NO_VIEW.into(), BLIND);
        }
        Server::Unknown { since } => return draft.wait(&cluster.name, NO_VIEW.into(), *since, BLIND),
    };
    for name in view.nodes.keys() {
        if facts.roster.get(name).is_none() && !facts.ledger.has_retired(&cluster.name, name) {
            let evidence =
                format!("the cluster has a node {}, which Ballast did not add", text::quoted(name.as_str()));
            let remedy =
                "Remove the node in the server's console. Ballast starts no rebalance while it is there.";
            draft.find(Code::UnknownNode, name, evidence, remedy);
        }
    }
    let what = match view.activity {
        Activity::Idle => return,
        Activity::Rebalancing { .. } | Activity::StaleFlag if facts.ledger.rebalance.is_some() => return,
        Activity::Rebalancing { .. } => "a rebalance that Ballast did not start is running",
        Activity::FailingOver => "a failover is running",
        Activity::Unknown => "the orchestrator does not say what it is doing",
        Activity::StaleFlag => return clear_stale_flag(draft, facts, view.steady_since),
    };
    draft.wait(&cluster.name, what.into(), view.steady_since, SLOW_SERVER);
}

/// The flag blocks every join. A failover clears it too, so a dead member is dealt with first.
fn clear_stale_flag(draft: &mut Draft, facts: &Facts, since: Time) {
    let what = "the server flags a rebalance as running, and none is";
    let all_up = facts.roster.members.iter().all(|member| !member.is_active() || member.is_up());
    if draft.wait_until(&draft.cluster.name, what.into(), since, patience::STALE_FLAG) && all_up {
        draft.act(Proposal::new(Step::StopRebalance, what));
    }
}

/// The net under all other rules: a cluster that is not at its spec is never reported as settled.
pub fn never_stay_silent(draft: &mut Draft, facts: &Facts) {
    let roster = &facts.roster;
    let at_spec = facts.ledger.formed
        && roster.is_at_rest()
        && roster.outdated.is_empty()
        && roster.live().all(|member| member.is_ready());
    let explained = draft.decision.busy_subjects(draft.cluster).next().is_some()
        || draft.decision.blocker_of(&Subject::Topology).is_some();
    if !at_spec && !explained {
        draft.hold(
            draft.cluster.name.clone(),
            "the members are not as the spec asks, and no rule applies".into(),
        );
    }
}

//! One line for a plan.

use ballast_model::{Effect, Observation, Plan, Subject, text};

pub(super) fn title(plan: &Plan, cluster: &Observation) -> String {
    let effects = &plan.effects;
    if let Subject::Config(object) = &plan.subject {
        let fields = text::list(effects.iter().filter_map(|effect| match effect {
            Effect::Change { field, .. } => Some(field),
            _ => None,
        }));
        return if fields.is_empty() {
            format!("create {object}")
        } else {
            format!("update {object}: {fields}")
        };
    }
    let is_growth = |effect: &Effect| matches!(effect, Effect::Grow { .. } | Effect::Balance);
    let is_creation = plan.title.starts_with(CREATION) || !cluster.is_formed();
    if is_creation && !effects.is_empty() && effects.iter().all(is_growth) {
        return format!("{CREATION} with {}", text::count(cluster.wanted.nodes as usize, "member"));
    }
    let mut parts: Vec<_> = effects.iter().filter_map(headline).collect();
    let named = effects.iter().filter(|effect| !follows_from_another(effect, effects));
    let named: Vec<_> = named.filter_map(per_member).collect();
    for verb in ["repair", "replace", "remove"] {
        let members: Vec<_> = named.iter().filter(|(of, _)| *of == verb).collect();
        parts.extend(match members[..] {
            [] => None,
            [(_, only)] => Some(format!("{verb} {only}")),
            _ => Some(format!("{verb} {} members", members.len())),
        });
    }
    match (parts.is_empty(), plan.remaining.first()) {
        (false, _) => text::list(parts),
        (true, _) if !plan.title.is_empty() => plan.title.clone(),
        (true, step) => step.map(|step| step.action.clone()).unwrap_or_default(),
    }
}

const CREATION: &str = "create the cluster";

fn headline(effect: &Effect) -> Option<String> {
    Some(match effect {
        Effect::FailOver { members, forced, loss, .. } => {
            let verb = if *forced { "force out" } else { "fail over" };
            let losing = if loss.is_none() { String::new() } else { format!(" (losing {loss})") };
            format!("{verb} {}{losing}", text::list(members))
        }
        Effect::StartAgain { .. } => "start again empty".into(),
        Effect::GiveUp { member } => format!("give up on {member}"),
        Effect::Overwrite { member } => format!("overwrite {member}"),
        Effect::DropService { service } => format!("drop the {service} service"),
        Effect::PrioritizeUptime => "turn on PrioritizeUptime".into(),
        Effect::Grow { .. } | Effect::Balance => effect.to_string(),
        _ => return None,
    })
}

fn per_member(effect: &Effect) -> Option<(&'static str, &str)> {
    match effect {
        Effect::Repair { member } => Some(("repair", member.as_str())),
        Effect::Replace { member, .. } => Some(("replace", member.as_str())),
        Effect::Remove { member } => Some(("remove", member.as_str())),
        _ => None,
    }
}

/// That a member which is failed over is also repaired goes without saying.
fn follows_from_another(effect: &Effect, effects: &[Effect]) -> bool {
    let Effect::Repair { member } = effect else { return false };
    effects.iter().any(|other| matches!(other, Effect::FailOver { members, .. } if members.contains(member)))
}

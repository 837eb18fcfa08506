//! Why a claim stays pending. The scheduler has the same words for a wrong class, a small volume and too
//! few volumes, so the volumes themselves are compared.

use std::collections::BTreeMap;

use ballast_model::{Claim, ClaimState, Code, Member, Storage, StorageClass, Volume, text};

use super::Facts;
use crate::decision::Draft;

/// Only a cause that is certain is reported here, and so it is reported at once. Returns the claims explained.
pub fn explain_pending_claims<'a>(draft: &mut Draft, facts: &'a Facts) -> Vec<&'a Claim> {
    let mut explained = Vec::new();
    for (claims, evidence) in shortages(&draft.cluster.storage, facts.roster.live()) {
        let Some(first) = claims.first() else { continue };
        let remedy = match &first.class {
            Some(class) => format!(
                "Create a PersistentVolume of class {class} and at least {} for each claim, on hosts that the pods \
                 can use, or name a class with a provisioner in volumeClaimTemplates. Ballast then goes on by itself.",
                size(first.size_bytes)
            ),
            None => "Name a storageClassName in volumeClaimTemplates, or make one StorageClass the default."
                .into(),
        };
        draft.find(Code::NoVolume, format!("claim {}", first.name), evidence, &remedy);
        explained.extend(claims);
    }
    explained
}

/// For each class that provisions nothing: the claims that keep pods from being scheduled, and why the free
/// volumes will not do.
fn shortages<'a>(
    storage: &Storage,
    members: impl Iterator<Item = &'a Member<'a>>,
) -> Vec<(Vec<&'a Claim>, String)> {
    let Storage::Known { classes, free_volumes } = storage else { return Vec::new() };
    let mut by_class: BTreeMap<Option<&str>, Vec<&Claim>> = BTreeMap::new();
    for claim in members.filter(|member| member.is_unschedulable()).flat_map(|member| &member.facts.claims) {
        if claim.state == ClaimState::Pending {
            by_class.entry(claim.class.as_deref()).or_default().push(claim);
        }
    }
    let explained = by_class.into_iter().filter_map(|(name, claims)| {
        let class = classes.iter().find(|class| Some(class.name.as_str()) == name);
        let evidence = shortage(name, class, &claims, free_volumes)?;
        Some((claims, evidence))
    });
    explained.collect()
}

fn shortage(
    name: Option<&str>,
    class: Option<&StorageClass>,
    claims: &[&Claim],
    free: &[Volume],
) -> Option<String> {
    let smallest = claims.iter().map(|claim| claim.size_bytes).min()?;
    let largest = claims.iter().map(|claim| claim.size_bytes).max()?;
    let of_class = || free.iter().filter(|volume| volume.class.as_deref() == name);
    let fitting = of_class().filter(|volume| volume.size_bytes >= smallest).count();
    let enough = fitting >= claims.len() && of_class().any(|volume| volume.size_bytes >= largest);
    if enough || class.is_some_and(|class| class.provisions) {
        return None;
    }
    let asked = match (name, class) {
        (Some(name), Some(_)) => format!("asks for class {name}"),
        (Some(name), None) => format!("asks for class {name}, which does not exist"),
        (None, _) => "names no class, and there is no default one".into(),
    };
    let supply = match free {
        [] => "there is no free volume".into(),
        [only] if only.class.as_deref() != name => {
            let class = only.class.as_ref().map_or("no class".into(), |class| format!("class {class}"));
            format!("the only free volume, {}, has {class}", only.name)
        }
        _ if of_class().next().is_none() => format!("none of the {} free volumes has that class", free.len()),
        _ => {
            let large_enough = of_class().filter(|volume| volume.size_bytes >= largest).count();
            let volumes = text::count(of_class().count(), "free volume");
            format!("that class has {volumes}, {large_enough} of them of {} or more", size(largest))
        }
    };
    let needed =
        if claims.len() == 1 { "1 is needed".into() } else { format!("{} are needed", claims.len()) };
    let static_class = if class.is_some() { "; the class has no provisioner" } else { "" };
    Some(format!("claim {} {asked}; {supply}, and {needed}{static_class}", claims.first()?.name))
}

fn size(bytes: u64) -> String {
    let unit =
        [(40, "Ti"), (30, "Gi"), (20, "Mi")].into_iter().find(|(shift, _)| bytes.trailing_zeros() >= *shift);
    unit.map_or_else(|| format!("{bytes} bytes"), |(shift, unit)| format!("{}{unit}", bytes >> shift))
}

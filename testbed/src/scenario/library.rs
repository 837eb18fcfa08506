//! The files under `scenarios/`, built in so that the executable needs no source tree.

macro_rules! files {
    ($($folder:literal: [$($name:literal),* $(,)?]),* $(,)?) => {
        &[$($(($name, include_str!(concat!("../../scenarios/", $folder, "/", $name, ".yaml"))),)*)*]
    };
}

/// In the order in which they start.
pub const SCENARIOS: &[(&str, &str)] = files! {
    "founding": [
        "swap-retry-never-succeeds",
        "swap-retry-spawns-pods",
        "missing-claim-template",
        "pending-volume-silent",
        "running-pod-name-unresolved",
        "running-pod-unreachable",
        "two-down-one-after-the-other",
        "two-down-one-failed-over",
        "two-down-server-acts-first",
        "two-down-two-replicas",
    ],
    "restarts": [
        "swap-retry-kill-agent",
        "swap-retry-kill-controlplane",
        "two-down-kill-agent",
        "two-down-kill-controlplane",
    ],
    "operations": [
        "buckets",
        "create-several-classes",
        "create-without-volumes",
        "grow-and-shrink",
        "lost-pod-with-volumes",
        "lost-pod-without-volumes",
        "rejected-plan",
        "revert-after-first-swap",
        "revert-mid-shrink",
        "revert-mid-swap",
        "settings",
        "swap-for-each-change",
    ],
    "manifests": [
        "bad-edit",
        "delete-and-apply-again",
        "field-not-acted-on",
        "official-crds",
        "secret-arrives-late",
    ],
    "referee": [
        "bad-operator-ejects-the-dead",
        "bad-operator-says-nothing",
        "bad-operator-spawns-pods",
    ],
};

/// Steps that several scenarios include.
const PARTS: &[(&str, &str)] = files! {
    "parts": [
        "accept-the-loss",
        "approve",
        "by-hand-found",
        "by-hand-join",
        "by-hand-pod",
        "local-volume",
        "settled",
        "three-wanted",
        "with-volumes",
        "without-volumes",
    ],
};

pub fn find(name: &str) -> Option<&'static str> {
    SCENARIOS.iter().chain(PARTS).find(|(known, _)| *known == name).map(|(_, text)| *text)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::fs::read_dir;

    use super::*;
    use crate::scenario::Scenario;

    #[test]
    fn every_file_is_built_in() {
        let folders = read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/scenarios")).unwrap();
        for file in folders.flat_map(|folder| read_dir(folder.unwrap().path()).unwrap()) {
            let path = file.unwrap().path();
            assert!(find(path.file_stem().unwrap().to_str().unwrap()).is_some(), "{path:?} is not listed");
        }
    }

    #[test]
    fn every_scenario_is_valid_and_has_clusters_of_its_own() {
        let mut taken = BTreeSet::new();
        for (name, _) in SCENARIOS {
            for cluster in Scenario::load(name).unwrap().clusters() {
                assert!(taken.insert(cluster.to_owned()), "{name} reuses the cluster {cluster}");
            }
        }
    }
}

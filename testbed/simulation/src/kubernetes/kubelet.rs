//! The life of a pod on its host, and the DNS names that follow from it.

use std::collections::BTreeSet;

use ballast_simulator::{NodeConfig, Version};
use ballast_witness::text;
use serde_json::{Value, json};

use super::{CLAIMS, PODS, SERVICES, is_terminating, name_of, uid_of};
use crate::stage::{Stage, clock};

pub fn dns_name(pod: &str) -> String {
    format!("{pod}.cb.default.svc")
}

fn with_server(pod: &mut Value, phase: &str, state: Value) {
    let server = json!({ "name": "couchbase-server", "image": "", "imageID": "", "ready": false, "restartCount": 0, "state": state });
    (pod["status"]["phase"], pod["status"]["containerStatuses"]) = (json!(phase), json!([server]));
}

impl Stage {
    pub fn tend_all(&mut self) {
        let pods = self.ground.store.all(PODS).map(|pod| (uid_of(pod), name_of(pod)));
        let runs = self.ground.hosts.runs.iter().map(|(uid, run)| (uid.as_str(), run.name.as_str()));
        let all: BTreeSet<_> =
            pods.chain(runs).map(|(uid, name)| (uid.to_owned(), name.to_owned())).collect();
        all.iter().for_each(|(uid, name)| self.step(name, uid));
        self.tidy();
    }

    pub(super) fn tend(&mut self, name: &str, uid: &str) {
        let runs = self.ground.hosts.runs.len();
        self.step(name, uid);
        // Another pod may have waited for its host or its volume.
        if self.ground.hosts.runs.len() < runs { self.tend_all() } else { self.tidy() }
    }

    /// Ends the pod's process at once. Its kubelet reports that when it can.
    pub fn kill(&mut self, uid: &str) {
        let hosts = &mut self.ground.hosts;
        let Some((node, run)) = hosts.runs.get_mut(uid).and_then(|run| Some((run.node.take()?, run.clone())))
        else {
            return;
        };
        let disk = self.world().kill(node);
        if let Some(volume) = run.volume.and_then(|uid| self.ground.hosts.volumes.get_mut(&uid)) {
            volume.disk = Some(disk);
        }
        // The kubelet relists its containers once a second.
        let (pause, uid) = (self.dice.u64(..1000), uid.to_owned());
        self.after(pause, move |stage| stage.tend(&run.name, &uid));
    }

    pub fn wipe(&mut self, claim: &Value) {
        self.ground.hosts.volumes.entry(uid_of(claim).into()).and_modify(|volume| volume.disk = None);
    }

    fn step(&mut self, name: &str, uid: &str) {
        let pod = self.ground.store.get(PODS, name).filter(|pod| uid_of(pod) == uid);
        let hosts = &self.ground.hosts;
        match (pod, hosts.runs.get(uid)) {
            (None, None) => {}
            (Some(pod), None) => self.schedule(&pod),
            (pod, Some(run)) if hosts.is_dark(run) && (pod.is_some() || run.node.is_some()) => {}
            (None, Some(_)) => {
                self.kill(uid);
                self.ground.hosts.runs.remove(uid);
            }
            (Some(pod), Some(_)) if is_terminating(&pod) => {
                self.kill(uid);
                self.report_end(name);
                self.ground.store.delete(PODS, name, true);
            }
            (Some(pod), Some(run)) if !run.started => self.start(&pod),
            (Some(pod), Some(run)) if run.node.is_none() && pod["status"]["phase"] != "Failed" => {
                self.report_end(name)
            }
            (Some(_), Some(_)) => {}
        }
    }

    fn report_end(&mut self, name: &str) {
        let state = json!({ "terminated": { "reason": "Error", "exitCode": 137 } });
        self.ground.store.edit(PODS, name, |pod| with_server(pod, "Failed", state));
    }

    fn start(&mut self, pod: &Value) {
        let (name, uid, hosts) = (name_of(pod), uid_of(pod), &self.ground.hosts);
        let Ok(version) = Version::from_image(text(pod, "/spec/containers/0/image")) else {
            let state = json!({ "waiting": { "reason": "ErrImagePull", "message": "manifest unknown" } });
            self.ground.store.edit(PODS, name, |pod| with_server(pod, "Pending", state));
            return;
        };
        let run = hosts.runs[uid].clone();
        if run.volume.is_some()
            && hosts.runs.values().any(|other| other.volume == run.volume && other.node.is_some())
        {
            return;
        }
        let disk = run.volume.and_then(|volume| hosts.volumes.get(&volume)?.disk.clone());
        let node =
            self.world().boot(NodeConfig { address: run.address, dns_name: dns_name(name), version, disk });
        self.ground
            .hosts
            .runs
            .entry(uid.into())
            .and_modify(|run| (run.node, run.started) = (Some(node), true));
        self.ground.store.edit(PODS, name, |pod| {
            with_server(pod, "Running", json!({ "running": { "startedAt": clock().to_string() } }));
            pod["status"]["podIP"] = json!(run.address);
        });
        self.crash_if_looping(name, uid);
    }

    fn tidy(&mut self) {
        let store = &mut self.ground.store;
        for claim in store
            .all(CLAIMS)
            .filter(|it| is_terminating(it))
            .map(|it| name_of(it).to_owned())
            .collect::<Vec<_>>()
        {
            store.delete(CLAIMS, &claim, false);
        }
        let has_service = store.get(SERVICES, "cb").is_some();
        let running = store.all(PODS).filter(|pod| has_service && pod["status"]["phase"] == "Running");
        let mut names: BTreeSet<_> = running.map(|pod| name_of(pod).to_owned()).collect();
        names.retain(|name| self.troubles.withheld_names == 0 || self.ground.hosts.resolving.contains(name));
        let before = std::mem::replace(&mut self.ground.hosts.resolving, names.clone());
        for name in names.symmetric_difference(&before) {
            self.world().set_resolvable(&dns_name(name), names.contains(name));
        }
    }
}

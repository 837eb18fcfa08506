//! What somebody else does in the server's console.

use std::collections::BTreeSet;

use ballast_referee::Fact;
use ballast_simulator::{
    Credentials, MemberTruth, Membership, NodeConfig, NodeId, Reply, Request, RequestId, Version,
};
use ballast_witness::pod_of;

use super::{
    Aim,
    edits::{PASSWORD, USER},
};
use crate::{
    kubernetes::{CLAIMS, PODS, name_of},
    script::{Event, RELEASES, Who},
    stage::Stage,
};

const GUEST: &str = "guest";
const GUEST_HOST: &str = "guest.elsewhere.example";

/// Keeps the console's doings from being held against the operator.
#[derive(Default)]
pub struct Console {
    /// A request is being made, so whatever happens at once is its doing.
    calling: bool,
    /// The latest rebalance is the console's.
    rebalancing: bool,
    failing_over: BTreeSet<String>,
    failover_call: Option<(RequestId, String)>,
    has_guest: bool,
}

impl Console {
    pub fn hear(&mut self, id: RequestId, reply: &Reply) {
        let refused = matches!(reply, Reply::Response(response) if response.status != 200);
        if let Some((_, name)) = self.failover_call.take_if(|(call, _)| *call == id).filter(|_| refused) {
            self.failing_over.remove(&name);
        }
    }

    pub fn attribute(&mut self, fact: Fact) -> Fact {
        if matches!(fact, Fact::RebalanceStarted { .. }) {
            self.rebalancing = self.calling;
        }
        match fact {
            Fact::FailedOver { members, forced, loss, .. } if members.is_subset(&self.failing_over) => {
                self.failing_over.retain(|name| !members.contains(name));
                Fact::FailedOver { members, by_server: true, forced, loss }
            }
            Fact::RebalanceEnded { .. } if self.rebalancing => Fact::Meddled,
            Fact::RebalanceEnded { .. } => fact,
            Fact::AddRequested { member } if member == GUEST => Fact::Meddled,
            _ if self.calling => Fact::Meddled,
            _ => fact,
        }
    }
}

fn otp_node(member: &MemberTruth) -> String {
    format!("ns_1@{}", member.name)
}

impl Stage {
    pub(super) fn meddle(&mut self, event: Event) -> Option<()> {
        match event {
            Event::ConsoleRebalance { eject: None } => self.rebalance_by_hand(None),
            Event::ConsoleRebalance { eject: Some(who) } => self.rebalance_by_hand(Some(&self.listed(who)?)),
            Event::ConsoleStop => {
                self.ground.judge.truth.as_ref()?.running?;
                self.click("stopRebalance", &[]).map(drop)
            }
            Event::ConsoleFailover { who, graceful } => self.fail_over_by_hand(&self.listed(who)?, graceful),
            Event::ConsoleAddNode => self.add_guest(),
            _ => None,
        }
    }

    /// Takes the next step in removing a node that has neither a pod nor a claim. Nothing, if it is no such node.
    pub fn remove_stranger(&mut self, name: &str) -> Option<()> {
        let (truth, store) = (self.ground.judge.truth.as_ref()?, &self.ground.store);
        let members = &truth.members;
        let has_objects =
            store.get(PODS, name).or(store.get(CLAIMS, &format!("{name}-default-00"))).is_some();
        let guest =
            members.iter().find(|it| !has_objects && (it.name == name || pod_of(&it.name) == name))?.clone();
        let all_answer =
            members.iter().all(|member| member.reachable || member.membership == Membership::InactiveFailed);
        match guest.membership {
            Membership::Active if all_answer => self.rebalance_by_hand(Some(&guest)),
            Membership::Active if !truth.has_quorum && !guest.reachable => self.force_out_by_hand(),
            Membership::Active => self.fail_over_by_hand(&guest, false),
            _ => self.click("ejectNode", &[("otpNode", &otp_node(&guest))]).map(drop),
        };
        Some(())
    }

    fn listed(&self, who: Who) -> Option<MemberTruth> {
        let (pod, truth) = (self.choose(who)?, self.ground.judge.truth.as_ref()?);
        truth.members.iter().find(|member| pod_of(&member.name) == name_of(&pod)).cloned()
    }

    fn rebalance_by_hand(&mut self, eject: Option<&MemberTruth>) -> Option<()> {
        let known: Vec<_> = self.ground.judge.truth.as_ref()?.members.iter().map(otp_node).collect();
        let eject = eject.map(otp_node).unwrap_or_default();
        self.click("rebalance", &[("knownNodes", &known.join(",")), ("ejectedNodes", &eject)]).map(drop)
    }

    fn fail_over_by_hand(&mut self, member: &MemberTruth, graceful: bool) -> Option<()> {
        let (name, action) =
            (pod_of(&member.name), if graceful { "startGracefulFailover" } else { "failOver" });
        self.ground.judge.truth.as_ref().filter(|truth| truth.running.is_none())?;
        self.calls.console.failing_over.insert(name.clone());
        self.click(action, &[("otpNode", &otp_node(member))]).map(drop)
    }

    fn force_out_by_hand(&mut self) -> Option<()> {
        let members = &self.ground.judge.truth.as_ref()?.members;
        let node = members.iter().find(|it| it.reachable && it.membership == Membership::Active)?.node?;
        let dead = || members.iter().filter(|member| !member.reachable);
        let names: Vec<_> = dead().map(otp_node).collect();
        self.calls.console.failing_over.extend(dead().map(|member| pod_of(&member.name)));
        let form: Vec<_> =
            names.iter().map(|name| ("otpNode", name.as_str())).chain([("allowUnsafe", "true")]).collect();
        self.click_at(node, "failOver", &form);
        Some(())
    }

    fn add_guest(&mut self) -> Option<()> {
        self.ground.judge.truth.as_ref().filter(|_| !self.calls.console.has_guest)?;
        self.calls.console.has_guest = true;
        let version = Version::from_image(RELEASES[usize::from(self.script.shape.release)]).ok()?;
        let address = self.ground.hosts.new_address();
        self.world().boot(NodeConfig { address, dns_name: GUEST_HOST.into(), version, disk: None });
        self.world().set_resolvable(GUEST_HOST, true);
        let boot_s = if self.script.setting.real_delays { 13 } else { 3 };
        self.lasts(boot_s, Aim::Cluster, |stage| {
            stage.click(
                "addNode",
                &[("hostname", GUEST_HOST), ("user", USER), ("password", PASSWORD), ("services", "kv")],
            );
        });
        Some(())
    }

    /// At the orchestrator, and only if that can act at once.
    fn click(&mut self, action: &str, form: &[(&str, &str)]) -> Option<RequestId> {
        self.follow_through();
        let truth = self.ground.judge.truth.as_ref().filter(|truth| truth.has_quorum)?;
        let leader =
            truth.members.iter().find(|it| Some(&it.name) == truth.orchestrator.as_ref() && it.reachable)?;
        Some(self.click_at(leader.node?, action, form))
    }

    fn click_at(&mut self, node: NodeId, action: &str, form: &[(&str, &str)]) -> RequestId {
        let request = Request {
            method: "POST".into(),
            target: format!("/controller/{action}"),
            auth: Some(Credentials { user: USER.into(), password: PASSWORD.into() }),
            body: form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish().into(),
        };
        self.tell(Fact::Meddled);
        self.calls.console.calling = true;
        let id = self.world().request(node, request);
        if let (true, [(_, node)]) = (action.ends_with("ver"), form) {
            self.calls.console.failover_call = Some((id, pod_of(node.trim_start_matches("ns_1@"))));
        }
        self.follow_servers();
        self.calls.console.calling = false;
        id
    }
}

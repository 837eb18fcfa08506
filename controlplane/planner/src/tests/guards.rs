//! The guards, asked directly for steps that the rules would never propose: the agent's last defence
//! against a stale or faulty order.

use ballast_model::{guard::Blocker, *};

use super::world::{World, bucket, values};

fn check(world: &World, step: Step) -> Result<(), Blocker> {
    guard::check(&step, &world.cluster, world.now, Pace::REAL)
}

fn cb(number: u32) -> MemberName {
    MemberName::numbered("cb", number)
}

fn rebalance(outgoing: &[u32]) -> Step {
    Step::Rebalance {
        moves: Moves { incoming: Vec::new(), outgoing: outgoing.iter().copied().map(cb).collect() },
    }
}

fn fail_over(members: &[u32], forced: bool) -> Step {
    Step::FailOver { members: members.iter().copied().map(cb).collect(), forced, loss: Loss::default() }
}

fn create(number: u32) -> Step {
    Step::CreateMember { member: cb(number), class: "all".into(), replaces: None }
}

fn accept_size(world: &mut World, size: u32) {
    world.resize(size);
    let step = Step::AcceptSpec { topology: world.spec().topology.fingerprint() };
    guard::admit(&step, &mut world.cluster, world.now, Pace::REAL).unwrap();
}

#[test]
fn a_dead_active_member_is_neither_ejected_nor_replaced() {
    let mut world = World::healthy(3, false, 1);
    accept_size(&mut world, 4);
    assert_eq!((check(&world, rebalance(&[1])), check(&world, create(3))), (Ok(()), Ok(())));
    world.delete_pod(1);
    for step in [rebalance(&[1]), rebalance(&[]), create(3)] {
        assert_eq!(check(&world, step), Err(Blocker::NotFailedOver(cb(1))));
    }
}

#[test]
fn no_rebalance_starts_while_a_node_warms_up_or_is_about_to_stop() {
    let mut world = World::healthy(3, true, 1);
    world.node(2).status = NodeStatus::Warmup;
    assert_eq!(check(&world, rebalance(&[])), Err(Blocker::NotReady(cb(2))));
    world.facts(1).pod.as_mut().unwrap().terminating = true;
    assert_eq!(check(&world, rebalance(&[])), Err(Blocker::NotReady(cb(1))));
}

#[test]
fn no_rebalance_ejects_a_failed_over_member_that_may_return() {
    let mut world = World::healthy(3, true, 1);
    world.auto_fail_over(2);
    assert_eq!(check(&world, rebalance(&[])), Err(Blocker::MayReturn(cb(2))));
}

#[test]
fn a_failover_loses_no_more_than_was_planned() {
    let mut world = World::healthy(5, false, 1);
    world.delete_pod(1);
    assert_eq!(check(&world, fail_over(&[1], false)), Ok(()));
    world.silence(3);
    assert!(matches!(check(&world, fail_over(&[1], false)), Err(Blocker::GreaterLoss(_))));
}

#[test]
fn a_failover_needs_a_dead_member_and_a_majority_that_agrees() {
    let mut world = World::healthy(3, false, 1);
    assert!(check(&world, fail_over(&[1], false)).is_err());
    world.delete_pod(1);
    assert!(check(&world, fail_over(&[1], true)).is_err(), "with quorum, nobody is forced out");
    world.revive(0);
    assert_eq!(check(&world, fail_over(&[1], false)), Err(Blocker::NotSeenDown(cb(1))));
}

#[test]
fn nothing_of_a_listed_member_is_deleted() {
    let mut world = World::healthy(3, true, 1);
    let member = cb(1);
    for step in [
        Step::DeletePod { member: cb(1) },
        Step::DeleteMember { member: cb(1) },
        Step::Retire { member, lost: true },
    ] {
        assert!(check(&world, step).is_err());
    }
    let LedgerState::Present(ledger) = &mut world.cluster.ledger else { panic!("there is no ledger") };
    ledger.members.get_mut(&cb(1)).unwrap().stage = Stage::Released;
    assert_eq!(check(&world, Step::DeleteMember { member: cb(1) }), Err(Blocker::StillListed(cb(1))));
    world.cluster.server = Server::Unknown { since: world.now };
    assert_eq!(check(&world, Step::DeleteMember { member: cb(1) }), Err(Blocker::ServerUnknown));
}

#[test]
fn a_cluster_that_exists_is_never_initialised_or_abandoned() {
    let mut world = World::healthy(1, true, 0);
    world.delete_pod(0);
    assert!(check(&world, Step::StartAgain).is_err());
    world.revive(0);
    world.facts(0).probe = Probe::Blank;
    assert!(check(&world, Step::Initialise { member: cb(0) }).is_err());
}

#[test]
fn a_node_that_holds_another_cluster_is_never_joined() {
    let mut world = World::healthy(2, true, 1);
    world.resize(3);
    world.run_until("create member");
    let add = Step::AddNode { member: cb(2), via: cb(0) };
    assert_eq!(check(&world, add.clone()), Ok(()));
    world.facts(2).probe = Probe::Joined { uuid: "another".into(), sees_down: Default::default() };
    assert_eq!(check(&world, add), Err(Blocker::NotReady(cb(2))));
}

#[test]
fn a_repeated_order_makes_no_second_pod() {
    let mut world = World::healthy(2, true, 1);
    accept_size(&mut world, 3);
    guard::admit(&create(2), &mut world.cluster, world.now, Pace::REAL).unwrap();
    world.cluster.running.clear();
    assert!(check(&world, create(2)).is_err());
    assert_eq!(check(&world, create(3)), Err(Blocker::Outdated("the class has its members")));
}

#[test]
fn only_one_member_is_swapped_at_a_time() {
    let mut world = World::healthy(2, true, 1);
    world.set_sidecar(true);
    world.approve();
    world.run_until("create member");
    let second = Step::CreateMember { member: cb(3), class: "all".into(), replaces: Some(cb(1)) };
    assert_eq!(check(&world, second), Err(Blocker::NoRoom));
}

#[test]
fn only_declared_values_are_sent() {
    let world = World::healthy(2, true, 1);
    let step = Step::Configure { object: bucket("orders"), values: values(&[("flushEnabled", "1")]) };
    assert!(check(&world, step).is_err());
}

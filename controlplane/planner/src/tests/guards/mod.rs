//! The guards, asked directly for steps that the rules would never propose: the agent's last defence
//! against a stale or faulty order.

mod batches;
mod config;
mod failover;
mod founding;
mod members;
mod rebalance;

use ballast_model::{guard::Blocker, *};

use super::{
    scene::{Change, Scene, moves},
    world::{World, cb},
};

type Guarded = Scene<Result<(), Blocker>>;

#[track_caller]
fn passes(world: World, step: Step) -> Guarded {
    Scene::new(world, move |world| check(world, step.clone()), Ok(()))
}

impl Guarded {
    #[track_caller]
    fn unless(&self, change: Change, blocker: Blocker) -> &Self {
        self.but(change, Err(blocker))
    }
}

fn check(world: &World, step: Step) -> Result<(), Blocker> {
    guard::check(&step, &world.cluster, world.now, Pace::REAL)
}

fn rebalance(outgoing: &[u32]) -> Step {
    Step::Rebalance { moves: moves(&[], outgoing) }
}

fn fail_over(members: &[u32], forced: bool) -> Step {
    Step::FailOver { members: members.iter().copied().map(cb).collect(), forced, loss: Loss::default() }
}

fn create(number: u32) -> Step {
    Step::CreateMember { member: cb(number), class: "all".into(), replaces: None }
}

#[test]
fn a_dead_active_member_is_neither_ejected_nor_replaced() {
    let mut world = World::healthy(3, false, 1);
    world.accept_size(4);
    assert_eq!((check(&world, rebalance(&[1])), check(&world, create(3))), (Ok(()), Ok(())));
    world.delete_pod(1);
    for step in [rebalance(&[1]), rebalance(&[]), create(3)] {
        assert_eq!(check(&world, step), Err(Blocker::NotFailedOver(cb(1))));
    }
}

#[test]
fn a_repeated_order_makes_no_second_pod() {
    let mut world = World::healthy(2, true, 1);
    world.accept_size(3);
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

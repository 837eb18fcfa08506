//! Random histories of careless calls and faults.

use ballast_simulator::{Delays, Times};

use crate::claims::{EVERYTHING, arm, fail};
use crate::lab::{Lab, PASSWORD, host, otp};

/// One thing that a careless client or a bad day might do, chosen by `dice`.
fn stir(lab: &mut Lab, dice: &mut impl FnMut(u8) -> u8) {
    let (node, via, other) = (dice(5), dice(5), dice(5));
    let members = lab.world.clusters().into_iter().flat_map(|cluster| cluster.members);
    let known = members.map(|member| format!("ns_1@{}", member.name)).collect::<Vec<_>>().join(",");
    let named = format!("otpNode={}", otp(&[node]));
    let (method, path, form) = match dice(20) {
        0 | 1 => {
            lab.kill(node);
            if dice(4) == 0 {
                lab.disks.remove(&node);
            }
            lab.pass(u64::from(dice(3)) * 10_000);
            return lab.boot(node);
        }
        2 => return lab.world.cut_off(lab.ids[&node]),
        3 | 4 => return lab.ids.values().for_each(|id| lab.world.reconnect(*id)),
        5 => {
            return fail(
                lab,
                ["mover_crashed", "not_all_nodes_are_ready_yet"][usize::from(dice(2))],
                Times::Next(1),
            );
        }
        6 | 7 => ("POST", "/controller/rebalance", format!("knownNodes={known}")),
        8 => ("POST", "/controller/rebalance", format!("knownNodes={known}&ejectedNodes={}", otp(&[node]))),
        9 | 10 => (
            "POST",
            "/controller/addNode",
            format!("hostname={}&user=Administrator&password=password", host(node)),
        ),
        11 => ("POST", "/controller/failOver", named),
        12 => (
            "POST",
            "/controller/failOver",
            format!("{named}&otpNode={}&allowUnsafe={}", otp(&[other]), dice(2) == 0),
        ),
        13 => ("POST", "/controller/startGracefulFailover", named),
        14 => (
            "POST",
            "/controller/setRecoveryType",
            format!("{named}&recoveryType={}", ["delta", "full"][usize::from(dice(2))]),
        ),
        15 => ("POST", "/controller/ejectNode", named),
        16 => (
            "POST",
            ["/controller/stopRebalance", "/controller/hardResetNode"][usize::from(dice(8) == 0)],
            String::new(),
        ),
        17 => (
            "POST",
            "/pools/default/buckets",
            format!("name=b&ramQuota=100&bucketType={}", ["membase", "ephemeral"][usize::from(dice(2))]),
        ),
        18 => ("DELETE", "/pools/default/buckets/b", String::new()),
        _ => (
            "GET",
            ["/pools/default", "/pools/default/tasks", "/pools/default/buckets"][usize::from(dice(3))],
            String::new(),
        ),
    };
    lab.send(via, method, path, &form, PASSWORD);
}

fn history(seed: u64) -> Lab {
    let mut state = seed;
    let mut dice = |sides: u8| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        ((state >> 33) % u64::from(sides)) as u8
    };
    let mut lab = Lab::new(seed, ["7.0.5", "7.6.8", "8.0.0"][usize::from(dice(3))], Delays::default());
    lab.world.set_vbuckets(32);
    lab.build(&[(0, EVERYTHING), (1, "kv"), (2, "kv"), (3, "index")], Some(dice(3)));
    lab.boot_and_wait(&[4]);
    arm(&mut lab, 2);
    for _ in 0..60 {
        stir(&mut lab, &mut dice);
        lab.pass([0, 150, 2_000, 20_000][usize::from(dice(4))]);
    }
    lab.ids.values().for_each(|id| lab.world.reconnect(*id));
    lab.rest();
    lab
}

#[test]
fn any_history_comes_to_rest_with_every_request_answered() {
    for seed in 0..300 {
        let mut lab = history(seed);
        assert!(lab.all_answered(), "seed {seed}");
        assert!(lab.world.clusters().iter().all(|cluster| cluster.running.is_none()), "seed {seed}");
    }
}

#[test]
fn the_same_seed_gives_the_same_history() {
    assert_eq!(history(1).world.take_happenings(), history(1).world.take_happenings());
}

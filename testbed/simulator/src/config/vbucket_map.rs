//! Which members hold which vBuckets.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::MemberId;

/// One vBucket's holders: the active copy, then the replicas. Empty slots come last.
type Chain = [Option<MemberId>; 4];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VbucketMap {
    /// How many slots of each chain are shown: one more than the replicas when it was last rebalanced.
    width: usize,
    chains: Vec<Chain>,
}

fn chain_of(holders: impl Iterator<Item = MemberId>) -> Chain {
    let mut chain = [None; 4];
    chain.iter_mut().zip(holders).for_each(|(slot, holder)| *slot = Some(holder));
    chain
}

fn survivors<'a>(chain: &'a Chain, gone: &'a [MemberId]) -> impl Iterator<Item = MemberId> + 'a {
    chain.iter().flatten().copied().filter(|holder| !gone.contains(holder))
}

fn is_led_by(chain: &Chain, members: &[MemberId]) -> bool {
    chain[0].is_some_and(|active| members.contains(&active))
}

impl VbucketMap {
    /// An even map in which, as in the server's, each node's replicas are spread over all the others.
    pub fn even(vbuckets: u16, replicas: u8, servers: &[MemberId]) -> Self {
        let (count, width) = (usize::from(vbuckets), usize::from(replicas) + 1);
        let chain = |vbucket: usize| {
            let mut candidates = servers.to_vec();
            let mut pick = vbucket * servers.len() / count;
            let mut digits = vbucket;
            chain_of((0..width.min(servers.len())).map(|_| {
                candidates.rotate_left(pick);
                let holder = candidates.remove(0);
                let choices = candidates.len().max(1);
                (pick, digits) = (digits % choices, digits / choices);
                holder
            }))
        };
        Self { width, chains: (0..count).map(chain).collect() }
    }

    /// This map with its holders exchanged one for one, if `servers` are equally many.
    pub fn swapped_onto(&self, servers: &[MemberId]) -> Option<Self> {
        let holders = self.holders();
        if holders.len() != servers.len() {
            return None;
        }
        let leaving = holders.iter().filter(|holder| !servers.contains(holder));
        let pairs: Vec<_> = leaving.zip(servers.iter().filter(|server| !holders.contains(server))).collect();
        let mut swapped = self.clone();
        for holder in swapped.chains.iter_mut().flatten().flatten() {
            if let Some((_, incoming)) = pairs.iter().find(|(outgoing, _)| *outgoing == holder) {
                *holder = **incoming;
            }
        }
        Some(swapped)
    }

    pub fn has_replicas(&self, replicas: u8) -> bool {
        self.width == usize::from(replicas) + 1
    }

    pub fn chains(&self) -> impl Iterator<Item = &[Option<MemberId>]> {
        self.chains.iter().map(|chain| &chain[..self.width.min(chain.len())])
    }

    pub fn holders(&self) -> BTreeSet<MemberId> {
        self.chains.iter().flatten().flatten().copied().collect()
    }

    pub fn holds(&self, member: MemberId) -> bool {
        self.chains.iter().any(|chain| chain.contains(&Some(member)))
    }

    /// Moves the first `done` of `parts` equal parts of the vBuckets to where `target` has them.
    pub fn move_towards(&mut self, target: &Self, done: usize, parts: usize) {
        let moved = self.chains.len() * done / parts;
        self.chains.iter_mut().zip(&target.chains).take(moved).for_each(|(chain, to)| *chain = *to);
        self.width = if done == parts { target.width } else { self.width.max(target.width) };
    }

    /// Takes `gone` out of every chain, and returns how many vBuckets lose their last copy.
    pub fn remove(&mut self, gone: &[MemberId]) -> u32 {
        let lost = self.would_lose(gone);
        self.chains.iter_mut().for_each(|chain| *chain = chain_of(survivors(chain, gone)));
        lost
    }

    /// Moves `leaving` to the end of each chain, as a graceful failover does.
    pub fn demote(&mut self, leaving: &[MemberId]) {
        for chain in &mut self.chains {
            chain.sort_by_key(|slot| (slot.is_none(), slot.is_some_and(|holder| leaving.contains(&holder))));
        }
    }

    /// Deals with nodes that restarted and so lost what they kept in memory. Where one held the active copy,
    /// an intact replica is promoted if `promote` allows; otherwise the vBucket starts empty and is counted.
    pub fn reprovision(&mut self, emptied: &[MemberId], promote: bool) -> u32 {
        let mut lost = 0;
        for chain in self.chains.iter_mut().filter(|chain| is_led_by(chain, emptied)) {
            match chain_of(survivors(chain, emptied)) {
                promoted @ [Some(_), ..] if promote => *chain = promoted,
                _ => lost += 1,
            }
        }
        lost
    }

    /// Gives each vBucket that has no copy a new, empty one.
    pub fn assign_lost(&mut self, servers: &[MemberId]) {
        let lost = self.chains.iter_mut().filter(|chain| chain[0].is_none());
        lost.zip(servers.iter().cycle()).for_each(|(chain, server)| chain[0] = Some(*server));
    }

    pub fn would_lose(&self, gone: &[MemberId]) -> u32 {
        self.chains
            .iter()
            .map(|chain| u32::from(chain[0].is_some() && survivors(chain, gone).count() == 0))
            .sum()
    }

    /// Whether some vBucket would have no copy, counting those that are lost already.
    pub fn would_lack_copies(&self, gone: &[MemberId]) -> bool {
        self.chains.iter().any(|chain| survivors(chain, gone).count() == 0)
    }

    pub fn would_lose_majority(&self, gone: &[MemberId]) -> bool {
        self.chains.iter().any(|chain| survivors(chain, gone).count() < self.width.div_ceil(2))
    }

    /// The replica holders that a failover of `gone` must ask which of them is the newest.
    pub fn must_consult(&self, gone: &[MemberId]) -> BTreeSet<MemberId> {
        let contested = |chain: &&Chain| is_led_by(chain, gone) && survivors(chain, gone).count() > 1;
        self.chains.iter().filter(contested).flat_map(|chain| survivors(chain, gone)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn servers(count: u32) -> Vec<MemberId> {
        (0..count).map(MemberId).collect()
    }

    #[test]
    fn an_even_map_gives_each_node_its_share_of_each_slot() {
        for (nodes, replicas) in [(1, 0), (2, 1), (3, 2), (5, 2), (7, 3)] {
            let map = VbucketMap::even(1024, replicas, &servers(nodes));
            for (server, slot) in servers(nodes).into_iter().flat_map(|s| (0..=replicas).map(move |n| (s, n)))
            {
                let held = map.chains().filter(|chain| chain[usize::from(slot)] == Some(server)).count();
                let share = 1024 / nodes as usize;
                assert!(held.abs_diff(share) <= share / 10, "{nodes} nodes, slot {slot}: {held} of {share}");
            }
            let distinct = |chain: &[_]| chain.iter().collect::<BTreeSet<_>>().len() == chain.len();
            assert!(map.chains().all(distinct));
        }
    }

    #[test]
    fn any_two_of_five_nodes_share_vbuckets_that_only_a_second_replica_saves() {
        for (a, b) in (0..5).flat_map(|a| (0..a).map(move |b| (MemberId(a), MemberId(b)))) {
            let lost = VbucketMap::even(1024, 1, &servers(5)).remove(&[a, b]);
            assert!((100..=104).contains(&lost), "{lost}");
            assert_eq!(VbucketMap::even(1024, 2, &servers(5)).remove(&[a, b]), 0);
        }
    }

    #[test]
    fn a_swap_moves_only_what_the_leaving_node_held() {
        let before = VbucketMap::even(64, 1, &servers(3));
        let after = before.swapped_onto(&[MemberId(1), MemberId(2), MemberId(3)]).unwrap();
        for (old, new) in before.chains().flatten().zip(after.chains().flatten()) {
            assert_eq!(*new, if *old == Some(MemberId(0)) { Some(MemberId(3)) } else { *old });
        }
    }
}

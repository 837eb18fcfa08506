//! From a seed to a script. Small clusters and short outages are the likeliest: they cost least to play, and
//! reach the same decisions.

use fastrand::Rng;

use super::{
    Api, Cue, Death, Event, Fate, REBALANCE_FAILURES, Script, Setting, Shape, VolumeLoss, Volumes, Who,
};

/// Histories share so many clusters, so that each needs to be founded only once.
const SHAPES: u64 = 2048;

struct Dice(Rng);

impl Script {
    pub fn draw(seed: u64) -> Self {
        let mut dice = Dice(Rng::with_seed(seed));
        let shape = Dice(Rng::with_seed(dice.0.u64(..SHAPES))).shape();
        let setting = dice.setting();
        let count = dice.weighted(&[(30, 2), (34, 3), (20, 4), (10, 5), (5, 7), (1, 12)]);
        let events = (0..count).map(|at| {
            // Most faults matter only while something is going on.
            let event = if at == 0 && !setting.from_scratch { dice.opening() } else { dice.event() };
            (if at == 0 && !setting.from_scratch { Cue::Ms(dice.0.u32(..3000)) } else { dice.cue() }, event)
        });
        Self { seed, shape, setting, events: events.collect() }
    }
}

impl Dice {
    fn weighted<T: Copy>(&mut self, choices: &[(u32, T)]) -> T {
        let mut left = self.0.u32(..choices.iter().map(|(weight, _)| weight).sum::<u32>());
        let chosen =
            choices.iter().find(|(weight, _)| left.checked_sub(*weight).map(|rest| left = rest).is_none());
        chosen.unwrap_or(&choices[0]).1
    }

    fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())]
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.0.u32(..count) == 0
    }

    fn shape(&mut self) -> Shape {
        let large = self.0.u8(6..=12);
        let size = self.weighted(&[(12, 1), (22, 2), (39, 3), (15, 4), (8, 5), (4, large)]);
        Shape {
            size,
            classes: self.weighted(&[(6, 1), (3, 2), (1, 3)]).min(size),
            volumes: self.weighted(&[(4, Volumes::None), (5, Volumes::Zonal), (1, Volumes::Local)]),
            replicas: self.weighted(&[(2, 0), (5, 1), (2, 2), (1, 3)]),
            release: self.weighted(&[(1, 0), (2, 1), (2, 2), (3, 3), (2, 4)]),
            failover_timeout_s: self.weighted(&[(6, 5), (3, 20), (1, 120)]),
            failover_count: self.weighted(&[(3, 1), (1, 3)]),
            anti_affinity: self.0.bool(),
            prioritizes_uptime: self.one_in(5),
        }
    }

    fn setting(&mut self) -> Setting {
        let prompt = self.0.u32(..2000);
        Setting {
            from_scratch: self.one_in(12),
            real_delays: self.one_in(10),
            latency_ms: self.weighted(&[(6, 0), (3, 10), (1, 100)]),
            approval_ms: self.weighted(&[(7, Some(prompt)), (1, Some(20_000)), (2, None)]),
            linger_s: if self.one_in(500) { 7200 } else { 0 },
            crash_after_write: None,
        }
    }

    fn cue(&mut self) -> Cue {
        match self.0.u8(..10) {
            0..5 => Cue::Writes(self.0.u16(1..40)),
            5..7 => Cue::Ms(self.0.u32(..1000)),
            7..9 => Cue::Ms(self.0.u32(..8000)),
            _ => Cue::Ms(self.0.u32(..40_000)),
        }
    }

    /// Some outages outlast the server's time-outs, and a few Ballast's longest wait.
    fn seconds(&mut self) -> u16 {
        let most = self.weighted(&[(60, 10), (28, 45), (10, 150), (2, 900)]);
        self.0.u16(most / 4..=most)
    }

    fn moment(&mut self) -> u16 {
        let most = self.weighted(&[(6, 2), (3, 12), (1, 40)]);
        self.0.u16(..=most)
    }

    fn who(&mut self) -> Who {
        if self.one_in(4) { Who::Newest } else { Who::Nth(self.0.u8(..12)) }
    }

    fn death(&mut self) -> Death {
        if self.one_in(3) { Death::Partition { s: self.seconds() } } else { Death::Crash }
    }

    fn opening(&mut self) -> Event {
        match self.0.u8(..10) {
            0..4 => self.edit(),
            4..9 => self.outage(),
            _ => self.event(),
        }
    }

    fn event(&mut self) -> Event {
        match self.0.u8(..100) {
            0..8 => self.edit(),
            8..14 => Event::Revert,
            14..20 => self.weighted(&[(3, Event::Approve), (2, Event::Reject), (1, Event::Retry)]),
            20..46 => self.outage(),
            46..58 => self.server_trouble(),
            58..66 => self.console(),
            66..82 => self.api_trouble(),
            _ => self.own_trouble(),
        }
    }

    fn edit(&mut self) -> Event {
        let (class, by, s) = (self.0.u8(..6), self.weighted(&[(7, 1), (2, 2), (1, 3)]), self.seconds());
        let replicas = self.0.u8(..=3);
        self.weighted(&[
            (10, Event::Grow { class, by }),
            (12, Event::Shrink { class, by }),
            (6, Event::Redefine { class }),
            (3, Event::Upgrade),
            (2, Event::AddClass),
            (3, Event::RemoveClass),
            (3, Event::SetReplicas(replicas)),
            (2, Event::AddBucket),
            (1, Event::TogglePolicy),
            (1, Event::BadImage { s }),
            (1, Event::InvalidEdit { s }),
            (1, Event::DeleteSecret { s }),
            (2, Event::Pause { s }),
            (2, Event::DeleteAndApply { s: s / 4 }),
        ])
    }

    fn outage(&mut self) -> Event {
        let (who, s, death, forced) = (self.who(), self.seconds(), self.death(), self.one_in(3));
        let fate = self.one_of(&[Fate::Reconnects, Fate::Reboots, Fate::Deleted, Fate::OutOfService]);
        let loss = self.weighted(&[
            (3, VolumeLoss::ClaimDeleted),
            (1, VolumeLoss::ClaimDoomed),
            (3, VolumeLoss::Vanished),
            (3, VolumeLoss::Wiped),
        ]);
        let times = self.0.u8(2..=10);
        self.weighted(&[
            (10, Event::DeletePod { who, forced }),
            (10, Event::Crash(who)),
            (1, Event::CrashLoop { who, times }),
            (6, Event::LoseVolume(who, loss)),
            (5, Event::LoseHost { who, s, fate }),
            (1, Event::LoseZone { who, s, fate }),
            (6, Event::Partition { who, s }),
            (5, Event::LoseOrchestrator(death)),
            (3, Event::LoseQuorum(who, death)),
        ])
    }

    fn server_trouble(&mut self) -> Event {
        let (who, s) = (self.who(), self.seconds());
        let reason = self.0.u8(..REBALANCE_FAILURES.len() as u8);
        let times = self.weighted(&[(30, 1), (8, 2), (1, 9)]);
        self.weighted(&[
            (6, Event::FailRebalance { reason, times }),
            (2, Event::SlowWarmup { s }),
            (2, Event::SlowRebalance { s }),
            (1, Event::BlockPort { who, s }),
            (1, Event::WithholdNames { s }),
        ])
    }

    fn console(&mut self) -> Event {
        let (who, graceful) = (self.who(), self.one_in(3));
        self.weighted(&[
            (2, Event::ConsoleRebalance { eject: None }),
            (1, Event::ConsoleRebalance { eject: Some(who) }),
            (2, Event::ConsoleStop),
            (3, Event::ConsoleFailover { who, graceful }),
            (2, Event::ConsoleAddNode),
        ])
    }

    fn api_trouble(&mut self) -> Event {
        let (of, s) = (self.one_of(&[Api::Kubernetes, Api::Servers]), self.moment() + 1);
        let (writes, silently, code) = (self.0.u8(1..=3), self.one_in(3), self.one_of(&[403, 429, 500]));
        self.weighted(&[
            (4, Event::LoseReplies { of, writes, silently }),
            (2, Event::TimeOuts { of, s }),
            (2, Event::KubernetesRefuses { code, s }),
            (1, Event::StaleWatches { s }),
            (1, Event::MissedWatchEvents { s }),
        ])
    }

    fn own_trouble(&mut self) -> Event {
        let s = self.moment();
        self.weighted(&[
            (6, Event::CrashAgent { s }),
            (3, Event::CrashControlPlane { s }),
            (2, Event::CutStream),
            (1, Event::SlowStream { s: s + 5 }),
            (2, Event::SecondAgent { s: s + 10 }),
            (2, Event::LoseDatabase),
            (1, Event::DatabaseFails { s: s + 1 }),
        ])
    }
}

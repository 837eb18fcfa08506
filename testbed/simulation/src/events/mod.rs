//! Playing a script's events, each on its cue.

mod console;
mod edits;
mod outages;
mod troubles;

use ballast_referee::Fact;
use ballast_simulator::Millis;
pub use console::Console;
pub use edits::Manifests;
pub use troubles::{Delivery, Troubles};

use crate::{
    script::{Cue, Event},
    stage::Stage,
};

/// An event that waits for writes comes anyway once there has been none for so long.
const WRITES_PATIENCE: Millis = 15_000;

/// How far the script has got.
#[derive(Default)]
pub struct Progress {
    next: usize,
    writes_to_go: Option<u16>,
    pub writes: u32,
    /// The faults that have yet to be mended, and how many of them keep Ballast from its work.
    lasting: u32,
    hindering: u32,
}

/// Whom a lasting fault is aimed at.
#[derive(Clone, Copy, PartialEq)]
enum Aim {
    Cluster,
    Ballast,
}

impl Stage {
    pub fn await_cue(&mut self) {
        match self.script.events.get(self.progress.next).map(|(cue, _)| *cue) {
            Some(Cue::Ms(length)) => self.after(length.into(), Self::play_next),
            Some(Cue::Writes(count)) => {
                self.progress.writes_to_go = Some(count);
                self.await_writes();
            }
            None => self.calm_if_mended(),
        }
    }

    fn await_writes(&mut self) {
        let before = (self.progress.next, self.progress.writes);
        self.after(WRITES_PATIENCE, move |stage| match (stage.progress.next, stage.progress.writes) {
            now if now == before => stage.play_next(),
            (next, _) if next == before.0 => stage.await_writes(),
            _ => {}
        });
    }

    fn cue_write(&mut self) {
        self.progress.writes += 1;
        self.progress.writes_to_go = self.progress.writes_to_go.map(|count| count.saturating_sub(1));
        if self.progress.writes_to_go == Some(0) {
            self.follow_through();
            self.play_next();
        }
    }

    fn play_next(&mut self) {
        let (_, event) = self.script.events[self.progress.next];
        self.progress.writes_to_go = None;
        self.say(format_args!("EVENT {event:?}"));
        match self.play(event) {
            Some(()) => self.tally.count_event(event),
            None => self.say(format_args!("  it finds nothing to act on")),
        }
        self.progress.next += 1;
        self.await_cue();
    }

    fn play(&mut self, event: Event) -> Option<()> {
        use Event::*;
        match event {
            Grow { .. }
            | Shrink { .. }
            | Redefine { .. }
            | Upgrade
            | AddClass
            | RemoveClass
            | SetReplicas(_)
            | AddBucket
            | TogglePolicy
            | Revert
            | BadImage { .. }
            | InvalidEdit { .. }
            | Pause { .. }
            | DeleteSecret { .. }
            | DeleteAndApply { .. } => self.edit(event),
            Approve => self.approve_all(),
            Reject => self.reject_all(),
            Retry => self.retry_all(),
            DeletePod { .. }
            | Crash(_)
            | CrashLoop { .. }
            | LoseVolume(..)
            | LoseHost { .. }
            | LoseZone { .. }
            | Partition { .. }
            | LoseOrchestrator(_)
            | LoseQuorum(..) => self.cause_outage(event),
            ConsoleRebalance { .. } | ConsoleStop | ConsoleFailover { .. } | ConsoleAddNode => {
                self.meddle(event)
            }
            _ => self.make_trouble(event),
        }
    }

    /// Tells the referee of a fault that has begun, and has it mended after `seconds`.
    fn lasts(&mut self, seconds: u16, aim: Aim, mend: impl FnOnce(&mut Self) + 'static) {
        let hinders = u32::from(aim == Aim::Ballast);
        (self.progress.lasting, self.progress.hindering) =
            (self.progress.lasting + 1, self.progress.hindering + hinders);
        let tell = move |stage: &mut Self| {
            stage.tell(Fact::Faulty(stage.progress.lasting > 0));
            if aim == Aim::Ballast {
                stage.tell(Fact::Hindered(stage.progress.hindering > 0));
            }
        };
        tell(self);
        let (_, event) = self.script.events[self.progress.next];
        self.after(Millis::from(seconds) * 1000, move |stage| {
            stage.say(format_args!("END of {event:?}"));
            mend(stage);
            (stage.progress.lasting, stage.progress.hindering) =
                (stage.progress.lasting - 1, stage.progress.hindering - hinders);
            tell(stage);
            stage.calm_if_mended();
        });
    }

    fn calm_if_mended(&mut self) {
        if self.progress.next == self.script.events.len() && self.progress.lasting == 0 {
            self.begin_calm();
        }
    }
}

//! Ballast's vocabulary: observations, steps, guards, findings and plans. No I/O and no clock.

pub mod config;
mod effect;
mod finding;
pub mod guard;
mod health;
mod ledger;
mod loss;
mod member;
mod names;
mod observation;
mod plan;
mod report;
mod spec;
mod step;
pub mod text;
mod time;

pub use config::{Config, ConfigObject, Values};
pub use effect::{Effect, Risk};
pub use finding::{Code, Finding, Severity, Wait};
pub use health::{Health, MemberStatus};
pub use ledger::{Attempts, Ledger, MemberRecord, Moves, RebalanceIntent, Setback, SetbackKind, Stage};
pub use loss::{BucketLoss, Loss};
pub use member::{Life, Member};
pub use names::{ClusterId, Fingerprint, MemberName, PlanId};
pub use observation::*;
pub use plan::{Plan, PlanState, PlannedStep, StepOutcome, StepRecord, Subject, Verdict};
pub use report::{Phase, PlanBrief, Report, Work};
pub use spec::{
    Class, Definition, Problem, ProblemKind, RecoveryPolicy, Service, Spec, Topology, Version, Wanted,
};
pub use step::{RebalanceOutcome, Recovery, Step};
pub use time::{Clock, Pace, Time};

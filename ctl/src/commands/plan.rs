//! `ballastctl plan`.

use std::ops::ControlFlow;

use anyhow::{Result, bail, ensure};
use ballast_model::{Plan, PlanState, Risk, StepRecord, text::printable};
use ballast_proto::PlanView;
use serde::Serialize;

use super::now;
use crate::{
    client::{Client, Event, PlanFilter},
    output::{self, Output},
    render::{self, Page, Tone},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List plans, newest first
    List {
        /// Only those that wait for approval
        #[arg(long)]
        pending: bool,
        /// Only those that have not ended
        #[arg(long)]
        open: bool,
        /// Only those of this cluster
        #[arg(long)]
        cluster: Option<String>,
    },
    /// Show a plan's effects and steps
    Show(Id),
    /// Follow a plan to its end; exit 0 only if it succeeds
    Watch(Id),
    /// Let a plan run
    Approve {
        #[command(flatten)]
        decision: Decision,
        /// Needed for a destructive plan
        #[arg(long)]
        accept_data_loss: bool,
    },
    /// Refuse a plan
    Reject(Decision),
    /// Give a blocked plan new attempts, or offer a rejected one again
    Retry(Id),
}

#[derive(clap::Args)]
pub struct Id {
    /// The plan's id
    plan: String,
}

#[derive(clap::Args)]
pub struct Decision {
    #[command(flatten)]
    id: Id,
    /// A note to keep with the decision
    #[arg(short = 'm', long, default_value = "", hide_default_value = true)]
    comment: String,
}

#[derive(Serialize)]
struct Document<'a> {
    #[serde(flatten)]
    plan: &'a Plan,
    risk: Risk,
    /// Left out of lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    steps: Option<&'a [StepRecord]>,
}

pub async fn run(command: Command, client: &Client, output: Output, yes: bool) -> Result<()> {
    let (verb, view) = match command {
        Command::List { pending, open, cluster } => {
            let plans = client.plans(&PlanFilter { cluster, pending_only: pending, open_only: open }).await?;
            let documents: Vec<_> =
                plans.iter().map(|plan| Document { plan, risk: plan.risk(), steps: None }).collect();
            let ids = plans.iter().map(|plan| &plan.id);
            return output.result(ids, &documents, render::plan::list(&plans, now()));
        }
        Command::Show(id) => {
            let view = client.plan(&id.plan).await?;
            return print(&view, render::plan::show(&view, now()), output);
        }
        Command::Watch(id) => return watch(&id.plan, client, output).await,
        Command::Approve { decision, accept_data_loss } => {
            let view = client.plan(&decision.id.plan).await?;
            check_approval(&view.plan, accept_data_loss)?;
            if !yes {
                ask(&view)?;
            }
            ("Approved", client.approve(view.plan.id.as_str(), accept_data_loss, decision.comment).await?)
        }
        Command::Reject(decision) => ("Rejected", client.reject(&decision.id.plan, decision.comment).await?),
        Command::Retry(id) => ("Retrying", client.retry(&id.plan).await?),
    };
    print(&view, render::plan::decided(verb, &view.plan), output)
}

fn print(PlanView { plan, steps }: &PlanView, text: Page, output: Output) -> Result<()> {
    output.result([&plan.id], &Document { plan, risk: plan.risk(), steps: Some(steps) }, text)
}

/// The control plane checks the same. This spares a person a question whose answer cannot count.
fn check_approval(plan: &Plan, accept_data_loss: bool) -> Result<()> {
    let Plan { id, state, cluster, .. } = plan;
    ensure!(
        plan.is_open(),
        "plan {id} has ended as {state}\nSee what waits now: ballastctl plan list --pending --cluster {cluster}"
    );
    if plan.state == PlanState::Pending && plan.risk() == Risk::Destructive && !accept_data_loss {
        let losses = plan.effects.iter().filter(|effect| effect.risk() == Risk::Destructive);
        let losses: String = losses.map(|effect| format!("! {}\n", printable(&effect.to_string()))).collect();
        let command = id.approve_command(plan.risk());
        bail!("plan {id} is destructive, and was not approved. It would:\n{losses}To accept that: {command}");
    }
    Ok(())
}

fn ask(view: &PlanView) -> Result<()> {
    let id = &view.plan.id;
    ensure!(
        output::can_ask(),
        "plan {id} was not approved: there is no terminal to ask on\n\
         Read it with `ballastctl plan show {id}`, then approve it with --yes."
    );
    output::remark(&render::plan::describe(view, now()))?;
    let question = match view.plan.risk() {
        Risk::Destructive => "Approve this plan and accept the loss of data?",
        Risk::Safe | Risk::Disruptive => "Approve this plan?",
    };
    ensure!(output::confirm(question)?, "plan {id} was not approved");
    Ok(())
}

async fn watch(id: &str, client: &Client, output: Output) -> Result<()> {
    let mut shown: Option<PlanView> = None;
    let mut interrupted = false;
    let on_event = |event| {
        let was_interrupted = std::mem::replace(&mut interrupted, matches!(event, Event::Interrupted(_)));
        match event {
            Event::Interrupted(_) if was_interrupted => {}
            Event::Interrupted(cause) => {
                output.progress(&Page::of(Tone::Warning, format!("{cause}; retrying")))?
            }
            Event::Update(view) => {
                if was_interrupted {
                    output.progress(&Page::of(Tone::Plain, "connected"))?;
                }
                output.progress(&render::plan::changes(shown.as_ref(), &view))?;
                // A rejected plan stays open, and nothing more will happen to it unasked.
                if !view.plan.is_open() || view.plan.state == PlanState::Rejected {
                    return Ok(ControlFlow::Break(view));
                }
                shown = Some(view);
            }
        }
        Ok(ControlFlow::Continue(()))
    };
    let view = client.watch_plan(id, on_event).await?;
    print(&view, Page::default(), output)?;
    let Plan { id, state, note, .. } = &view.plan;
    ensure!(*state == PlanState::Succeeded, "plan {id} was {state}: {}", printable(note));
    Ok(())
}

//! What a scenario can expect of a cluster. All that one expectation lists must be true together.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, Result, ensure};
use ballast_referee::{Channel, Tally};
use serde::Deserialize;
use serde_json::Value;

use super::probe::Probe;
use ballast_witness::{items, text};

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, default)]
pub struct Expectation {
    pods_created: Option<Count>,
    rebalances: Option<Count>,
    rebalances_failed: Option<Count>,
    failovers: Option<Count>,
    adds: Option<Count>,
    initialisations: Option<Count>,
    peak_pods: Option<Count>,

    pods: Option<Count>,
    claims: Option<Count>,
    members: Option<Count>,
    rebalancing: Option<bool>,
    at_spec: Option<bool>,

    phase: Option<String>,
    finding: Option<Finding>,
    plan: Option<Plan>,
    /// In all four channels.
    says: Vec<String>,
    kubectl: Option<Listing>,
    /// For each REST path, the values at JSON pointers.
    server: BTreeMap<String, BTreeMap<String, Value>>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(untagged, rename_all_fields = "kebab-case", deny_unknown_fields)]
#[serde(expecting = "a count is a number, or {at-least: NUMBER}")]
enum Count {
    Exactly(u64),
    AtLeast { at_least: u64 },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Finding {
    code: String,
    #[serde(default)]
    says: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Plan {
    state: String,
    risk: Option<String>,
    /// In `plan show`.
    #[serde(default)]
    says: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Listing {
    run: String,
    prints: String,
}

/// A count that only rises has passed its mark, so waiting is of no use.
#[derive(Debug)]
pub struct Overshot;

impl fmt::Display for Overshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("too many")
    }
}

impl Expectation {
    /// The error says what was expected and what was seen.
    pub async fn check(&self, probe: Probe<'_>, now: &Tally, mark: &Tally) -> Result<()> {
        self.check_tally(now, mark)?;
        self.check_report(probe).await?;
        if let Some(wanted) = &self.plan {
            let plan = probe.plan().await?;
            same("the plan's state", &wanted.state.as_str(), &text(&plan, "/state"))?;
            wanted
                .risk
                .iter()
                .try_for_each(|risk| same("the plan's risk", &risk.as_str(), &text(&plan, "/risk")))?;
            let shown = probe.bed.ctl(&["plan", "show", text(&plan, "/id")]).await?.success()?;
            has_words("the plan", &wanted.says, &shown)?;
        }
        for channel in Channel::ALL.into_iter().filter(|_| !self.says.is_empty()) {
            has_words(&channel.to_string(), &self.says, &probe.words(channel).await?)?;
        }
        if let Some(Listing { run, prints }) = &self.kubectl {
            let printed = probe.bed.kubectl(&run.split_whitespace().collect::<Vec<_>>()).await?.success()?;
            same(run, &flowed(prints), &flowed(&printed))?;
        }
        for (path, values) in &self.server {
            let document = probe.get(path).await?;
            for (pointer, wanted) in values {
                same(
                    &format!("{pointer} of {path}"),
                    wanted,
                    document.pointer(pointer).unwrap_or(&Value::Null),
                )?;
            }
        }
        Ok(())
    }

    fn check_tally(&self, now: &Tally, mark: &Tally) -> Result<()> {
        let rising = [
            ("pods-created", self.pods_created, now.pods_created - mark.pods_created),
            ("rebalances", self.rebalances, now.rebalances - mark.rebalances),
            ("rebalances-failed", self.rebalances_failed, now.rebalances_failed - mark.rebalances_failed),
            ("failovers", self.failovers, now.failovers - mark.failovers),
            ("adds", self.adds, now.adds - mark.adds),
            ("initialisations", self.initialisations, now.initialisations - mark.initialisations),
            ("peak-pods", self.peak_pods, now.peak_pods),
        ];
        for (name, wanted, seen) in rising {
            if let Some(Count::Exactly(wanted)) = wanted {
                same(name, &wanted, &seen.max(wanted)).context(Overshot)?;
            }
        }
        let levels = [
            ("pods", self.pods, now.pods),
            ("claims", self.claims, now.claims),
            ("members", self.members, now.members),
        ];
        for (name, wanted, seen) in rising.into_iter().chain(levels) {
            match wanted {
                Some(Count::Exactly(wanted)) => same(name, &wanted, &seen)?,
                Some(Count::AtLeast { at_least }) => same(name, &at_least, &seen.min(at_least))?,
                None => {}
            }
        }
        self.rebalancing.iter().try_for_each(|wanted| same("rebalancing", wanted, &now.rebalancing))?;
        self.at_spec.iter().try_for_each(|wanted| same("at-spec", wanted, &now.at_spec))
    }

    async fn check_report(&self, probe: Probe<'_>) -> Result<()> {
        if self.phase.is_none() && self.finding.is_none() {
            return Ok(());
        }
        let report = probe.report().await?;
        self.phase.iter().try_for_each(|phase| same("phase", &phase.as_str(), &text(&report, "/phase")))?;
        let Some(Finding { code, says }) = &self.finding else { return Ok(()) };
        let alike = items(&report, "/findings").filter(|finding| finding["code"] == *code);
        let words: Vec<_> =
            alike.flat_map(|it| ["/object", "/evidence", "/remedy"].map(|part| text(it, part))).collect();
        ensure!(!words.is_empty(), "expected a finding {code}, saw {}", report["findings"]);
        has_words(&format!("the finding {code}"), says, &words.join("\n"))
    }
}

fn same<T: PartialEq + fmt::Debug>(what: &str, wanted: &T, seen: &T) -> Result<()> {
    ensure!(wanted == seen, "{what}: expected {wanted:?}, saw {seen:?}");
    Ok(())
}

/// Where lines break does not matter.
fn flowed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn has_words(what: &str, wanted: &[String], seen: &str) -> Result<()> {
    let flowing = flowed(seen);
    for words in wanted {
        ensure!(flowing.contains(&flowed(words)), "expected {words:?} in {what}, saw:\n{seen}");
    }
    Ok(())
}

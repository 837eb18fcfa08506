//! Settings and buckets: one diff of what is declared against what the server has, driven by the table.

use ballast_model::{
    Activity, Code, ConfigObject, Effect, Risk, ServerView, Service, Spec, Step, Subject, Values,
    config::{BUCKET_QUOTA_MIB, DATA_QUOTA_MIB, Edit, Row, number},
    guard::Blocker,
    text,
};

use super::Facts;
use crate::{
    decision::{Draft, Proposal},
    patience,
};

pub fn match_declared_config(draft: &mut Draft, facts: &Facts) {
    let cluster = draft.cluster;
    let (Some(spec), Some(view), true) = (&cluster.wanted.spec, cluster.view(), cluster.is_initialised())
    else {
        return;
    };
    let forming = is_still_forming(draft, facts);
    let mut creating = false;
    for (object, declared) in &spec.config {
        draft.subject = Subject::Config(object.clone());
        let proposal = match (view.config.get(object), object) {
            (Some(observed), _) => edit(draft, facts, Difference { view, object, declared, observed }),
            (None, ConfigObject::Bucket(_)) if forming || creating => {
                let after = if forming { "the members have joined" } else { "the buckets before it exist" };
                draft.hold(object.to_string(), format!("{object} is created once {after}"));
                None
            }
            (None, ConfigObject::Bucket(name)) => {
                let values =
                    supported(view, object, declared).map(|(row, value)| (row.param.into(), value.clone()));
                let step = Step::CreateBucket { name: name.clone(), values: values.collect() };
                let effect = Effect::CreateBucket { name: name.clone() };
                Some(Proposal::new(step, "it is declared, and the server does not have it").with([effect]))
            }
            (None, _) => None,
        };
        if let Some(proposal) = proposal.filter(|proposal| can_ever_fit(draft, spec, view, &proposal.step)) {
            draft.act(proposal);
            creating |= draft
                .decision
                .steps
                .last()
                .is_some_and(|last| matches!(last.step, Step::CreateBucket { .. }));
        }
    }
    explain_buckets(draft, facts, spec, view);
}

/// A bucket made before the first rebalance would have to be moved by it.
fn is_still_forming(draft: &mut Draft, facts: &Facts) -> bool {
    !facts.ledger.formed
        && facts
            .roster
            .newcomers()
            .any(|member| !draft.has_passed(member.record.created_at, patience::STRAGGLER))
}

/// The declared values that the cluster's compatibility level takes. One unknown key fails a whole request.
fn supported<'a>(
    view: &'a ServerView,
    object: &ConfigObject,
    declared: &'a Values,
) -> impl Iterator<Item = (&'static Row, &'a String)> {
    let rows = object.rows().iter().filter(|row| row.since <= view.level);
    rows.filter_map(|row| Some((row, declared.get(row.param)?)))
}

#[derive(Clone, Copy)]
struct Difference<'a> {
    view: &'a ServerView,
    object: &'a ConfigObject,
    declared: &'a Values,
    observed: &'a Values,
}

/// A value that the server does not report is never drift: that is how endless updates begin.
fn edit(draft: &mut Draft, facts: &Facts, difference: Difference) -> Option<Proposal> {
    let Difference { view, object, declared, observed } = difference;
    let (mut values, mut effects) = (Values::new(), Vec::new());
    let indexes_exist =
        *object == ConfigObject::Indexes && facts.roster.live().any(|m| m.runs(Service::Index));
    for (row, to) in supported(view, object, declared) {
        let from = observed.get(row.param).filter(|from| *from != to);
        let Some(from) = from else { continue };
        let spelt =
            |value: &str| if value.is_empty() { "unset".into() } else { format!("{value}{}", row.unit) };
        let judged = match row.edit {
            Edit::Safe if !indexes_exist || from.is_empty() => None,
            Edit::Judged(judge) => judge(from, to),
            Edit::Safe | Edit::Fixed => {
                let evidence =
                    format!("{object}: {} is {} and cannot become {}", row.field, spelt(from), spelt(to));
                draft.remark(
                    Code::ChangeRefused,
                    object,
                    evidence,
                    "Put the field back as the server has it.",
                );
                continue;
            }
        };
        let (risk, consequence) = judged.unwrap_or((Risk::Safe, ""));
        values.insert(row.param.into(), to.clone());
        effects.push(Effect::Change {
            object: object.clone(),
            field: row.field.into(),
            from: spelt(from),
            to: spelt(to),
            risk,
            consequence: consequence.into(),
        });
    }
    effects.first()?;
    let always_sent = supported(view, object, declared).filter(|(row, _)| row.always_sent);
    values.extend(always_sent.map(|(row, value)| (row.param.into(), value.clone())));
    let step = Step::Configure { object: object.clone(), values };
    Some(Proposal::new(step, "the manifest and the server differ").with(effects))
}

/// A write that does not fit now may once another has run. If the manifests do not add up, it never will.
fn can_ever_fit(draft: &mut Draft, spec: &Spec, view: &ServerView, step: &Step) -> bool {
    let Err(Blocker::OverQuota { .. }) = draft.check(step) else { return true };
    let undeclared = view.config.iter().filter(|(object, _)| !spec.config.contains_key(object));
    let buckets: Vec<_> = spec
        .config
        .iter()
        .chain(undeclared)
        .filter_map(|(of, values)| Some((of, number(values, BUCKET_QUOTA_MIB)?)))
        .collect();
    let needed_mib = buckets.iter().map(|(_, mib)| *mib).fold(0, u64::saturating_add);
    let quota_mib = spec.config.get(&ConfigObject::Pool).and_then(|values| number(values, DATA_QUOTA_MIB));
    let Some(quota_mib) = quota_mib.filter(|&quota_mib| needed_mib > quota_mib) else { return true };
    let shares = text::quoted(&text::list(buckets.iter().map(|(bucket, mib)| format!("{bucket} {mib}Mi"))));
    let evidence = format!(
        "cannot {step}: the buckets need {needed_mib}Mi and dataServiceMemoryQuota is {quota_mib}Mi ({shares})"
    );
    let remedy = "Raise spec.cluster.dataServiceMemoryQuota, or lower a bucket's memoryQuota.";
    draft.find(Code::QuotaExceeded, step.subject(), evidence, remedy);
    false
}

fn explain_buckets(draft: &mut Draft, facts: &Facts, spec: &Spec, view: &ServerView) {
    let quiet = view.activity == Activity::Idle && facts.roster.live().all(|member| !member.is_down());
    for (name, map) in &view.buckets {
        let object = ConfigObject::Bucket(name.clone());
        if spec.manages_buckets && !spec.config.contains_key(&object) && !spec.unusable_buckets.contains(name)
        {
            let evidence = format!("the server has {object}, which no resource declares");
            let remedy = "Ballast does not drop buckets. Declare it, or delete it in the server's console.";
            draft.remark(Code::BucketUndeclared, &object, evidence, remedy);
        }
        if quiet && !map.ready {
            draft.subject = Subject::Config(object.clone());
            draft.hold(object.to_string(), format!("{object} is not ready on every node"));
        }
    }
}

use ballast_model::{StepOutcome, Time};
use tempfile::TempDir;

use super::{
    migrate::MIGRATIONS,
    plans::{ENDED_PLANS_PER_CLUSTER_MAX, PLANS_OF_GONE_CLUSTERS_MAX},
    steps::STEPS_PER_PLAN_MAX,
    *,
};
use crate::tests::script;

async fn fresh() -> (TempDir, Store) {
    let folder = TempDir::new().unwrap();
    let store = Store::open(&folder.path().join("db")).await.unwrap();
    (folder, store)
}

fn plan(cluster: &str, number: i64, ended: bool) -> Plan {
    let (id, at) = (format!("{cluster}{number}").into(), Time::from_unix_ms(number));
    Plan {
        ended_at: ended.then_some(at),
        ..script::plan(id, &format!("eu/shop/{cluster}").parse().unwrap(), at)
    }
}

fn step(plan: &Plan, number: i64) -> (PlanId, StepRecord) {
    let (step, sent_at) = (script::planned("act"), Time::from_unix_ms(number));
    (
        plan.id.clone(),
        StepRecord { step, outcome: StepOutcome::Running, detail: String::new(), sent_at, ended_at: None },
    )
}

async fn put(store: &Store, plans: &[Plan], new_steps: &[(PlanId, StepRecord)]) -> Result<(), StoreError> {
    store.commit(&plans[0].cluster, Batch { plans, new_steps, ..Batch::default() }).await.map(drop)
}

async fn number(store: &Store, sql: &'static str) -> i64 {
    sqlx::query_scalar(sql).fetch_one(&store.writer).await.unwrap()
}

#[tokio::test]
async fn every_commit_is_synced_to_a_write_ahead_log() {
    let (_folder, store) = fresh().await;
    let mode: String = sqlx::query_scalar("PRAGMA journal_mode").fetch_one(&store.writer).await.unwrap();
    assert_eq!((mode.as_str(), number(&store, "PRAGMA synchronous").await), ("wal", 2));
}

#[tokio::test]
async fn an_upgrade_keeps_the_data_and_the_older_release_then_refuses_the_database() {
    let (folder, store) = fresh().await;
    put(&store, &[plan("cb", 1, false)], &[]).await.unwrap();
    let newer = [MIGRATIONS, &["ALTER TABLE plans ADD COLUMN extra BIGINT NOT NULL DEFAULT 7"]].concat();
    for _ in 0..2 {
        migrate::apply(&store.writer, &newer).await.unwrap();
    }
    assert_eq!(number(&store, "SELECT extra FROM plans").await, 7);
    store.close().await;

    let refusal = Store::open(&folder.path().join("db")).await.err().unwrap();
    assert!(
        matches!(refusal, StoreError::NewerSchema { known, .. } if known == MIGRATIONS.len()),
        "{refusal}"
    );
}

#[tokio::test]
async fn a_failed_upgrade_changes_nothing() {
    let (_folder, store) = fresh().await;
    let broken = [MIGRATIONS, &["DROP TABLE agents", "NOT SQL"]].concat();
    assert!(migrate::apply(&store.writer, &broken).await.is_err());
    migrate::apply(&store.writer, MIGRATIONS).await.unwrap();
    assert_eq!(number(&store, "SELECT COUNT(*) FROM agents").await, 0);
}

#[tokio::test]
async fn a_batch_that_reuses_another_clusters_plan_id_stores_nothing() {
    let (_folder, store) = fresh().await;
    let theirs = plan("a", 1, false);
    put(&store, std::slice::from_ref(&theirs), &[]).await.unwrap();
    let ours = [plan("b", 1, false), Plan { id: theirs.id.clone(), ..plan("b", 2, false) }];
    assert!(matches!(put(&store, &ours, &[]).await, Err(StoreError::PlanIdTaken(_))));
    assert_eq!(store.open_plans().await.unwrap(), [theirs]);
}

#[tokio::test]
async fn only_a_clusters_oldest_ended_plans_are_dropped_and_their_steps_with_them() {
    let (_folder, store) = fresh().await;
    put(&store, &[plan("other", 0, true)], &[]).await.unwrap();
    let plans: Vec<_> =
        (0..=ENDED_PLANS_PER_CLUSTER_MAX + 1).map(|number| plan("cb", number, number > 0)).collect();
    put(&store, &plans, &[step(&plans[1], 0)]).await.unwrap();

    for (id, kept) in [("other0", true), ("cb0", true), ("cb1", false), ("cb2", true)] {
        assert_eq!(store.plan(&id.into()).await.unwrap().is_some(), kept, "{id}");
    }
    assert_eq!(number(&store, "SELECT COUNT(*) FROM steps").await, 0);
}

#[tokio::test]
async fn deleted_clusters_share_one_allowance_of_plans() {
    let (_folder, store) = fresh().await;
    put(&store, &[plan("live", 0, true)], &[]).await.unwrap();
    let each = ENDED_PLANS_PER_CLUSTER_MAX;
    for cluster in 0..=PLANS_OF_GONE_CLUSTERS_MAX / each {
        let plans: Vec<_> =
            (0..each).map(|n| plan(&format!("gone{cluster}-"), cluster * each + n, true)).collect();
        let batch = Batch { cluster: Some(ClusterChange::Remove), plans: &plans, ..Batch::default() };
        store.commit(&plans[0].cluster, batch).await.unwrap();
    }
    assert_eq!(number(&store, "SELECT COUNT(*) FROM plans").await, PLANS_OF_GONE_CLUSTERS_MAX + 1);
    assert!(store.gone_clusters().await.unwrap().iter().all(|id| id.name != "gone0-"));
}

#[tokio::test]
async fn a_plan_keeps_its_latest_steps() {
    let (_folder, store) = fresh().await;
    let plans = [plan("cb", 0, false)];
    let steps: Vec<_> = (0..STEPS_PER_PLAN_MAX + 5).map(|number| step(&plans[0], number)).collect();
    put(&store, &plans, &steps).await.unwrap();
    let kept = store.plan(&plans[0].id).await.unwrap().unwrap().steps;
    assert!(kept.iter().eq(steps[5..].iter().map(|(_, record)| record)));
}

/// The sample is what version 1 stored. If this fails, add a migration: never edit the sample.
#[tokio::test]
async fn a_database_of_version_1_opens_with_nothing_lost() {
    let sample: serde_json::Value =
        serde_json::from_str(include_str!("migrations/0001_sample.json")).unwrap();
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("db");
    sqlx::any::install_default_drivers();
    let old = sqlx::AnyPool::connect(&format!("sqlite://{}?mode=rwc", file.display())).await.unwrap();
    migrate::apply(&old, &MIGRATIONS[..1]).await.unwrap();
    for (insert, part) in [
        ("INSERT INTO clusters VALUES ('eu/shop/cb', $1)", "summary"),
        ("INSERT INTO plans VALUES ('p1', 'eu/shop/cb', 0, 'superseded', 1, 5, $1)", "plan"),
        ("INSERT INTO steps VALUES ('p1', 1, 4, $1)", "step"),
    ] {
        sqlx::query(insert).bind(sample[part].to_string()).execute(&old).await.unwrap();
    }
    old.close().await;

    let store = Store::open(&file).await.unwrap();
    let (clusters, view) =
        (store.clusters().await.unwrap(), store.plan(&"p1".into()).await.unwrap().unwrap());
    assert_eq!(
        serde_json::json!({ "summary": clusters[0].1, "plan": view.plan, "step": view.steps[0] }),
        sample
    );
}

//! Plans with their verdicts.

use std::{fmt, str::FromStr};

use ballast_model::{ClusterId, Plan, PlanId};
use ballast_proto::PlanView;
use sqlx::{AnyConnection, AssertSqlSafe};

use super::{Store, StoreError, decode_all, steps};

pub(super) const ENDED_PLANS_PER_CLUSTER_MAX: i64 = 100;
/// Of all deleted clusters together, or a namespace that keeps trying new names would fill the disk.
pub(super) const PLANS_OF_GONE_CLUSTERS_MAX: i64 = 1000;

#[derive(Default)]
pub struct PlanFilter {
    pub cluster: Option<ClusterId>,
    pub pending_only: bool,
    pub open_only: bool,
    pub after: Option<PlanCursor>,
}

/// A place in the list of plans, which stays good when plans come and go.
pub struct PlanCursor {
    created_ms: i64,
    id: PlanId,
}

impl PlanCursor {
    pub fn at(plan: &Plan) -> Self {
        Self { created_ms: plan.created_at.unix_ms(), id: plan.id.clone() }
    }
}

impl fmt::Display for PlanCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.created_ms, self.id)
    }
}

impl FromStr for PlanCursor {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (created_ms, id) = text.split_once('/').ok_or(())?;
        Ok(Self { created_ms: created_ms.parse().map_err(drop)?, id: id.into() })
    }
}

impl Store {
    /// A plan and its steps as they were at one moment.
    pub async fn plan(&self, id: &PlanId) -> Result<Option<PlanView>, StoreError> {
        let mut snapshot = self.readers.begin().await?;
        let json: Option<String> = sqlx::query_scalar("SELECT plan_json FROM plans WHERE id = $1")
            .bind(id.as_str())
            .fetch_optional(&mut *snapshot)
            .await?;
        let Some(json) = json else { return Ok(None) };
        Ok(Some(PlanView { plan: serde_json::from_str(&json)?, steps: steps::of(&mut snapshot, id).await? }))
    }

    /// Oldest first.
    pub async fn open_plans(&self) -> Result<Vec<Plan>, StoreError> {
        let sql = "SELECT plan_json FROM plans WHERE ended_ms IS NULL ORDER BY created_ms, id";
        decode_all(sqlx::query_scalar(sql).fetch_all(&self.readers).await?)
    }

    /// Newest first.
    pub async fn plans(&self, filter: &PlanFilter, limit: u16) -> Result<Vec<Plan>, StoreError> {
        // One statement with an OR for each filter could use no index. Only these literals are spliced in.
        let cluster = if filter.cluster.is_some() { "cluster = $1" } else { "$1 = ''" };
        let state = match (filter.pending_only, filter.open_only) {
            (true, _) => "AND ended_ms IS NULL AND state = 'pending'",
            (false, true) => "AND ended_ms IS NULL",
            (false, false) => "",
        };
        let sql = format!(
            "SELECT plan_json FROM plans WHERE {cluster} {state} AND (created_ms, id) < ($2, $3)
             ORDER BY created_ms DESC, id DESC LIMIT $4"
        );
        let query = sqlx::query_scalar(AssertSqlSafe(sql))
            .bind(filter.cluster.as_ref().map(ClusterId::to_string).unwrap_or_default())
            .bind(filter.after.as_ref().map_or(i64::MAX, |after| after.created_ms))
            .bind(filter.after.as_ref().map_or("", |after| after.id.as_str()))
            .bind(i64::from(limit));
        decode_all(query.fetch_all(&self.readers).await?)
    }

    /// The deleted clusters whose plans are still kept.
    pub async fn gone_clusters(&self) -> Result<Vec<ClusterId>, StoreError> {
        let sql = "SELECT DISTINCT cluster FROM plans WHERE cluster_gone = 1";
        let ids: Vec<String> = sqlx::query_scalar(sql).fetch_all(&self.readers).await?;
        ids.iter().map(|id| id.parse().map_err(StoreError::Damaged)).collect()
    }
}

pub(super) async fn put(database: &mut AnyConnection, plan: &Plan) -> Result<(), StoreError> {
    let written = sqlx::query(
        "INSERT INTO plans (id, cluster, state, created_ms, ended_ms, plan_json) VALUES ($1, $2, $3, $4, $5, $6)
         ON CONFLICT (id) DO UPDATE
         SET state = excluded.state, ended_ms = excluded.ended_ms, plan_json = excluded.plan_json
         WHERE plans.cluster = excluded.cluster",
    )
    .bind(plan.id.as_str())
    .bind(plan.cluster.to_string())
    .bind(plan.state.to_string())
    .bind(plan.created_at.unix_ms())
    .bind(plan.ended_at.map(|at| at.unix_ms()))
    .bind(serde_json::to_string(plan)?)
    .execute(database)
    .await?;
    // Ids are short, so two can meet. The review that fails here draws another when it is retried.
    if written.rows_affected() == 1 { Ok(()) } else { Err(StoreError::PlanIdTaken(plan.id.clone())) }
}

pub(super) async fn trim(database: &mut AnyConnection, cluster: &ClusterId) -> Result<(), StoreError> {
    sqlx::query(
        "DELETE FROM plans WHERE cluster = $1 AND ended_ms IS NOT NULL AND id NOT IN (
             SELECT id FROM plans WHERE cluster = $1 AND ended_ms IS NOT NULL ORDER BY ended_ms DESC, id LIMIT $2
         )",
    )
    .bind(cluster.to_string())
    .bind(ENDED_PLANS_PER_CLUSTER_MAX)
    .execute(database)
    .await?;
    Ok(())
}

pub(super) async fn mark_cluster_gone(
    database: &mut AnyConnection,
    cluster: &ClusterId,
) -> Result<(), StoreError> {
    sqlx::query("UPDATE plans SET cluster_gone = 1 WHERE cluster = $1")
        .bind(cluster.to_string())
        .execute(&mut *database)
        .await?;
    sqlx::query(
        "DELETE FROM plans WHERE cluster_gone = 1 AND id NOT IN (
             SELECT id FROM plans WHERE cluster_gone = 1 ORDER BY ended_ms DESC, id DESC LIMIT $1
         )",
    )
    .bind(PLANS_OF_GONE_CLUSTERS_MAX)
    .execute(database)
    .await?;
    Ok(())
}

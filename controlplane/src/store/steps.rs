//! The steps that were sent for each plan.

use ballast_model::{PlanId, StepOutcome, StepRecord, Time};
use sqlx::AnyConnection;

use super::{Store, StoreError, decode_all};

pub(super) const STEPS_PER_PLAN_MAX: i64 = 1000;

#[derive(Clone, Debug, PartialEq)]
pub struct StepKey {
    pub plan: PlanId,
    pub number: i64,
}

#[derive(Debug)]
pub enum StepChange {
    End(StepKey, StepRecord),
    Forget(StepKey),
}

impl StepChange {
    pub fn end(key: StepKey, record: StepRecord, outcome: StepOutcome, detail: &str, now: Time) -> Self {
        let ended_at = Some(now.max(record.sent_at));
        Self::End(key, StepRecord { outcome, detail: detail.into(), ended_at, ..record })
    }
}

impl Store {
    /// For start-up: results come only on the stream that carried the order, and those streams are gone.
    pub async fn give_up_running_steps(&self, now: Time) -> Result<(), StoreError> {
        let mut transaction = self.writer.begin().await?;
        let rows: Vec<(String, i64, String)> =
            sqlx::query_as("SELECT plan_id, number, record_json FROM steps WHERE ended_ms IS NULL")
                .fetch_all(&mut *transaction)
                .await?;
        for (plan, number, json) in rows {
            let (key, record) = (StepKey { plan: plan.into(), number }, serde_json::from_str(&json)?);
            let detail = "the control plane stopped before the result came";
            change(&mut transaction, &StepChange::end(key, record, StepOutcome::Unknown, detail, now))
                .await?;
        }
        Ok(transaction.commit().await?)
    }
}

pub(super) async fn of(database: &mut AnyConnection, plan: &PlanId) -> Result<Vec<StepRecord>, StoreError> {
    let query = sqlx::query_scalar("SELECT record_json FROM steps WHERE plan_id = $1 ORDER BY number");
    decode_all(query.bind(plan.as_str()).fetch_all(database).await?)
}

pub(super) async fn append(
    database: &mut AnyConnection,
    plan: &PlanId,
    record: &StepRecord,
) -> Result<StepKey, StoreError> {
    let number: i64 = sqlx::query_scalar(
        "INSERT INTO steps (plan_id, number, record_json)
         VALUES ($1, (SELECT COALESCE(MAX(number), 0) + 1 FROM steps WHERE plan_id = $1), $2) RETURNING number",
    )
    .bind(plan.as_str())
    .bind(serde_json::to_string(record)?)
    .fetch_one(&mut *database)
    .await?;
    if number > STEPS_PER_PLAN_MAX {
        sqlx::query("DELETE FROM steps WHERE plan_id = $1 AND number <= $2")
            .bind(plan.as_str())
            .bind(number - STEPS_PER_PLAN_MAX)
            .execute(database)
            .await?;
    }
    Ok(StepKey { plan: plan.clone(), number })
}

pub(super) async fn change(database: &mut AnyConnection, change: &StepChange) -> Result<(), StoreError> {
    let query = match change {
        StepChange::End(key, record) => {
            sqlx::query("UPDATE steps SET ended_ms = $3, record_json = $4 WHERE plan_id = $1 AND number = $2")
                .bind(key.plan.as_str())
                .bind(key.number)
                .bind(record.ended_at.map(Time::unix_ms))
                .bind(serde_json::to_string(record)?)
        }
        StepChange::Forget(key) => sqlx::query("DELETE FROM steps WHERE plan_id = $1 AND number = $2")
            .bind(key.plan.as_str())
            .bind(key.number),
    };
    query.execute(database).await?;
    Ok(())
}

//! The last word on each cluster, so that a restarted control plane can list it before its agent is back.

use ballast_model::{ClusterId, Health, Report, Time};
use serde::{Deserialize, Serialize};
use sqlx::AnyConnection;

use super::{Store, StoreError, plans};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub uid: String,
    pub observed_at: Time,
    pub health: Health,
    pub report: Report,
}

impl Summary {
    /// A later observation that shows the same is not worth a write.
    pub fn says_the_same_as(&self, other: &Self) -> bool {
        (&self.uid, &self.health, &self.report) == (&other.uid, &other.health, &other.report)
    }
}

pub enum ClusterChange<'a> {
    Put(&'a Summary),
    Remove,
}

impl Store {
    pub async fn clusters(&self) -> Result<Vec<(ClusterId, Summary)>, StoreError> {
        let rows: Vec<(String, String)> =
            sqlx::query_as("SELECT id, summary_json FROM clusters").fetch_all(&self.readers).await?;
        rows.iter()
            .map(|(id, json)| Ok((id.parse().map_err(StoreError::Damaged)?, serde_json::from_str(json)?)))
            .collect()
    }
}

pub(super) async fn change(
    database: &mut AnyConnection,
    cluster: &ClusterId,
    change: ClusterChange<'_>,
) -> Result<(), StoreError> {
    match change {
        ClusterChange::Put(summary) => {
            sqlx::query(
                "INSERT INTO clusters (id, summary_json) VALUES ($1, $2)
                 ON CONFLICT (id) DO UPDATE SET summary_json = excluded.summary_json",
            )
            .bind(cluster.to_string())
            .bind(serde_json::to_string(summary)?)
            .execute(database)
            .await?;
            Ok(())
        }
        ClusterChange::Remove => {
            sqlx::query("DELETE FROM clusters WHERE id = $1")
                .bind(cluster.to_string())
                .execute(&mut *database)
                .await?;
            plans::mark_cluster_gone(database, cluster).await
        }
    }
}

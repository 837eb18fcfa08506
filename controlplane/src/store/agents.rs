//! The agents that have been invited or have connected.

use ballast_model::Time;

use super::{Store, StoreError};
use crate::identity::AgentId;

#[derive(Debug, PartialEq)]
pub struct AgentRecord {
    pub id: AgentId,
    /// Empty if it has never connected.
    pub version: String,
    pub last_seen: Option<Time>,
}

impl Store {
    pub async fn record_invitation(&self, agent: &AgentId) -> Result<(), StoreError> {
        sqlx::query(
            "INSERT INTO agents (site, namespace, version) VALUES ($1, $2, '') ON CONFLICT DO NOTHING",
        )
        .bind(agent.site())
        .bind(agent.namespace())
        .execute(&self.writer)
        .await?;
        Ok(())
    }

    /// Needs no invitation on record: a credential stays good when the database is lost.
    pub async fn record_contact(&self, agent: &AgentId, version: &str, at: Time) -> Result<(), StoreError> {
        sqlx::query(
            "INSERT INTO agents (site, namespace, version, last_seen_ms) VALUES ($1, $2, $3, $4)
             ON CONFLICT (site, namespace)
             DO UPDATE SET version = excluded.version, last_seen_ms = excluded.last_seen_ms",
        )
        .bind(agent.site())
        .bind(agent.namespace())
        .bind(version)
        .bind(at.unix_ms())
        .execute(&self.writer)
        .await?;
        Ok(())
    }

    pub async fn agents(&self, after: Option<&AgentId>, limit: u16) -> Result<Vec<AgentRecord>, StoreError> {
        let rows: Vec<(String, String, String, Option<i64>)> = sqlx::query_as(
            "SELECT site, namespace, version, last_seen_ms FROM agents
             WHERE (site, namespace) > ($1, $2) ORDER BY site, namespace LIMIT $3",
        )
        .bind(after.map_or("", AgentId::site))
        .bind(after.map_or("", AgentId::namespace))
        .bind(i64::from(limit))
        .fetch_all(&self.readers)
        .await?;
        let records = rows.into_iter().map(|(site, namespace, version, last_seen_ms)| {
            let id =
                AgentId::new(&site, &namespace).map_err(|error| StoreError::Damaged(error.to_string()))?;
            Ok(AgentRecord { id, version, last_seen: last_seen_ms.map(Time::from_unix_ms) })
        });
        records.collect()
    }
}

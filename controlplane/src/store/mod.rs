//! What must outlive the process. Apart from opening, every statement is SQL that PostgreSQL takes too.

mod agents;
mod clusters;
mod migrate;
mod plans;
mod records;
mod steps;
#[cfg(test)]
mod tests;

use std::{io, os::unix::ffi::OsStrExt, path::Path};

use ballast_model::{ClusterId, Plan, PlanId, StepRecord};
pub use clusters::{ClusterChange, Summary};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
pub use plans::{PlanCursor, PlanFilter};
pub use records::Records;
use serde::de::DeserializeOwned;
use sqlx::{AnyPool, any::AnyPoolOptions};
pub use steps::{StepChange, StepKey};

use crate::data_dir;

const READERS_MAX: u32 = 4;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(transparent)]
    File(#[from] io::Error),
    #[error("{0}")]
    Database(sqlx::Error),
    #[error("a record is damaged: {0}")]
    Damaged(String),
    #[error(
        "its schema has version {found}, and this release knows only up to {known}; run the newer release \
         that wrote it, or restore a backup from before the upgrade"
    )]
    NewerSchema { found: i64, known: usize },
    #[error("another cluster's plan has the id {0}")]
    PlanIdTaken(PlanId),
}

// Not `#[from]`: sqlx's messages already hold their causes, which a chain of sources would print twice.
impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(error)
    }
}

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

#[derive(Clone)]
pub struct Store {
    /// SQLite has one writer. Queueing for it here is fair, where its own lock makes writers sleep and retry.
    writer: AnyPool,
    readers: AnyPool,
}

/// Changes to one cluster that are stored together or not at all.
#[derive(Default)]
pub struct Batch<'a> {
    pub cluster: Option<ClusterChange<'a>>,
    pub plans: &'a [Plan],
    pub ended_steps: &'a [StepChange],
    pub new_steps: &'a [(PlanId, StepRecord)],
}

impl Batch<'_> {
    pub fn is_empty(&self) -> bool {
        self.cluster.is_none() && !self.touches_plans()
    }

    pub fn touches_plans(&self) -> bool {
        !(self.plans.is_empty() && self.ended_steps.is_empty() && self.new_steps.is_empty())
    }
}

impl Store {
    /// `file` is an absolute path.
    pub async fn open(file: &Path) -> Result<Self, StoreError> {
        sqlx::any::install_default_drivers();
        // SQLite would make it readable by everyone. Its other files take this one's mode.
        data_dir::open_private(file)?;
        let url = format!("sqlite:{}", percent_encode(file.as_os_str().as_bytes(), NON_ALPHANUMERIC));
        let writer = connect(&url, 1).await?;
        migrate::apply(&writer, migrate::MIGRATIONS).await?;
        Ok(Self { writer, readers: connect(&url, READERS_MAX).await? })
    }

    /// Returns once the batch is on the disk, with the keys of its new steps. An empty batch costs nothing.
    pub async fn commit(&self, cluster: &ClusterId, batch: Batch<'_>) -> Result<Vec<StepKey>, StoreError> {
        if batch.is_empty() {
            return Ok(Vec::new());
        }
        let mut transaction = self.writer.begin().await?;
        for plan in batch.plans {
            plans::put(&mut transaction, plan).await?;
        }
        for change in batch.ended_steps {
            steps::change(&mut transaction, change).await?;
        }
        let mut keys = Vec::new();
        for (plan, record) in batch.new_steps {
            keys.push(steps::append(&mut transaction, plan, record).await?);
        }
        if !batch.plans.iter().all(Plan::is_open) {
            plans::trim(&mut transaction, cluster).await?;
        }
        if let Some(change) = batch.cluster {
            clusters::change(&mut transaction, cluster, change).await?;
        }
        transaction.commit().await?;
        Ok(keys)
    }

    pub async fn close(&self) {
        self.readers.close().await;
        self.writer.close().await;
    }
}

async fn connect(url: &str, connections_max: u32) -> sqlx::Result<AnyPool> {
    // FULL syncs the log at every commit. With less, a power cut could undo an acknowledged approval.
    const SETTINGS: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON";
    // A pool retries a failing `after_connect` until it times out, which would hide why a file is unusable.
    let mut first = <sqlx::AnyConnection as sqlx::Connection>::connect(url).await?;
    sqlx::raw_sql(SETTINGS).execute(&mut first).await?;
    sqlx::Connection::close(first).await?;
    AnyPoolOptions::new()
        .max_connections(connections_max)
        .test_before_acquire(false)
        .idle_timeout(None)
        .max_lifetime(None)
        .after_connect(|connection, _| {
            Box::pin(async move { sqlx::raw_sql(SETTINGS).execute(connection).await.map(drop) })
        })
        .connect(url)
        .await
}

fn decode_all<T: DeserializeOwned>(rows: Vec<String>) -> Result<Vec<T>, StoreError> {
    rows.iter().map(|json| Ok(serde_json::from_str(json)?)).collect()
}

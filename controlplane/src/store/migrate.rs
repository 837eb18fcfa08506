//! Brings a database's schema up to this release's.

use sqlx::AnyPool;

use super::StoreError;

/// The schema's version is the number of these that have been applied. Append; never edit.
pub(super) const MIGRATIONS: &[&str] = &[include_str!("migrations/0001_initial.sql")];

/// Applies all that are missing in one transaction, so a failed upgrade leaves the old schema.
pub(super) async fn apply(pool: &AnyPool, migrations: &[&'static str]) -> Result<(), StoreError> {
    let mut transaction = pool.begin().await?;
    sqlx::query("CREATE TABLE IF NOT EXISTS migrations (version BIGINT NOT NULL PRIMARY KEY)")
        .execute(&mut *transaction)
        .await?;
    let found: i64 = sqlx::query_scalar("SELECT COALESCE(MAX(version), 0) FROM migrations")
        .fetch_one(&mut *transaction)
        .await?;
    if usize::try_from(found).is_ok_and(|found| found > migrations.len()) {
        return Err(StoreError::NewerSchema { found, known: migrations.len() });
    }
    for (version, script) in (1_i64..).zip(migrations).filter(|(version, _)| *version > found) {
        sqlx::raw_sql(*script).execute(&mut *transaction).await?;
        sqlx::query("INSERT INTO migrations (version) VALUES ($1)")
            .bind(version)
            .execute(&mut *transaction)
            .await?;
    }
    Ok(transaction.commit().await?)
}

//! Settings and buckets.

use ballast_model::{ConfigObject, Values, text};

use super::{
    Failure,
    actor::{Actor, TO_SHOW, WRITE},
};
use crate::watch::reading::{BUCKETS, Reading, path_of};

pub(super) fn fields(values: &Values) -> impl Iterator<Item = (&str, &str)> {
    values.iter().map(|(param, value)| (param.as_str(), value.as_str()))
}

/// Describes each of `values` that the server shows otherwise. Absent if it has no such object.
fn differences(reading: &Reading, object: &ConfigObject, values: &Values) -> Option<Vec<String>> {
    let shown = reading.config().remove(object)?;
    let differences = values.iter().filter_map(|(param, wanted)| match shown.get(param) {
        Some(value) if value == wanted => None,
        Some(value) => Some(format!("{param} as {value:?} instead of {wanted:?}")),
        None => Some(format!("no {param}")),
    });
    Some(differences.collect())
}

impl Actor<'_> {
    /// Done once the bucket exists. It is ready some time later.
    pub async fn create_bucket(self, name: &str, values: &Values) -> Result<(), Failure> {
        let exists = |reading: &Reading| reading.buckets.contains_key(name);
        if exists(&*self.look().await?) {
            return Ok(());
        }
        let form: Vec<_> = [("name", name)].into_iter().chain(fields(values)).collect();
        self.write(&self.stayer(&[])?, (BUCKETS, &form), WRITE, exists).await
    }

    pub async fn configure(self, object: &ConfigObject, values: &Values) -> Result<(), Failure> {
        let pending = || async {
            differences(&*self.look().await?, object, values)
                .ok_or_else(|| Failure::transient(format!("the server has no {object}")))
        };
        if pending().await?.is_empty() {
            return Ok(());
        }
        let form: Vec<_> = fields(values).collect();
        let is_shown = |reading: &Reading| differences(reading, object, values).is_some_and(|d| d.is_empty());
        let sent = self.send(&self.stayer(&[])?, (&path_of(object), &form), WRITE, is_shown).await;
        let outcome = self.confirm(&sent, TO_SHOW, is_shown).await;
        if outcome.is_ok() || sent.reply.is_err() {
            return outcome;
        }
        // The server ignores some values without a word, and would do so again.
        let ignored = pending().await?;
        if ignored.is_empty() {
            return Ok(());
        }
        Err(Failure::rejected(format!("the server accepted the change, and shows {}", text::list(ignored))))
    }
}

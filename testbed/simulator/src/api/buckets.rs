//! Creating, editing, flushing and deleting buckets.

use serde_json::json;

use super::pools::MAX_BUCKETS;
use super::{Answer, Exchange, Halt, bucket_form, done};
use crate::config::{Bucket, Manifest};
use crate::version::Level;
use crate::{Event, Millis, Response};

/// How long a deleted bucket takes to shut down.
const SHUTDOWN: Millis = 400;

/// The position of the bucket that the path names.
pub fn named_bucket(x: &Exchange) -> Result<usize, Response> {
    let name = x.segment(3);
    let position = x.cluster.config.buckets.iter().position(|bucket| bucket.name == name);
    position.ok_or_else(|| Response::text(404, "Requested resource not found.\r\n"))
}

/// Buckets are changed by the orchestrator, in the replicated store, when nothing else runs.
fn await_turn(x: &mut Exchange, busy: Response) -> Result<(), Halt> {
    x.await_orchestrator()?;
    if x.cluster.job.is_some() {
        return Err(busy.into());
    }
    x.await_quorum(Response::unavailable())
}

pub fn create(x: &mut Exchange) -> Answer {
    if x.cluster.config.buckets.len() >= MAX_BUCKETS {
        return Err(Response::json(
            400,
            json!({ "_": format!("Cannot create more than {MAX_BUCKETS} buckets") }),
        )
        .into());
    }
    let settings = bucket_form::read(x, None)?;
    await_turn(x, Response::json(503, json!({ "_": "Cannot create buckets during rebalance" })))?;
    let name = x.call.form.get("name").unwrap_or_default().to_owned();
    let bucket = Bucket::new(name.clone(), x.env.uuid(), settings, Manifest::new(x.level() >= Level::V7_6));
    x.cluster.edit().buckets.push(bucket);
    x.cluster.log(x.env, "menelaus_web", 12, format!("Created bucket {name:?}"));
    x.announce(Event::BucketCreated { bucket: name });
    Ok(Response::empty(202))
}

pub fn edit(x: &mut Exchange) -> Answer {
    let index = named_bucket(x)?;
    let settings = bucket_form::read(x, Some(&x.cluster.config.buckets[index]))?;
    await_turn(x, Response::text(503, "Cannot update bucket while rebalance is running."))?;
    let bucket = &mut x.cluster.edit().buckets[index];
    let restarts = bucket.settings.eviction_policy != settings.eviction_policy
        || bucket.settings.threads != settings.threads;
    bucket.settings = settings;
    let (name, uuid) = (bucket.name.clone(), bucket.uuid.clone());
    if restarts {
        x.cluster.restart_bucket(&uuid);
    }
    x.announce(Event::BucketEdited { bucket: name });
    done()
}

/// There are no documents to remove.
pub fn flush(x: &mut Exchange) -> Answer {
    let index = named_bucket(x)?;
    await_turn(x, Response::json(503, json!({ "_": "Cannot flush buckets during rebalance" })))?;
    if !x.cluster.config.buckets[index].settings.flush_enabled {
        return Err(Response::json(400, json!({ "_": "Flush is disabled for the bucket" })).into());
    }
    done()
}

pub fn delete(x: &mut Exchange) -> Answer {
    let index = named_bucket(x)?;
    await_turn(x, Response::json(503, json!({ "_": "Cannot delete buckets during rebalance.\r\n" })))?;
    let config = x.cluster.edit();
    let name = config.buckets.remove(index).name;
    config.access.drop_dangling_roles(&config.buckets);
    x.cluster.log(x.env, "menelaus_web", 11, format!("Deleted bucket {name:?}\n"));
    x.announce(Event::BucketDeleted { bucket: name });
    x.env.outbox.respond_at(x.env.now + SHUTDOWN, x.call.id, Response::empty(200));
    Err(Halt::HandedOver)
}

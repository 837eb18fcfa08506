//! Lists, then watches. kube's own watcher hides the version of its list, without which a list cannot be
//! put in order with our own reads and writes.

use std::{convert::Infallible, time::Duration};

use backon::{BackoffBuilder, ExponentialBuilder};
use futures::TryStreamExt;
use kube::{
    Api,
    api::{ListParams, WatchEvent, WatchParams},
};
use tokio::time::{Instant, sleep, timeout};
use tracing::{info, warn};

use super::{
    Error, ask,
    shelf::{Change, Facts, Item, version_of},
};

const PAGE_ITEMS: u32 = 500;
/// The server ends a watch after this long, so a longer silence means that the connection is dead.
const WATCH_S: u32 = 240;
const SILENCE_MAX: Duration = Duration::from_secs(WATCH_S as u64 + 5);
const PAUSE_MAX: Duration = Duration::from_secs(3);
/// For a missing permission or CRD, which takes a person to fix.
const LONG_PAUSE_MAX: Duration = Duration::from_secs(30);

/// A consistent read of everything that `selection` selects, and its version.
pub async fn list<T: Facts>(
    api: &Api<T::Object>,
    selection: &ListParams,
) -> Result<(u64, Vec<Item<T>>), Error> {
    let mut params = selection.clone().limit(PAGE_ITEMS);
    let mut items = Vec::new();
    loop {
        let page = ask(api.list(&params)).await?;
        items.extend(page.items.iter().map(Item::of));
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok((version_of(page.metadata.resource_version.as_deref()), items));
        }
    }
}

/// Tells `sink` of every change and every failure, for ever. After a failure it lists again.
pub async fn follow<T: Facts>(
    api: Api<T::Object>,
    selection: ListParams,
    mut sink: impl FnMut(Result<Change<T>, Error>),
) {
    let backoff = ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(100))
        .with_max_delay(LONG_PAUSE_MAX)
        .with_jitter()
        .without_max_times();
    let resource = api.resource_url().rsplit('/').next().unwrap_or_default();
    let mut pauses = backoff.build();
    let mut complaint = None;
    loop {
        let began = Instant::now();
        let error = match list(&api, &selection).await {
            Ok((version, items)) => {
                if complaint.take().is_some() {
                    info!(resource, "listed again");
                }
                sink(Ok(Change::Listed { version, items }));
                let Err(error) = watch(&api, &selection, version, &mut sink).await;
                error
            }
            Err(error) => error,
        };
        if began.elapsed() > LONG_PAUSE_MAX {
            pauses = backoff.build();
        }
        let needs_person = error.is(|status| status.is_forbidden() || status.is_not_found());
        let expired = error.is(|status| status.code == 410);
        if !expired && complaint.replace(error.to_string()) != complaint {
            complain(resource, &error);
        }
        sink(Err(error));
        let pause = pauses.next().unwrap_or(LONG_PAUSE_MAX);
        sleep(if needs_person { pause } else { pause.min(PAUSE_MAX) }).await;
    }
}

fn complain(resource: &str, error: &Error) {
    if error.is(|status| status.is_forbidden()) {
        warn!(resource, "a permission is missing; grant list and watch to the agent: {error}");
    } else if error.is(|status| status.is_not_found()) {
        warn!(resource, "the CustomResourceDefinition is not installed");
    } else {
        warn!(resource, "cannot watch: {error}");
    }
}

async fn watch<T: Facts>(
    api: &Api<T::Object>,
    selection: &ListParams,
    mut version: u64,
    sink: &mut impl FnMut(Result<Change<T>, Error>),
) -> Result<Infallible, Error> {
    let params = WatchParams {
        label_selector: selection.label_selector.clone(),
        field_selector: selection.field_selector.clone(),
        ..WatchParams::default().timeout(WATCH_S)
    };
    let silent = |_| Error::NoAnswer("the watch fell silent".into());
    loop {
        let opened = Instant::now();
        let mut events = Box::pin(ask(api.watch(&params, &version.to_string())).await?);
        while let Some(event) = timeout(SILENCE_MAX, events.try_next()).await.map_err(silent)?? {
            let (item, change): (_, fn(_) -> _) = match event {
                WatchEvent::Added(object) | WatchEvent::Modified(object) => (Item::of(&object), Change::Put),
                WatchEvent::Deleted(object) => (Item::of(&object), Change::Deleted),
                WatchEvent::Bookmark(mark) => {
                    version = version_of(Some(&mark.metadata.resource_version));
                    continue;
                }
                WatchEvent::Error(status) => return Err(Error::Refused(status)),
            };
            version = item.version;
            sink(Ok(change(item)));
        }
        // A server that ends every watch at once must not be asked in a tight loop.
        tokio::time::sleep_until(opened + Duration::from_secs(1)).await;
    }
}

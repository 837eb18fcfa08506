//! Every object of one kind, kept current by a watch.

use std::fmt::Debug;
use std::pin::pin;
use std::sync::Arc;

use futures::StreamExt;
use kube::runtime::reflector::{self, ObjectRef, Store};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, Resource};
use serde::de::DeserializeOwned;
use tokio::sync::watch;

use crate::bed::tasks::Tasks;

/// Each clone notices changes on its own.
#[derive(Clone)]
pub struct Cache<K: Resource<DynamicType = ()> + 'static> {
    store: Store<K>,
    changes: watch::Receiver<()>,
}

impl<K> Cache<K>
where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + Sync + 'static,
{
    pub fn start(client: &Client, tasks: &Tasks) -> Self {
        let (store, writer) = reflector::store();
        let (notify, changes) = watch::channel(());
        let events = watcher(Api::<K>::all(client.clone()), watcher::Config::default()).default_backoff();
        tasks.spawn("watch", async move {
            let mut events = pin!(events.reflect(writer));
            while let Some(event) = events.next().await {
                match event {
                    Ok(_) => notify.send_replace(()),
                    Err(error) => tracing::debug!("watching {}: {error}", K::plural(&())),
                }
            }
            Ok(())
        });
        Self { store, changes }
    }

    /// Resolves once anything has changed since this clone last returned from here.
    pub async fn changed(&mut self) {
        if self.changes.changed().await.is_err() {
            std::future::pending().await
        }
    }

    pub fn all(&self) -> Vec<Arc<K>> {
        self.store.state()
    }

    /// `namespace` is `None` for a kind that has none.
    pub fn get(&self, namespace: Option<&str>, name: &str) -> Option<Arc<K>> {
        let mut key = ObjectRef::new(name);
        key.namespace = namespace.map(str::to_owned);
        self.store.get(&key)
    }
}

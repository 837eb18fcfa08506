//! Watches that clusters share, and that run only while one of them needs it.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, PoisonError, Weak},
};

use tokio::{
    sync::{Notify, watch},
    task::JoinSet,
};

#[derive(Default)]
pub struct Feeds<T>(Mutex<BTreeMap<String, Weak<Feed<T>>>>);

struct Feed<T> {
    value: watch::Receiver<T>,
    _producer: JoinSet<()>,
}

pub struct Subscription<T> {
    pub key: String,
    feed: Arc<Feed<T>>,
    _waker: JoinSet<()>,
}

impl<T: Default + Send + Sync + 'static> Feeds<T> {
    /// Notifies `wake` of every change. `produce` is called only if nobody has subscribed to `key` yet.
    pub fn subscribe<F: Future<Output = ()> + Send + 'static>(
        &self,
        key: &str,
        wake: Arc<Notify>,
        produce: impl FnOnce(watch::Sender<T>) -> F,
    ) -> Subscription<T> {
        let mut feeds = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        feeds.retain(|_, feed| feed.strong_count() > 0);
        let feed = feeds.get(key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let (sender, value) = watch::channel(T::default());
            Arc::new(Feed { value, _producer: JoinSet::from_iter([produce(sender)]) })
        });
        feeds.insert(key.into(), Arc::downgrade(&feed));
        let mut value = feed.value.clone();
        let waker = async move {
            while value.changed().await.is_ok() {
                wake.notify_one();
            }
        };
        Subscription { key: key.into(), feed, _waker: JoinSet::from_iter([waker]) }
    }
}

impl<T> Subscription<T> {
    pub fn value(&self) -> watch::Ref<'_, T> {
        self.feed.value.borrow()
    }
}

//! The admin Secret. It is watched by name, so no other Secret's data ever reaches the agent.

use ballast_nsserver::Credentials;
use k8s_openapi::api::core::v1::Secret;
use kube::api::ListParams;
use tokio::sync::watch;

use super::{
    Error, Kubernetes,
    follow::follow,
    shelf::{Change, Facts},
};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum SecretState {
    #[default]
    Unread,
    Missing,
    Unusable(String),
    Usable(Credentials),
}

impl Facts for SecretState {
    type Object = Secret;

    fn of(secret: &Secret) -> Self {
        let text = |key: &str| {
            let bytes =
                secret.data.as_ref().and_then(|data| data.get(key)).filter(|bytes| !bytes.0.is_empty());
            let bytes = bytes.ok_or_else(|| format!("its key {key} is missing or empty"))?;
            String::from_utf8(bytes.0.clone()).map_err(|_| format!("its key {key} is not UTF-8 text"))
        };
        match (text("username"), text("password")) {
            (Ok(username), Ok(password)) => Self::Usable(Credentials { username, password: password.into() }),
            (Err(problem), _) | (_, Err(problem)) => Self::Unusable(problem),
        }
    }
}

pub async fn follow_secret(kubernetes: Kubernetes, name: String, state: watch::Sender<SecretState>) {
    let mut was_read = false;
    let sink = |change: Result<Change<SecretState>, Error>| {
        was_read |= change.is_ok();
        state.send_replace(match change {
            Ok(Change::Listed { items, .. }) => {
                let secret = items.into_iter().find(|item| item.name == name);
                secret.map_or(SecretState::Missing, |item| item.facts)
            }
            Ok(Change::Put(item) | Change::Written(item)) => item.facts,
            Ok(Change::Deleted(_)) => SecretState::Missing,
            // An outage of Kubernetes must not cost the sight of the servers too.
            Err(_) if was_read => return,
            Err(error) => SecretState::Unusable(format!("it cannot be read: {error}")),
        });
    };
    // The name is a user's text, and these three have a meaning in a field selector.
    let escaped = name.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
    follow(kubernetes.api(), ListParams::default().fields(&format!("metadata.name={escaped}")), sink).await;
}

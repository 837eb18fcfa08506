//! Asks one member who it is.

use std::time::Duration;

use ballast_model::{MemberName, Probe, text};

use crate::{
    Client, Targets,
    rest::{CallError, Endpoint, Fields, QUICK},
    wire::{
        names::Naming,
        pool::{Identity, Pool},
    },
};

/// A probe, and with `Joined` the member's own view.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Answer {
    pub probe: Probe,
    pub pool: Option<Pool>,
}

impl From<Probe> for Answer {
    fn from(probe: Probe) -> Self {
        Self { probe, pool: None }
    }
}

impl Answer {
    /// For a node that has shown itself to be of cluster `uuid`.
    pub fn of_node(expected: &MemberName, uuid: &str, pool: Pool) -> Self {
        if pool.speaker != *expected {
            return Probe::Stranger { detail: format!("it calls itself {}", pool.speaker) }.into();
        }
        Self {
            probe: Probe::Joined { uuid: text::quoted(uuid), sees_down: pool.unhealthy() },
            pool: Some(pool),
        }
    }

    pub fn of_error(error: &CallError) -> Self {
        Self::from(match error {
            CallError::Refused { status: 401 | 403, .. } => Probe::Denied,
            CallError::Refused { status, .. } => Probe::NoAnswer { error: format!("HTTP {status}") },
            CallError::NoReply(_) => Probe::NoAnswer { error: error.to_string() },
            CallError::Unintelligible | CallError::TooLarge => Probe::Stranger { detail: error.to_string() },
        })
    }
}

/// A member that can be asked: it has an address, and there are credentials.
#[derive(Clone, Debug)]
pub(crate) struct Peer {
    pub name: MemberName,
    pub naming: Naming,
    /// The ledger's, and the fence of `endpoint`.
    pub uuid: Option<String>,
    pub endpoint: Endpoint,
}

impl Peer {
    pub fn find(client: &Client, targets: &Targets, name: &MemberName) -> Option<Self> {
        let endpoint = client.at(targets.members.get(name)?.address?, targets.credentials.as_ref()?);
        Some(Self {
            name: name.clone(),
            naming: Naming::of(targets),
            uuid: targets.uuid.clone(),
            endpoint: endpoint.fenced(targets.uuid.as_deref()),
        })
    }

    /// Takes one request if the member is as `expect_joined` says, and never longer than one time-out.
    pub async fn probe(&self, expect_joined: bool) -> Answer {
        let asked = tokio::time::timeout(QUICK, self.ask(expect_joined)).await;
        asked.unwrap_or(Err(CallError::TIMED_OUT)).unwrap_or_else(|error| Answer::of_error(&error))
    }

    /// Has no fence, because it is what tells a blank node from a stranger.
    pub async fn identity(&self) -> Result<Identity, CallError> {
        self.endpoint.fenced(None).get(&["pools"], &[], QUICK).await
    }

    pub async fn pool(&self) -> Result<Pool, CallError> {
        Ok(self.pool_at(&self.endpoint, &[], QUICK).await?.0)
    }

    /// The long poll. Returns at once without an etag, and otherwise on a change or after `wait`.
    pub async fn next_pool(&self, etag: Option<&str>, wait: Duration) -> Result<(Pool, String), CallError> {
        let wait_ms = wait.as_millis().to_string();
        let mut query = vec![("waitChange", wait_ms.as_str())];
        query.extend(etag.map(|etag| ("etag", etag)));
        let (pool, etag) = self.pool_at(&self.endpoint, &query, wait + QUICK).await?;
        Ok((pool, etag.ok_or(CallError::Unintelligible)?))
    }

    async fn pool_at(
        &self,
        endpoint: &Endpoint,
        query: Fields<'_>,
        timeout: Duration,
    ) -> Result<(Pool, Option<String>), CallError> {
        let json = endpoint.get_bytes(&["pools", "default"], query, timeout).await?;
        match Pool::parse(&json, &self.naming) {
            Some(parsed) => Ok(parsed),
            None if Pool::is_of_ejected_node(&json) => Err(CallError::NoReply("it is leaving the cluster")),
            None => Err(CallError::Unintelligible),
        }
    }

    async fn ask(&self, expect_joined: bool) -> Result<Answer, CallError> {
        if let Some(uuid) = self.uuid.as_ref().filter(|_| expect_joined) {
            match self.pool().await {
                Ok(pool) => return Ok(Answer::of_node(&self.name, uuid, pool)),
                Err(error) if error.status() != Some(404) => return Err(error),
                Err(_) => {}
            }
        }
        let identity = self.identity().await?;
        let Some(uuid) = identity.uuid() else { return Ok(Probe::Blank.into()) };
        if self.uuid.as_ref().is_some_and(|ours| ours != uuid) {
            let detail = format!("it belongs to cluster {}", text::quoted(uuid));
            return Ok(Probe::Stranger { detail }.into());
        }
        let (pool, _) = self.pool_at(&self.endpoint.fenced(Some(uuid)), &[], QUICK).await?;
        Ok(Answer::of_node(&self.name, uuid, pool))
    }
}

//! How `ballast-testbed fault` and `report` reach a running bed: HTTP on its loopback address, with a
//! token that only the owner of its folder can read.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use axum::extract::State;
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::net::TcpListener;

use super::dir::{self, Entry};
use super::{Bed, Fault, Parts, http_client, random_token};

/// The contents of `D/control`.
#[derive(Clone, Serialize, Deserialize)]
struct Contact {
    address: SocketAddr,
    token: String,
}

#[derive(Serialize, Deserialize)]
pub enum Call {
    Inject(Fault),
    Report,
}

pub(super) fn serve(parts: &Arc<Parts>, listener: TcpListener) -> Result<()> {
    let contact = Contact { address: listener.local_addr()?, token: random_token()? };
    dir::write_secret(&parts.dir.path(Entry::Control), &serde_json::to_string(&contact)?)?;
    let routes = Router::new().route("/", post(handle)).with_state((Arc::downgrade(parts), contact));
    parts.tasks.spawn("control endpoint", async move { Ok(axum::serve(listener, routes).await?) });
    Ok(())
}

async fn handle(
    State((parts, contact)): State<(Weak<Parts>, Contact)>,
    headers: HeaderMap,
    Json(call): Json<Call>,
) -> Result<Json<Value>, (StatusCode, String)> {
    let known = headers.get(AUTHORIZATION).is_some_and(|given| *given == format!("Bearer {}", contact.token));
    let bed = parts.upgrade().filter(|_| known).map(Bed).ok_or((StatusCode::UNAUTHORIZED, String::new()))?;
    let outcome = match call {
        Call::Inject(fault) => bed.inject(fault).await.map(|()| Value::Null),
        Call::Report => bed.report(),
    };
    outcome.map(Json).map_err(|error| (StatusCode::BAD_REQUEST, format!("{error:#}")))
}

/// Calls the bed that runs in `folder`.
pub async fn call(folder: &Path, call: &Call) -> Result<Value> {
    let absent = || format!("no bed is ready in {folder:?}; `ballast-testbed up --dir` starts one");
    let contact = std::fs::read(Entry::Control.under(folder)).with_context(absent)?;
    let contact: Contact = serde_json::from_slice(&contact).with_context(absent)?;
    let client = http_client().no_proxy().timeout(Duration::from_secs(60)).build()?;
    let request = client.post(format!("http://{}/", contact.address)).bearer_auth(contact.token).json(call);
    match request.send().await {
        Err(error) if error.is_connect() => bail!(absent()),
        Err(error) => Err(error).context("the bed did not answer"),
        // Another bed has the address of the one that died here.
        Ok(response) if response.status() == StatusCode::UNAUTHORIZED => bail!(absent()),
        Ok(response) if response.status().is_success() => Ok(response.json().await?),
        Ok(response) => bail!(response.text().await?),
    }
}

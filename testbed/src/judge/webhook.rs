//! Hears the operator's writes to Kubernetes. A watch does not say who deleted a pod, and shows nothing of a
//! write that changes nothing, so the API server is asked to pass them by a webhook that allows everything.

use std::collections::HashSet;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use axum::routing::post;
use axum::{Json, Router};
use ballast_referee::Fact;
use ballast_witness::{cluster_of, text};
use base64::prelude::*;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use k8s_openapi::api::admissionregistration::v1::ValidatingWebhookConfiguration;
use kube::Api;
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivateKeyDer;
use serde_json::{Value, from_value, json};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;

use super::timeline::{Timeline, now};
use crate::bed::Bed;

/// The operator is whoever uses a ServiceAccount, other than Kubernetes' own controllers.
const IS_OPERATOR: &str = "request.userInfo.username.startsWith('system:serviceaccount:') \
    && !request.userInfo.username.startsWith('system:serviceaccount:kube-system:')";
/// Deleting a Service or a ConfigMap gives the operator something to put back.
const IS_TAMPERING: &str = "request.operation == 'DELETE' && request.resource.resource in ['services', 'configmaps'] \
    && !request.userInfo.username.startsWith('system:')";
/// Some CRDs have the status written through the resource itself.
const IS_MORE_THAN_STATUS: &str = "!(request.resource.resource in ['events', 'leases', 'couchbaseclusters'])";

/// The uids of the objects that the operator has asked to delete.
#[derive(Clone, Default)]
pub struct Deletions(Arc<Mutex<HashSet<String>>>);

impl Deletions {
    fn note(&self, object: &Value) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(text(object, "/metadata/uid").into());
    }

    pub fn by_operator(&self, object: &Value) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).remove(text(object, "/metadata/uid"))
    }
}

pub async fn start(bed: &Bed, timeline: &Timeline, tasks: &mut JoinSet<()>) -> Result<Deletions> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let identity = rcgen::generate_simple_self_signed([Ipv4Addr::LOCALHOST.to_string()])?;
    let key = PrivateKeyDer::Pkcs8(identity.signing_key.serialize_der().into());
    let provider = CryptoProvider::get_default().context("the bed has installed no TLS provider")?;
    let tls = ServerConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(vec![identity.cert.der().clone()], key)?;
    let configuration: ValidatingWebhookConfiguration = from_value(json!({
        "metadata": {"name": "ballast-testbed-judge"},
        "webhooks": [{
            "name": "judge.testbed.ballast.dev",
            "clientConfig": {
                "url": format!("https://{}/", listener.local_addr()?),
                "caBundle": BASE64_STANDARD.encode(identity.cert.pem()),
            },
            "rules": [{
                "operations": ["CREATE", "UPDATE", "DELETE"],
                "apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"], "scope": "Namespaced",
            }],
            "matchConditions": [
                {"name": "operator-or-tampering", "expression": format!("({IS_OPERATOR}) || ({IS_TAMPERING})")},
                {"name": "more-than-status", "expression": IS_MORE_THAN_STATUS},
            ],
            "failurePolicy": "Ignore",
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }],
    }))?;

    let deletions = Deletions::default();
    let (timeline, noted) = (timeline.clone(), deletions.clone());
    let review =
        move |Json(review): Json<Value>| async move { Json(allow(&review["request"], &timeline, &noted)) };
    tasks.spawn(serve(listener, Arc::new(tls).into(), Router::new().route("/", post(review))));
    Api::all(bed.kube()).create(&Default::default(), &configuration).await?;
    Ok(deletions)
}

fn allow(request: &Value, timeline: &Timeline, deletions: &Deletions) -> Value {
    let deletes = request["operation"] == "DELETE";
    let object = &request[if deletes { "oldObject" } else { "object" }];
    if let Some(cluster) = cluster_of(object).filter(|_| request["dryRun"] != true) {
        let by_operator = text(request, "/userInfo/username").starts_with("system:serviceaccount:");
        if deletes && by_operator {
            deletions.note(object);
        }
        let what = ["/operation", "/kind/kind", "/name"].map(|part| text(request, part)).join(" ");
        timeline.put(now(), Some(cluster), if by_operator { Fact::Wrote { what } } else { Fact::Disturbed });
    }
    let response = json!({"uid": request["uid"], "allowed": true});
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
}

async fn serve(listener: TcpListener, tls: TlsAcceptor, routes: Router) {
    let mut connections = JoinSet::new();
    while let Ok((stream, _)) = listener.accept().await {
        while connections.try_join_next().is_some() {}
        let (tls, service) = (tls.clone(), TowerToHyperService::new(routes.clone()));
        connections.spawn(async move {
            stream.set_nodelay(true)?;
            http1::Builder::new().serve_connection(TokioIo::new(tls.accept(stream).await?), service).await?;
            anyhow::Ok(())
        });
    }
    tracing::error!("the judge no longer hears the operator's writes");
}

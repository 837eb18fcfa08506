//! Ports 8091 and 18091 of every simulated node.

use std::collections::HashMap;
use std::io;
use std::net::Ipv4Addr;
use std::pin::pin;

use anyhow::{Context, Result, bail};
use axum::body::Body;
use ballast_simulator::{Credentials, NodeId, Reply, Request};
use base64::prelude::*;
use hyper::StatusCode;
use hyper::body::Incoming;
use hyper::header::{AUTHORIZATION, CONTENT_TYPE};
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;

use super::Servers;

const PORT: u16 = 8091;
const TLS_PORT: u16 = 18091;
const BODY_BYTES_MAX: usize = 20 << 20;

/// The way in to one node.
#[derive(Clone)]
pub struct Door {
    pub node: NodeId,
    pub address: Ipv4Addr,
    pub passable: watch::Receiver<bool>,
}

pub enum PortChange {
    Open(Door),
    Close(NodeId),
}

/// Opens and closes the ports strictly in order, since a restarted server has its predecessor's address.
pub async fn keep_ports(
    servers: Servers,
    tls: TlsAcceptor,
    mut changes: mpsc::UnboundedReceiver<PortChange>,
) -> Result<()> {
    let mut listeners = HashMap::new();
    while let Some(change) = changes.recv().await {
        match change {
            PortChange::Open(door) => {
                let mut accepting = JoinSet::new();
                // TLS first, so that whoever finds the plain port open can count on both.
                for (port, tls) in [(TLS_PORT, Some(tls.clone())), (PORT, None)] {
                    let listener = TcpListener::bind((door.address, port)).await;
                    let listener =
                        listener.with_context(|| format!("cannot listen on {}:{port}", door.address))?;
                    accepting.spawn(accept(servers.clone(), listener, tls, door.clone()));
                }
                listeners.insert(door.node, accepting);
            }
            PortChange::Close(node) => {
                if let Some(mut accepting) = listeners.remove(&node) {
                    accepting.shutdown().await;
                }
            }
        }
    }
    Ok(())
}

async fn accept(servers: Servers, mut listener: TcpListener, tls: Option<TlsAcceptor>, door: Door) {
    // Dropped with this task, which tells the connections that the port has closed.
    let open = watch::Sender::new(());
    loop {
        let (stream, _) = axum::serve::Listener::accept(&mut listener).await;
        let _ = stream.set_nodelay(true);
        let (servers, door, open) = (servers.clone(), door.clone(), open.subscribe());
        match tls.clone() {
            Some(tls) => tokio::spawn(shake_hands(servers, stream, tls, door, open)),
            None => tokio::spawn(converse(servers, stream, door, open)),
        };
    }
}

async fn shake_hands(
    servers: Servers,
    stream: TcpStream,
    tls: TlsAcceptor,
    mut door: Door,
    mut open: watch::Receiver<()>,
) {
    // A node that is silent does not answer a handshake either.
    let handshake = async {
        door.passable.wait_for(|passable| *passable).await.ok()?;
        tls.accept(stream).await.ok()
    };
    let stream = tokio::select! {
        stream = handshake => stream,
        _ = open.changed() => None,
    };
    if let Some(stream) = stream {
        converse(servers, stream, door, open).await;
    }
}

async fn converse(
    servers: Servers,
    stream: impl AsyncRead + AsyncWrite + Unpin,
    door: Door,
    mut open: watch::Receiver<()>,
) {
    // An error from the service makes hyper close the connection without a response.
    let service = hyper::service::service_fn(move |request| {
        let (servers, door) = (servers.clone(), door.clone());
        async move { answer(&servers, door, request).await.map_err(io::Error::other) }
    });
    let mut connection = pin!(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    tokio::select! {
        _ = &mut connection => {}
        _ = open.changed() => {
            // The simulator decides the fate of a request in flight: some are answered as the port closes.
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
}

async fn answer(
    servers: &Servers,
    mut door: Door,
    request: hyper::Request<Incoming>,
) -> Result<hyper::Response<Body>> {
    door.passable.wait_for(|passable| *passable).await?;
    let (head, body) = request.into_parts();
    let Ok(body) = axum::body::to_bytes(Body::new(body), BODY_BYTES_MAX).await else {
        return Ok(hyper::Response::builder().status(StatusCode::PAYLOAD_TOO_LARGE).body(Body::empty())?);
    };
    let request = Request {
        method: head.method.to_string(),
        target: head.uri.path_and_query().map_or("/", |target| target.as_str()).to_owned(),
        auth: head.headers.get(AUTHORIZATION).and_then(|header| credentials(header.to_str().ok()?)),
        body: body.into(),
    };
    let Reply::Response(reply) = servers.request(door.node, request).await else { bail!("the node hung up") };
    door.passable.wait_for(|passable| *passable).await?;
    let mut response = hyper::Response::builder().status(reply.status);
    if let Some(content_type) = reply.content_type {
        response = response.header(CONTENT_TYPE, content_type);
    }
    Ok(response.body(Body::from(reply.body))?)
}

fn credentials(header: &str) -> Option<Credentials> {
    let pair = String::from_utf8(BASE64_STANDARD.decode(header.strip_prefix("Basic ")?).ok()?).ok()?;
    let (user, password) = pair.split_once(':')?;
    Some(Credentials { user: user.to_owned(), password: password.to_owned() })
}

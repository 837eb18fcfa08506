//! Starts the parts in order, serves, and stops them.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    path::PathBuf,
    pin::pin,
    sync::Arc,
    time::Duration,
};

use anyhow::Context;
use ballast_model::Pace;
use ballast_proto::{Connection, KEEPALIVE_INTERVAL, KEEPALIVE_TIMEOUT};
use tonic::transport::{self, ServerTlsConfig, Uri, server::TcpIncoming};
use tracing::{info, warn};

use crate::{
    api::{AccessLayer, Api},
    clock,
    data_dir::{self, DataDir},
    fleet::{Fleet, Planner, on_own_thread},
    identity::{Authority, Identity},
    store::Store,
};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// A peer that has stopped reading must not keep the process alive.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);
const CALLS_PER_CONNECTION_MAX: u32 = 256;

/// Plans Couchbase clusters for the agents that connect to it.
#[derive(Clone, Debug, clap::Parser)]
#[command(name = "ballast-controlplane", version)]
pub struct Options {
    /// The folder for the certificate authority, the database and admin.yaml. Created if it is missing
    #[arg(long, env = "BALLAST_DATA_DIR", value_name = "DIR")]
    pub data_dir: PathBuf,
    /// The address to listen on
    #[arg(long, env = "BALLAST_LISTEN", value_name = "IP:PORT", default_value = "127.0.0.1:7443")]
    pub listen: SocketAddr,
    /// The https URL to put in connection files [default: the address listened on]
    #[arg(long, env = "BALLAST_ADVERTISE", value_name = "URL", value_parser = Connection::check_endpoint)]
    pub advertise: Option<Uri>,
    /// Divides Ballast's pauses and deadlines. Only for use with simulated servers
    #[arg(long, env = "BALLAST_SPEED", value_name = "X", default_value = "1")]
    pub speed: Pace,
}

pub struct Server {
    data_dir: DataDir,
    incoming: TcpIncoming,
    tls: ServerTlsConfig,
    api: Api,
}

impl Server {
    /// Returns once the port is open and `admin.yaml` exists.
    pub async fn start(options: Options, planner: Planner) -> anyhow::Result<Self> {
        let data_dir = DataDir::lock(&options.data_dir)?;
        let authority = Authority::load_or_create(&data_dir)?;
        let database = data_dir.database();
        let unusable = || format!("cannot use the database {}", database.display());
        let store = Store::open(&database).await.with_context(unusable)?;

        let incoming = TcpIncoming::bind(options.listen)
            .with_context(|| format!("cannot listen on {}", options.listen))?
            .with_nodelay(Some(true));
        let address = incoming.local_addr()?;
        let advertised = options.advertise.map_or_else(|| url_of(address), Ok)?;
        let tls = authority.server_tls(&advertised)?.timeout(HANDSHAKE_TIMEOUT);
        let endpoint = advertised.to_string().trim_end_matches('/').to_owned();

        let fleet =
            Fleet::restore(Arc::new(store.clone()), on_own_thread(planner), clock::now, options.speed)
                .await
                .with_context(unusable)?;
        provide_admin_connection(&data_dir, &authority, &endpoint)?;
        info!(%address, %endpoint, version = env!("CARGO_PKG_VERSION"), "listening");
        Ok(Self {
            data_dir,
            incoming,
            tls,
            api: Api { fleet, store, authority: Arc::new(authority), endpoint },
        })
    }

    pub async fn serve_until(self, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
        let Self { data_dir: _locked, incoming, tls, api } = self;
        let serving = transport::Server::builder()
            .tls_config(tls)?
            .http2_keepalive_interval(Some(KEEPALIVE_INTERVAL))
            .http2_keepalive_timeout(Some(KEEPALIVE_TIMEOUT))
            .max_concurrent_streams(CALLS_PER_CONNECTION_MAX)
            .layer(AccessLayer)
            .add_routes(api.routes())
            .serve_with_incoming_shutdown(incoming, api.fleet.stopping());
        let mut serving = pin!(serving);
        tokio::select! {
            ended = &mut serving => return ended.context("cannot serve"),
            () = stop => info!("stopping"),
        }
        let drain = async {
            let (served, ()) = tokio::join!(serving, api.fleet.stop());
            api.store.close().await;
            served
        };
        tokio::time::timeout(DRAIN_TIMEOUT, drain).await.unwrap_or(Ok(())).context("cannot stop cleanly")
    }
}

fn url_of(mut address: SocketAddr) -> anyhow::Result<Uri> {
    if address.ip().is_unspecified() {
        warn!(
            "connection files will work on this host alone; set --advertise to the URL that others reach it at"
        );
        address.set_ip(if address.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    Ok(Connection::check_endpoint(&format!("https://{address}"))?)
}

fn provide_admin_connection(data_dir: &DataDir, authority: &Authority, endpoint: &str) -> anyhow::Result<()> {
    let file = data_dir.admin_connection();
    if !data_dir::exists(&file)? {
        let connection = authority.connection(&Identity::Admin { name: "admin".into() }, endpoint)?;
        data_dir.create(&file, &connection.to_yaml()?)?;
        info!(file = %file.display(), "wrote the admin connection file");
    } else if !Connection::load(&file).is_ok_and(|connection| connection.endpoint == endpoint) {
        warn!(file = %file.display(), "the admin connection file does not name {endpoint}; delete it and restart for a new one");
    }
    Ok(())
}

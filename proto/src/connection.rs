//! The connection file: where the control plane is, and the credential to show it.

use std::{
    fmt,
    fs::File,
    io::{self, Read, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity, Uri};

use crate::{KEEPALIVE_INTERVAL, KEEPALIVE_TIMEOUT, SERVER_NAME, v1};

const FILE_BYTES_MAX: u64 = 64 << 10;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// On the wire it is [`v1::Connection`].
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Connection {
    /// `https://HOST:PORT`.
    pub endpoint: String,
    /// An agent's site.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub site: Option<String>,
    /// An agent's namespace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The one authority to trust, in PEM.
    pub ca: String,
    /// The client's certificate, in PEM.
    pub certificate: String,
    /// The client's private key, in PEM.
    pub key: String,
}

/// None of these quotes the file, which holds a key.
#[derive(Debug, thiserror::Error)]
pub enum ConnectionError {
    #[error("cannot read the connection file {}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("{} is not a connection file: {problem}", path.display())]
    Invalid { path: PathBuf, problem: String },
    #[error("cannot write the connection file {}", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error("the endpoint is not of the form https://HOST:PORT")]
    Endpoint,
    #[error("the connection file's ca, certificate or key is not usable")]
    Credential(#[source] tonic::transport::Error),
}

impl Connection {
    pub fn load(path: &Path) -> Result<Self, ConnectionError> {
        let mut text = String::new();
        File::open(path)
            .and_then(|file| file.take(FILE_BYTES_MAX + 1).read_to_string(&mut text))
            .map_err(|source| ConnectionError::Read { path: path.into(), source })?;
        Self::parse(&text).map_err(|problem| ConnectionError::Invalid { path: path.into(), problem })
    }

    fn parse(text: &str) -> Result<Self, String> {
        if text.len() as u64 > FILE_BYTES_MAX {
            return Err(format!("it is larger than {} KiB", FILE_BYTES_MAX >> 10));
        }
        // The parser's own message may quote a line of the key, so only its position is kept.
        let connection: Self = serde_saphyr::from_str(text).map_err(|error| {
            let at = error.location().map(|at| format!(" (line {}, column {})", at.line(), at.column()));
            format!(
                "expected YAML with endpoint, ca, certificate, key and, for an agent, site and namespace{}",
                at.unwrap_or_default()
            )
        })?;
        Self::check_endpoint(&connection.endpoint).map_err(|error| error.to_string())?;
        let pems =
            [("ca", &connection.ca), ("certificate", &connection.certificate), ("key", &connection.key)];
        match pems.iter().find(|(_, pem)| !pem.contains("-----BEGIN ")) {
            Some((field, _)) => Err(format!("{field} is not in PEM")),
            None => Ok(connection),
        }
    }

    /// Refuses anything but `https`, with which tonic would leave TLS out.
    pub fn check_endpoint(endpoint: &str) -> Result<Uri, ConnectionError> {
        let uri = endpoint.parse::<Uri>().ok();
        uri.filter(|uri| uri.scheme_str() == Some("https") && uri.host().is_some_and(|host| !host.is_empty()))
            .ok_or(ConnectionError::Endpoint)
    }

    /// The file's content, key included.
    pub fn to_yaml(&self) -> io::Result<String> {
        serde_saphyr::to_string(self).map_err(io::Error::other)
    }

    /// Replaces `path` in one step with a file that only its owner can read.
    pub fn write(&self, path: &Path) -> Result<(), ConnectionError> {
        let write = || {
            // The rename would replace a link or a device, such as /dev/stdout, and not write through it.
            if path.symlink_metadata().is_ok_and(|existing| !existing.is_file()) {
                return Err(io::Error::other("it exists and is not a regular file"));
            }
            let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
            // A temporary file has mode 0600 from the start.
            let mut file = tempfile::NamedTempFile::new_in(folder.unwrap_or(Path::new(".")))?;
            file.write_all(self.to_yaml()?.as_bytes())?;
            file.as_file().sync_all()?;
            file.persist(path).map(drop).map_err(io::Error::from)
        };
        write().map_err(|source| ConnectionError::Write { path: path.into(), source })
    }

    /// A channel that connects on first use, and again after a break. Call it inside a Tokio runtime.
    pub fn channel(&self) -> Result<Channel, ConnectionError> {
        let tls = ClientTlsConfig::new()
            .ca_certificate(Certificate::from_pem(&self.ca))
            .identity(Identity::from_pem(&self.certificate, &self.key))
            .domain_name(SERVER_NAME)
            .timeout(CONNECT_TIMEOUT);
        let endpoint = Endpoint::from(Self::check_endpoint(&self.endpoint)?)
            .tls_config(tls)
            .map_err(ConnectionError::Credential)?
            .connect_timeout(CONNECT_TIMEOUT)
            .tcp_nodelay(true)
            .http2_keep_alive_interval(KEEPALIVE_INTERVAL)
            .keep_alive_timeout(KEEPALIVE_TIMEOUT)
            .keep_alive_while_idle(true);
        Ok(endpoint.connect_lazy())
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection")
            .field("endpoint", &self.endpoint)
            .field("site", &self.site)
            .field("namespace", &self.namespace)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for v1::Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection").field("endpoint", &self.endpoint).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::PermissionsExt};

    use super::*;

    const SECRET: &str = "TOPSECRET";

    fn connection() -> Connection {
        let pem =
            |label: &str, body: &str| format!("-----BEGIN {label}-----\n{body}\n-----END {label}-----\n");
        Connection {
            endpoint: "https://127.0.0.1:7443".into(),
            site: Some("eu".into()),
            namespace: Some("no".into()),
            ca: pem("CERTIFICATE", "AAAA"),
            certificate: pem("CERTIFICATE", "BBBB"),
            key: pem("PRIVATE KEY", SECRET),
        }
    }

    #[test]
    fn a_written_file_loads_again_and_is_its_owners_alone_even_over_a_public_one() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("agent.yaml");
        fs::write(&path, "old").unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o644)).unwrap();

        connection().write(&path).unwrap();

        assert_eq!(Connection::load(&path).unwrap(), connection());
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn only_a_regular_file_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("link");
        std::os::unix::fs::symlink("elsewhere", &link).unwrap();
        assert!(matches!(connection().write(&link), Err(ConnectionError::Write { .. })));
        assert!(link.is_symlink());
    }

    #[test]
    fn neither_debug_output_nor_a_parse_error_shows_the_key() {
        assert!(!format!("{:?} {:?}", connection(), v1::Connection::from(connection())).contains(SECRET));
        for text in [format!("{SECRET}: 1"), format!("key: [{SECRET}"), SECRET.into()] {
            let problem = Connection::parse(&text).unwrap_err();
            assert!(problem.starts_with("expected YAML") && !problem.contains(SECRET), "{problem}");
        }
    }

    #[test]
    fn a_bad_field_or_an_oversized_file_is_refused_with_the_cause() {
        let problem = |connection: Connection| Connection::parse(&connection.to_yaml().unwrap()).unwrap_err();
        assert_eq!(problem(Connection { key: SECRET.into(), ..connection() }), "key is not in PEM");
        assert_eq!(
            problem(Connection { ca: "x".repeat(70_000), ..connection() }),
            "it is larger than 64 KiB"
        );
    }

    #[test]
    fn an_endpoint_without_tls_is_refused() {
        for endpoint in ["http://127.0.0.1:7443", "127.0.0.1:7443", "https://", ""] {
            let connection = Connection { endpoint: endpoint.into(), ..connection() };
            assert!(matches!(connection.channel(), Err(ConnectionError::Endpoint)), "{endpoint}");
            assert!(
                Connection::parse(&connection.to_yaml().unwrap()).unwrap_err().contains("https://HOST:PORT")
            );
        }
    }
}

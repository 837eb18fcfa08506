//! The control plane's own certificate authority.

use std::{fs, time::Duration};

use anyhow::{Context, bail, ensure};
use ballast_proto::{Connection, SERVER_NAME};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, SanType,
};
use tonic::transport::{self, ServerTlsConfig, Uri};
use x509_parser::pem::parse_x509_pem;

use super::Identity;
use crate::{
    clock,
    data_dir::{self, DataDir},
};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const AUTHORITY_LIFE_DAYS: u32 = 20 * 365;
const LEAF_LIFE_DAYS: u32 = 10 * 365;
const KEY_START: &str = "-----BEGIN PRIVATE KEY-----";

pub struct Authority {
    certificate: String,
    issuer: Issuer<'static, KeyPair>,
}

impl Authority {
    /// Certificate and key share one file, which is written before any other. So a first start that
    /// crashes leaves all of the authority or none, and any other file proves that there was one.
    pub fn load_or_create(data_dir: &DataDir) -> anyhow::Result<Self> {
        let file = data_dir.authority();
        if !data_dir::exists(&file)? {
            for witness in [data_dir.database(), data_dir.admin_connection()] {
                ensure!(
                    !data_dir::exists(&witness)?,
                    "{} is missing, though {} is there. A new authority would lock every agent out: \
                     restore the file, or start with an empty data folder and invite the agents again",
                    file.display(),
                    witness.display(),
                );
            }
            data_dir.create(&file, &Self::generate()?)?;
            tracing::info!(file = %file.display(), "made a new certificate authority");
        }
        let load = || Self::parse(&fs::read_to_string(&file)?);
        load().with_context(|| format!("cannot use {}; restore it from a backup", file.display()))
    }

    fn generate() -> Result<String, rcgen::Error> {
        let key = KeyPair::generate()?;
        let mut params = params("Ballast authority", AUTHORITY_LIFE_DAYS);
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        Ok(params.self_signed(&key)?.pem() + &key.serialize_pem())
    }

    fn parse(text: &str) -> anyhow::Result<Self> {
        let Some(key_start) = text.find(KEY_START) else { bail!("it holds no private key") };
        let (certificate, key) = text.split_at(key_start);
        let key = KeyPair::from_pem(key).context("its private key is damaged")?;
        let (_, pem) = parse_x509_pem(certificate.as_bytes()).ok().context("it holds no certificate")?;
        let parsed = pem.parse_x509().context("its certificate is damaged")?;
        ensure!(
            *parsed.public_key().subject_public_key.data == *key.public_key_raw(),
            "its key does not belong to its certificate"
        );
        Ok(Self { issuer: Issuer::from_ca_cert_pem(certificate, key)?, certificate: certificate.into() })
    }

    /// Demands a client certificate from this authority. The server's own key is never written down.
    pub fn server_tls(&self, advertised: &Uri) -> anyhow::Result<ServerTlsConfig> {
        let host = advertised.host().unwrap_or(SERVER_NAME).trim_matches(['[', ']']);
        let names = CertificateParams::new([SERVER_NAME, "localhost", host].map(String::from))?;
        let (certificate, key) =
            self.issue(SERVER_NAME, names.subject_alt_names, ExtendedKeyUsagePurpose::ServerAuth)?;
        Ok(ServerTlsConfig::new()
            .identity(transport::Identity::from_pem(certificate, key))
            .client_ca_root(transport::Certificate::from_pem(&self.certificate)))
    }

    pub fn connection(&self, identity: &Identity, endpoint: &str) -> Result<Connection, rcgen::Error> {
        let (role, agent) = match identity {
            Identity::Admin { .. } => ("Ballast admin", None),
            Identity::Agent(agent) => ("Ballast agent", Some(agent)),
        };
        let names = vec![SanType::URI(identity.uri().try_into()?)];
        let (certificate, key) = self.issue(role, names, ExtendedKeyUsagePurpose::ClientAuth)?;
        Ok(Connection {
            endpoint: endpoint.into(),
            site: agent.map(|agent| agent.site().into()),
            namespace: agent.map(|agent| agent.namespace().into()),
            ca: self.certificate.clone(),
            certificate,
            key,
        })
    }

    /// A certificate and its new key, in PEM.
    fn issue(
        &self,
        common_name: &str,
        names: Vec<SanType>,
        purpose: ExtendedKeyUsagePurpose,
    ) -> Result<(String, String), rcgen::Error> {
        let key = KeyPair::generate()?;
        let mut params = params(common_name, LEAF_LIFE_DAYS);
        params.subject_alt_names = names;
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![purpose];
        params.use_authority_key_identifier_extension = true;
        Ok((params.signed_by(&key, &self.issuer)?.pem(), key.serialize_pem()))
    }
}

fn params(common_name: &str, life_days: u32) -> CertificateParams {
    let now = rcgen::date_time_ymd(1970, 1, 1) + clock::since_epoch();
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, common_name);
    // A peer whose clock is behind must still accept a certificate made just now.
    params.not_before = now - DAY;
    params.not_after = now + DAY * life_days;
    params
}

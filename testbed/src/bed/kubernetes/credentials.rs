//! Certificates, keys and tokens, new for every bed.

use std::net::{IpAddr, SocketAddr};
use std::path::Path;

use anyhow::Result;
use base64::prelude::*;
use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair, KeyUsagePurpose};
use serde_json::json;

use crate::bed::{NAMESPACE, dir, random_token};

pub const AUTHORITY: &str = "ca.crt";
pub const CERTIFICATE: &str = "tls.crt";
pub const KEY: &str = "tls.key";
pub const SERVICE_ACCOUNT_KEY: &str = "service-accounts.key";
pub const TOKENS: &str = "tokens.csv";

pub struct Credentials {
    authority: String,
    pub admin_token: String,
}

impl Credentials {
    /// Writes the files named above into `folder`.
    pub fn create(folder: &Path, address: IpAddr) -> Result<Self> {
        // rustls does not accept a certificate as its own authority.
        let mut authority = CertificateParams::default();
        authority.distinguished_name.push(DnType::CommonName, "Ballast testbed authority");
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let authority_key = KeyPair::generate()?;
        let authority_pem = authority.self_signed(&authority_key)?.pem();

        let mut leaf = CertificateParams::new([address.to_string()])?;
        leaf.distinguished_name.push(DnType::CommonName, "kube-apiserver");
        let key = KeyPair::generate()?;
        let certificate = leaf.signed_by(&key, &Issuer::new(authority, authority_key))?;

        // The API server finds no public key in a PKCS #8 elliptic key, so the file holds both halves.
        let signer = KeyPair::generate()?;
        let admin_token = random_token()?;
        for (name, text) in [
            (AUTHORITY, authority_pem.clone()),
            (CERTIFICATE, certificate.pem()),
            (KEY, key.serialize_pem()),
            (SERVICE_ACCOUNT_KEY, signer.serialize_pem() + &signer.public_key_pem()),
            (TOKENS, format!("{admin_token},admin,admin,system:masters\n")),
        ] {
            dir::write_secret(&folder.join(name), &text)?;
        }
        Ok(Self { authority: authority_pem, admin_token })
    }

    pub fn kubeconfig(&self, server: SocketAddr, token: &str) -> Result<String> {
        let cluster = json!({
            "server": format!("https://{server}"),
            "certificate-authority-data": BASE64_STANDARD.encode(&self.authority),
        });
        let context = json!({"cluster": "testbed", "user": "testbed", "namespace": NAMESPACE});
        Ok(serde_json::to_string_pretty(&json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "testbed", "cluster": cluster}],
            "users": [{"name": "testbed", "user": {"token": token}}],
            "contexts": [{"name": "testbed", "context": context}],
            "current-context": "testbed",
        }))?)
    }
}

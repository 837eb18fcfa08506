//! Programs from their makers' releases, checked against the SHA-256 sums published with them.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use sha2::{Digest, Sha256};
use tokio::process::Command;

use super::{ETCD_VERSION, KUBERNETES_VERSION, Package, place};
use crate::bed::{http_client, process};

/// Where the releases are.
pub struct Makers {
    client: reqwest::Client,
    etcd: String,
    kubernetes: String,
    arch: &'static str,
}

impl Makers {
    pub fn real() -> Result<Self> {
        let arch = match (std::env::consts::OS, std::env::consts::ARCH) {
            ("linux", "x86_64") => "amd64",
            ("linux", "aarch64") => "arm64",
            (os, arch) => bail!("there are no releases for {os} on {arch}"),
        };
        let patience = Duration::from_secs(60);
        Ok(Self {
            client: http_client()
                .https_only(true)
                .connect_timeout(patience)
                .read_timeout(patience)
                .build()?,
            etcd: format!("https://github.com/etcd-io/etcd/releases/download/v{ETCD_VERSION}"),
            kubernetes: format!("https://dl.k8s.io/release/v{KUBERNETES_VERSION}/bin/linux/{arch}"),
            arch,
        })
    }

    async fn get(&self, url: &str) -> Result<reqwest::Response> {
        Ok(self.client.get(url).send().await?.error_for_status()?)
    }

    async fn download(&self, url: &str, sum: &str, to: &Path) -> Result<()> {
        let mut response = self.get(url).await?;
        let (mut file, mut digest) = (File::create(to)?, Sha256::new());
        while let Some(chunk) = response.chunk().await.with_context(|| format!("cannot read {url}"))? {
            digest.update(&chunk);
            file.write_all(&chunk)?;
        }
        let actual = hex::encode(digest.finalize());
        ensure!(actual == sum, "{url} has the SHA-256 sum {actual}, but its makers published {sum:.64?}");
        Ok(())
    }
}

pub async fn fetch(makers: &Makers, package: Package, scratch: &Path, out: &Path) -> Result<()> {
    match package {
        Package::Etcd => fetch_etcd(makers, scratch, out).await,
        Package::Kubernetes => {
            let downloads = package.programs().iter().map(|program| async move {
                let url = format!("{}/{program}", makers.kubernetes);
                let sum = makers.get(&format!("{url}.sha256")).await?.text().await?;
                makers.download(&url, sum.trim(), &scratch.join(program)).await?;
                place(&scratch.join(program), &out.join(program))
            });
            futures::future::try_join_all(downloads).await.map(drop)
        }
    }
}

async fn fetch_etcd(makers: &Makers, scratch: &Path, out: &Path) -> Result<()> {
    let release = format!("etcd-v{ETCD_VERSION}-linux-{}", makers.arch);
    let archive = format!("{release}.tar.gz");
    let sums = makers.get(&format!("{}/SHA256SUMS", makers.etcd)).await?.text().await?;
    let sum = sums.lines().find_map(|line| line.strip_suffix(&archive));
    let sum = sum.with_context(|| format!("SHA256SUMS does not list {archive}"))?;
    makers.download(&format!("{}/{archive}", makers.etcd), sum.trim(), &scratch.join(&archive)).await?;
    let member = format!("{release}/etcd");
    let mut tar = Command::new("tar");
    tar.args(["--no-same-owner", "-xzf", &archive, &member]).current_dir(scratch);
    process::run(&mut tar, "").await?.success().with_context(|| format!("cannot unpack {archive}"))?;
    place(&scratch.join(member), &out.join("etcd"))
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;
    use std::fs;

    use axum::http::{StatusCode, Uri};

    use super::*;

    type Files = HashMap<String, Vec<u8>>;

    fn sum(bytes: &[u8]) -> String {
        hex::encode(Sha256::digest(bytes))
    }

    /// A release of each package, laid out as its makers do.
    fn releases() -> Files {
        let release = format!("etcd-v{ETCD_VERSION}-linux-amd64");
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join(&release)).unwrap();
        fs::write(folder.path().join(&release).join("etcd"), "etcd").unwrap();
        let mut tar = std::process::Command::new("tar");
        let archive = tar.args(["-czf", "-", &release]).current_dir(&folder).output().unwrap().stdout;
        let sums = format!("{}  another.zip\n{}  {release}.tar.gz\n", sum(b""), sum(&archive));
        let mut files =
            Files::from([("/SHA256SUMS".into(), sums.into()), (format!("/{release}.tar.gz"), archive)]);
        for program in Package::Kubernetes.programs() {
            files.insert(format!("/{program}"), program.as_bytes().to_vec());
            files.insert(format!("/{program}.sha256"), sum(program.as_bytes()).into());
        }
        files
    }

    async fn fetch_from(files: Files, package: Package, out: &Path) -> Result<()> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        let serve =
            move |uri: Uri| std::future::ready(files.get(uri.path()).cloned().ok_or(StatusCode::NOT_FOUND));
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(serve)).into_future());
        let client = http_client().no_proxy().build()?;
        let makers = Makers { client, etcd: url.clone(), kubernetes: url, arch: "amd64" };
        fetch(&makers, package, tempfile::tempdir()?.path(), out).await
    }

    #[tokio::test]
    async fn releases_with_the_published_sums_are_installed() {
        for package in [Package::Etcd, Package::Kubernetes] {
            let out = tempfile::tempdir().unwrap();
            fetch_from(releases(), package, out.path()).await.unwrap();
            for program in package.programs() {
                assert_eq!(fs::read_to_string(out.path().join(program)).unwrap(), *program);
            }
        }
    }

    #[tokio::test]
    async fn a_download_with_another_sum_is_refused() {
        let archive = format!("/etcd-v{ETCD_VERSION}-linux-amd64.tar.gz");
        for (package, file, program) in
            [(Package::Etcd, &*archive, "etcd"), (Package::Kubernetes, "/kubectl", "kubectl")]
        {
            let (mut files, out) = (releases(), tempfile::tempdir().unwrap());
            files.get_mut(file).unwrap().push(0);
            let error = fetch_from(files, package, out.path()).await.unwrap_err().to_string();
            assert!(error.contains(file) && error.contains("its makers published"), "{error}");
            assert!(!out.path().join(program).exists());
        }
    }

    #[tokio::test]
    async fn a_download_with_no_published_sum_is_refused() {
        let (mut files, out) = (releases(), tempfile::tempdir().unwrap());
        files.remove("/kubectl.sha256");
        let error = fetch_from(files, Package::Kubernetes, out.path()).await.unwrap_err().to_string();
        assert!(error.contains("404") && error.contains("kubectl.sha256"), "{error}");
    }
}

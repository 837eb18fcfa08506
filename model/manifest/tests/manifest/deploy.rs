//! The files in `deploy/`.

use std::{env, fs, path::PathBuf};

use serde_json::Value;

const HEADER: &str = "# Generated. To regenerate: UPDATE_CRDS=1 cargo test -p ballast-manifest crds\n";

fn deploy(path: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "../../deploy", path].iter().collect()
}

fn yaml(documents: &[Value]) -> String {
    let documents: Vec<_> = documents.iter().map(|crd| serde_saphyr::to_string(crd).unwrap()).collect();
    format!("{HEADER}{}", documents.join("---\n"))
}

#[test]
fn the_crds_are_those_that_the_schema_generates() {
    let crds = ballast_manifest::crds();
    let files =
        [("couchbaseclusters", &crds[..1]), ("couchbasebuckets", &crds[1..2]), ("others", &crds[2..])];
    for (name, crds) in files {
        let path = deploy(&format!("crds/{name}.yaml"));
        if env::var_os("UPDATE_CRDS").is_some() {
            fs::write(&path, yaml(crds)).unwrap();
        }
        let stored = fs::read_to_string(&path).unwrap();
        assert!(
            serde_saphyr::from_multiple::<Value>(&stored).unwrap() == crds,
            "{name}.yaml is stale\n{HEADER}"
        );
    }
}

#[test]
fn every_crd_fits_into_the_annotation_that_kubectl_apply_writes() {
    assert!(ballast_manifest::crds().iter().all(|crd| crd.to_string().len() < 256 << 10));
}

//! The files in `deploy/`.

use std::{env, fs, path::PathBuf};

use ballast_manifest::files::{File, validate};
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

#[test]
fn the_examples_have_no_problem_alone_or_together() {
    let paths = fs::read_dir(deploy("examples")).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = paths
        .map(|path| File { name: path.display().to_string(), content: fs::read(path).unwrap() })
        .collect();
    for set in files.chunks(1).chain([&files[..]]) {
        let validation = validate(set);
        assert_eq!((validation.diagnostics, validation.clusters), (vec![], set.len()));
    }
}

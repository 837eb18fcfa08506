//! Generates the gRPC code with protox, so that building needs no `protoc`.

use std::{error::Error, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=ballast");
    let files = fs::read_dir("ballast/v1")?.map(|entry| entry.map(|entry| entry.path()));
    let mut files = files.collect::<Result<Vec<_>, _>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "proto"));
    files.sort();
    tonic_prost_build::configure()
        .btree_map(".")
        // It holds a private key.
        .skip_debug([".ballast.v1.Connection"])
        .compile_fds(protox::compile(files, ["."])?)?;
    Ok(())
}

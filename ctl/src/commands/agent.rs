//! `ballastctl agent`.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use ballast_proto::{Connection, ConnectionError};
use serde::Serialize;

use super::now;
use crate::{
    client::Client,
    output::{Format, Output},
    render::{self, Page},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the agents, and whether they are connected
    List,
    /// Make the connection file for one namespace's agent
    Invite(Invite),
}

#[derive(clap::Args)]
pub struct Invite {
    /// The name to give the Kubernetes cluster
    #[arg(long)]
    site: String,
    /// The namespace that the agent will look after
    #[arg(long)]
    namespace: String,
    /// Write the file here, with mode 0600, instead of to standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Where the agent reaches the control plane, if not at the address that it advertises
    #[arg(long, value_name = "URL", value_parser = endpoint)]
    endpoint: Option<String>,
}

#[derive(Serialize)]
struct Invited<'a> {
    site: &'a str,
    namespace: &'a str,
    endpoint: &'a str,
    file: &'a Path,
}

pub async fn run(command: Command, client: &Client, output: Output) -> Result<()> {
    match command {
        Command::List => {
            let agents = client.agents().await?;
            let ids = agents.iter().map(|agent| format!("{}/{}", agent.site, agent.namespace));
            output.result(ids, &agents, render::agent::list(&agents, now()))
        }
        Command::Invite(args) => invite(args, client, output).await,
    }
}

async fn invite(
    Invite { site, namespace, out, endpoint }: Invite,
    client: &Client,
    output: Output,
) -> Result<()> {
    if let Some(existing) = out.as_deref().and_then(|file| fs::canonicalize(file).ok()) {
        ensure!(
            existing != fs::canonicalize(&client.config)?,
            "--out names your own connection file, which would be lost\nChoose another file."
        );
    }
    let mut connection = client.invite(&site, &namespace).await?;
    connection.endpoint = endpoint.unwrap_or(connection.endpoint);
    match out {
        Some(file) => {
            connection.write(&file)?;
            let id = format!("{site}/{namespace}");
            let invited =
                Invited { site: &site, namespace: &namespace, endpoint: &connection.endpoint, file: &file };
            output.result([&id], &invited, render::agent::invited(&id, &connection.endpoint, &file))
        }
        None if output.format == Format::Json => Format::Json.print(&connection, &Page::default()),
        None => Ok(io::stdout().write_all(connection.to_yaml()?.as_bytes())?),
    }
}

fn endpoint(text: &str) -> Result<String, ConnectionError> {
    Connection::check_endpoint(text).map(|_| text.into())
}

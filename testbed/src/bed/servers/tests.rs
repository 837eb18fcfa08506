use ballast_simulator::Version;
use tokio::net::TcpStream;

use super::*;
use crate::bed::addresses::Block;
use crate::bed::http_client;
use crate::bed::identity::Identity;
use crate::bed::tasks::until_ok;

#[tokio::test]
async fn the_tls_port_serves_the_same_node_and_closes_with_the_plain_one() -> Result<()> {
    let ((block, _claim), tasks) = (Block::claim().await?, Tasks::default());
    let (servers, address) = (Servers::start(100.0, &tasks)?, block.pod(0));
    let identity = Identity { pod: Name::new("default", "cb-0000"), cluster: None, dns_name: None };
    let spec = ServerSpec { identity, address, version: Version::from_image("7.6.8")?, place: None };
    let server = servers.boot(spec).expect("it needs no volume");

    let client = http_client().no_proxy().tls_danger_accept_invalid_certs(true).build()?;
    let uuid_at = async |url: String| {
        let node: serde_json::Value = client.get(url + "/nodes/self").send().await?.json().await?;
        anyhow::Ok(node["nodeUUID"].as_str().expect("a node has a uuid").to_owned())
    };
    let plain = until_ok("port 8091", || uuid_at(format!("http://{address}:8091"))).await?;
    assert_eq!(uuid_at(format!("https://{address}:18091")).await?, plain);

    drop(server);
    for port in [8091, 18091] {
        let is_closed = || async move {
            anyhow::ensure!(TcpStream::connect((address, port)).await.is_err(), "port {port} is open");
            Ok(())
        };
        until_ok("the port to close", is_closed).await?;
    }
    Ok(())
}

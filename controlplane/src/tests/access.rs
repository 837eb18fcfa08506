use std::fs;

use ballast_proto::{AgentMessage, Connection, SERVER_NAME, StepEnd, v1};
use tonic::{
    Code, Request, Status,
    client::Grpc,
    transport::{Certificate, Channel, ClientTlsConfig},
};

use super::{
    rig::{Agent, Rig, plan_of, soon},
    script::{self, SAFE, SETTLED},
};

const EXCHANGE: &str = "/ballast.v1.AgentStreamService/Exchange";

/// Read from the `.proto` files, so that a new RPC is covered without anybody remembering to.
fn every_rpc() -> Vec<String> {
    let mut paths = Vec::new();
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../proto/ballast/v1")).unwrap() {
        let mut service = String::new();
        for line in fs::read_to_string(file.unwrap().path()).unwrap().lines() {
            match line.trim().split([' ', '(']).collect::<Vec<_>>()[..] {
                ["service", name, ..] => service = name.into(),
                ["rpc", name, ..] => paths.push(format!("/ballast.v1.{service}/{name}")),
                _ => {}
            }
        }
    }
    assert!(paths.len() >= 12 && paths.iter().any(|path| path == EXCHANGE), "{paths:?}");
    paths
}

/// Calls an RPC with an empty message.
async fn call(channel: &Channel, path: &str) -> Result<(), Status> {
    let mut client = Grpc::new(channel.clone());
    client.ready().await.map_err(|error| Status::from_error(error.into()))?;
    let codec = tonic_prost::ProstCodec::<(), ()>::default();
    soon(client.server_streaming(Request::new(()), path.parse().unwrap(), codec)).await.map(drop)
}

/// Whether the call got past the access layer. An empty message is all that a service can object to.
fn was_served(outcome: &Result<(), Status>) -> bool {
    outcome
        .as_ref()
        .err()
        .is_none_or(|status| matches!(status.code(), Code::InvalidArgument | Code::NotFound))
}

#[tokio::test]
async fn each_role_may_call_its_own_rpcs_and_no_others() {
    let rig = Rig::start().await;
    let (admin, agent) = (rig.admin.channel().unwrap(), rig.invite("eu", "shop").await.channel().unwrap());
    for path in every_rpc() {
        let (allowed, refused) = if path == EXCHANGE { (&agent, &admin) } else { (&admin, &agent) };
        assert!(was_served(&call(allowed, &path).await), "{path}");
        let refusal = call(refused, &path).await.unwrap_err();
        assert_eq!(refusal.code(), Code::PermissionDenied, "{path}");
        assert!(refusal.message().ends_with(&format!("may not call {path}")), "{refusal}");
    }
    let unlisted = call(&admin, "/ballast.v1.PlanService/DropEverything").await;
    assert_eq!(unlisted.unwrap_err().code(), Code::PermissionDenied);
}

#[tokio::test]
async fn no_rpc_is_served_without_a_certificate_from_this_authority() {
    let (rig, other) = (Rig::start().await, Rig::start().await);
    let Connection { endpoint, ca, .. } = &rig.admin;
    let foreign = |theirs: Connection| {
        Connection { endpoint: endpoint.clone(), ca: ca.clone(), ..theirs }.channel().unwrap()
    };
    let tls = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(ca)).domain_name(SERVER_NAME);
    let callers = [
        ("no TLS", Channel::from_shared(endpoint.replace("https", "http")).unwrap().connect_lazy()),
        (
            "no certificate",
            Channel::from_shared(endpoint.clone()).unwrap().tls_config(tls).unwrap().connect_lazy(),
        ),
        ("a foreign admin", foreign(other.admin.clone())),
        ("a foreign agent", foreign(other.invite("eu", "shop").await)),
    ];
    for (caller, channel) in callers {
        for path in every_rpc() {
            let outcome = call(&channel, &path).await;
            assert!(!was_served(&outcome), "{caller} called {path}: {outcome:?}");
        }
    }
    assert!(was_served(&call(&rig.admin.channel().unwrap(), "/ballast.v1.PlanService/ListPlans").await));
}

#[tokio::test]
async fn an_agent_speaks_only_for_the_namespace_in_its_certificate() {
    let rig = Rig::start().await;
    let mut shop = rig.agent("shop").await;
    shop.observe("cb", SAFE, 1, 0);
    let order = shop.order().await;
    let before = rig.plan(&plan_of(&order)).await;

    for (site, namespace) in [("eu", "sho"), ("us", "shop")] {
        let mut other = Agent::connect(&rig.invite(site, namespace).await).await;
        other.end_step(&order, 0, StepEnd::Failed, "not mine");
        other.send(AgentMessage::ClusterGone { name: "cb".into(), uid: "uid-cb".into() });
        other.send(AgentMessage::Synced { names: Vec::new() });
        other.observe("cb", SETTLED, 7, 0);
        other.report().await;
        rig.digested(&format!("{site}/{namespace}/cb"), 7).await;
        other.observe("../shop/cb", SETTLED, 8, 0);
        assert_eq!(other.next().await.unwrap_err().code(), Code::InvalidArgument);
    }

    shop.observe("cb", SAFE, 2, 0);
    rig.digested("eu/shop/cb", 2).await;
    assert_eq!(rig.plan(&plan_of(&order)).await, before);
}

#[tokio::test]
async fn a_bad_message_ends_its_own_stream_with_the_reason_and_no_other() {
    let rig = Rig::start().await;
    let mut bystander = rig.agent("shop").await;
    let connection = rig.invite("eu", "lab").await;
    let observed = |uid: &str, last_order| {
        let observation =
            ballast_model::Observation { uid: uid.into(), ..script::observation("cb", SAFE, 1) };
        v1::ExchangeRequest::from(AgentMessage::ClusterObserved {
            observation: observation.into(),
            last_order,
        })
    };
    let hollow = v1::exchange_request::Kind::ClusterObserved(Default::default());
    let cases = [
        (v1::ExchangeRequest { kind: Some(hollow) }, "cluster_observed.observation: is missing"),
        (AgentMessage::Hello { version: String::new() }.into(), "only one hello"),
        (observed("", 0), "uid must have"),
        (observed("uid", 5), "no such order"),
    ];
    for (message, reason) in cases {
        let mut agent = Agent::connect(&connection).await;
        agent.up.unbounded_send(message).unwrap();
        let status = agent.next().await.unwrap_err();
        assert!(status.code() == Code::InvalidArgument && status.message().contains(reason), "{status}");
    }
    let mut rude = Agent::open(&connection).await;
    rude.observe("cb", SAFE, 1, 0);
    assert_eq!(rude.next().await.unwrap_err().message(), "the first message must be a hello");

    bystander.observe("cb", SAFE, 1, 0);
    assert_eq!(bystander.order().await.cluster, "cb");
    assert_eq!(rig.cluster("lab/cb").await.unwrap_err().code(), Code::NotFound);
}

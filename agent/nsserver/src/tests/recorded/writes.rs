//! Replies to writes, and refusals of any request.

use std::time::Duration;

use ballast_model::{Moves, RefusalKind, Step};
use serde_json::{Value, json};

use super::{Exchange, Route, exchanges, on_one_line, successes, tally};
use crate::{
    Context, Failure,
    tests::{
        member,
        scripted::{Scripted, reply, targets},
    },
};

/// The refusals that may pass with nobody's help, besides the server's own faults.
const PASSING: &[&str] = &[
    "Adding nodes to not provisioned nodes",
    "Cannot remove active server",
    "Could not connect to",
    "Inactive server given",
    "Node addition is disallowed while rebalance",
    "Node is already part of cluster",
    "Requested resource not found",
    "Server does not exist",
    "Unknown server given",
    "\"mismatch\"",
    "eaddrnotavail",
    "ehostunreach",
];

async fn post(exchange: &Exchange, server: &Scripted) -> Result<Vec<u8>, Failure> {
    let sent = exchange.replayed(server).endpoint.post(&["any"], &[], Duration::from_secs(60)).await;
    sent.map_err(|error| Failure::of_call(&member(0), &error))
}

/// Every text in an error, and every key that stands for one.
fn phrases(error: &Value) -> Vec<String> {
    match error {
        Value::String(words) => vec![on_one_line(words)],
        Value::Array(list) => list.iter().flat_map(phrases).collect(),
        Value::Object(fields) if fields.contains_key("errors") => phrases(&fields["errors"]),
        Value::Object(fields) => {
            let keys = fields.keys().filter(|key| *key != "_").cloned();
            keys.chain(fields.values().flat_map(phrases)).collect()
        }
        _ => Vec::new(),
    }
}

/// Checks that the failure has all of the server's words and nothing but punctuation besides.
async fn refusal(exchange: &Exchange, server: &Scripted) -> RefusalKind {
    let Failure { kind, message } = post(exchange, server).await.unwrap_err();
    let mut phrases = phrases(&exchange.document());
    phrases.retain(|phrase| !phrase.is_empty());
    if phrases.is_empty() {
        phrases.push(match exchange.status() {
            0 => "cb-example-0000: connection closed".into(),
            status => format!("HTTP {status}"),
        });
    }
    phrases.sort_by_key(|phrase| usize::MAX - phrase.len());
    let rest = phrases.iter().fold(message.clone(), |rest, phrase| {
        assert!(rest.contains(phrase), "{exchange}: {message:?} lacks {phrase:?}");
        rest.replacen(phrase, "", 1)
    });
    assert_eq!(rest.trim_matches([':', ';', ' ']), "", "{exchange}: {message}");
    kind
}

#[tokio::test]
async fn every_recorded_refusal_of_a_write_keeps_its_words_and_is_classed() {
    let (server, mut seen) = (Scripted::start().await, Vec::new());
    let writes =
        exchanges().filter(|exchange| matches!(exchange.route(), Route::Rebalance | Route::OtherWrite));
    for exchange in writes.filter(|exchange| !exchange.is_success()) {
        let body = exchange.body();
        let expected = match exchange.status() {
            400 if body.contains("Unable to resolve") => RefusalKind::NameUnresolved,
            400 | 403 | 404 if !PASSING.iter().any(|words| body.contains(words)) => RefusalKind::Rejected,
            _ => RefusalKind::Transient,
        };
        assert_eq!(refusal(exchange, &server).await, expected, "{exchange}: {body}");
        seen.push(format!("{expected:?}"));
    }
    assert_eq!(tally(seen), "NameUnresolved 3, Rejected 73, Transient 41");
}

#[tokio::test]
async fn recorded_refusals_on_endpoints_that_are_never_called_keep_their_words_too() {
    let (server, mut count) = (Scripted::start().await, 0);
    for exchange in exchanges().filter(|e| e.route() == Route::NeverCalled && !e.is_success()) {
        refusal(exchange, &server).await;
        count += 1;
    }
    assert_eq!(count, 73);
}

#[tokio::test]
async fn every_recorded_write_that_was_accepted_is_no_failure_whatever_its_body() {
    let (server, mut seen) = (Scripted::start().await, Vec::new());
    for exchange in successes(Route::OtherWrite) {
        assert_eq!(post(exchange, &server).await, Ok(exchange.body().into_bytes()), "{exchange}");
        seen.push(format!("{}:", exchange.status()));
    }
    assert_eq!(tally(seen), "200: 101, 202: 9");
}

/// Asks for a rebalance and gets the recorded reply. One begins in any case, so only the reply can say no.
async fn start_at_level(level: u32, exchange: &Exchange) -> Result<(), String> {
    let server = Scripted::start().await;
    server.edit(|script| {
        script.level = level;
        script.documents.insert("reply", json!(exchange.body()));
        script.on_post = |script, _| {
            script.cluster.counters.insert("rebalance_start", 1);
            script.cluster.running = true;
            reply(200, script.documents["reply"].as_str().unwrap())
        };
    });
    let step = Step::Rebalance { moves: Moves::default() };
    server.watch(targets(3)).perform(&step, &Context::default()).await.map_err(|failure| failure.message)
}

#[tokio::test]
async fn a_recorded_empty_200_is_no_start_at_level_7_6_or_above() {
    let mut seen = Vec::new();
    for exchange in successes(Route::Rebalance) {
        let (kind, expected) = if exchange.body().is_empty() {
            assert_eq!(start_at_level(0x7_0002, exchange).await, Ok(()), "below 7.6 the counters decide");
            ("dropped", Err("the server dropped the request, as it does while it is busy".into()))
        } else {
            ("started", Ok(()))
        };
        for level in [0x7_0006, 0x8_0000] {
            assert_eq!(start_at_level(level, exchange).await, expected, "{exchange}");
        }
        seen.push(kind);
    }
    assert_eq!(tally(seen), "dropped 2, started 39");
}

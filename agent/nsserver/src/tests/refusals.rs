//! How the server's refusals are worded and classed.

use ballast_model::RefusalKind::{self, NameUnresolved, Rejected, Transient};

use super::member;
use crate::{Failure, rest::CallError};

fn failure(status: u16, body: &str) -> Failure {
    Failure::of_call(&member(0), &CallError::refused(status, body.as_bytes()))
}

#[test]
fn every_shape_of_error_gives_the_server_s_words() {
    for (body, words) in [
        (r#"{"errors":{"ramQuota":"too large"},"summaries":{"ramSummary":{}}}"#, "ramQuota: too large"),
        (r#"["user is missing","password is missing"]"#, "user is missing; password is missing"),
        (r#"{"_":"Flush is disabled for the bucket"}"#, "Flush is disabled for the bucket"),
        (r#"{"deltaRecoveryNotPossible":1}"#, "deltaRecoveryNotPossible"),
        (r#""unknown pool""#, "unknown pool"),
        ("Bad Request\n", "Bad Request"),
        ("", "HTTP 400"),
        ("a\x1b[2J\r\nb", "a [2J b"),
    ] {
        assert_eq!(failure(400, body).message, words);
    }
}

#[test]
fn refusals_that_pass_are_told_from_those_that_stay() {
    let cases: &[(u16, &str, RefusalKind)] = &[
        (
            400,
            r#"["Failed to connect to https://h:18091. Unable to resolve IPv4 address for \"h\"."]"#,
            NameUnresolved,
        ),
        (
            400,
            r#"{"errors":{"hostname":"Unable to resolve IPv4 address for \"h\": nxdomain"}}"#,
            NameUnresolved,
        ),
        (400, r#"["Failed to connect to https://10.77.0.200:18091. ehostunreach"]"#, Transient),
        (400, r#"["Node addition is disallowed while rebalance is in progress"]"#, Transient),
        (400, r#"["Prepare join failed. Node is already part of cluster."]"#, Transient),
        (400, r#"{"mismatch":1}"#, Transient),
        (404, "Cluster uuid does not match the requested.\r\n", Transient),
        (503, r#"{"_":"Cannot create buckets during rebalance"}"#, Transient),
        (504, "Cannot safely perform a failover at the moment", Transient),
        (400, r#"["… because of cluster version compatibility mismatch."]"#, Rejected),
        (400, r#"["Prepare join failed. Authentication failed. Verify username and password."]"#, Rejected),
        (400, r#"{"errors":{"password":"The password must be at least 6 characters long."}}"#, Rejected),
        (400, r#"{"deltaRecoveryNotPossible":1}"#, Rejected),
        (400, "Last active node cannot be failed over.", Rejected),
    ];
    for &(status, body, kind) in cases {
        assert_eq!(failure(status, body).kind, kind, "{body}");
    }
}

//! `/settings/security`. The settings are kept and shown, and change no connection.

use std::ops::RangeInclusive;

use serde_json::{Map, Value, json};

use super::pools::merge;
use super::{Answer, Exchange, ok};
use crate::Response;
use crate::config::Config;
use crate::version::Level;

const ENCRYPTION_LEVEL: &str = "clusterEncryptionLevel";
const SERVICES: [&str; 8] =
    ["data", "fullTextSearch", "index", "eventing", "query", "analytics", "backup", "clusterManager"];
/// The server lists up to 140 for a service.
const CIPHERS: [&str; 3] =
    ["TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256", "TLS_AES_128_GCM_SHA256"];

fn defaults(level: Level) -> Value {
    let mut body = json!({
        "disableUIOverHttp": false, "disableUIOverHttps": false, "disableWWWAuthenticate": false,
        "responseHeaders": [], "tlsMinVersion": "tlsv1.2", "cipherSuites": [], "honorCipherOrder": true,
        "allowNonLocalCACertUpload": false, "allowedHosts": ["*"],
    });
    if level >= Level::V7_6 {
        let added = json!({
            "passwordHashAlg": "argon2id", "allowHashMigrationDuringAuth": false, "scramSha1Enabled": true,
            "scramSha256Enabled": true, "scramSha512Enabled": true, "argon2idTime": 3, "argon2idMem": 524_288,
            "pbkdf2HmacSha512Iterations": 10_000, "scramShaIterations": 15_000,
            "intCredsRotationInterval": 1_800_000, "validateNodeCertSan": true,
        });
        merge(&mut body, added);
    }
    body
}

pub fn encryption_level(config: &Config) -> &str {
    match config.members.values().all(|member| member.network.in_use.encrypted) {
        true => config.security.get(ENCRYPTION_LEVEL).and_then(Value::as_str).unwrap_or("control"),
        false => "none",
    }
}

pub fn get(x: &mut Exchange) -> Answer {
    let (config, mut body) = (&x.cluster.config, defaults(x.level()));
    let stored = config.security.iter().filter(|(key, value)| !value.is_null() && *key != ENCRYPTION_LEVEL);
    merge(&mut body, stored.map(|(key, value)| (key.clone(), value.clone())).collect());
    merge(
        &mut body,
        SERVICES.into_iter().map(|name| (name, json!({ "supportedCipherSuites": CIPHERS }))).collect(),
    );
    if encryption_level(config) != "none" {
        body[ENCRYPTION_LEVEL] = json!(encryption_level(config));
    }
    ok(body)
}

fn number(text: &str, range: RangeInclusive<u64>) -> Result<Value, String> {
    let number = text.parse().ok().filter(|number| range.contains(number));
    number
        .map(Value::from)
        .ok_or_else(|| format!("The value must be between {} and {}.", range.start(), range.end()))
}

fn choice(text: &str, choices: &[&str], refusal: &str) -> Result<Value, String> {
    choices.contains(&text).then(|| text.into()).ok_or_else(|| format!("{refusal} {}", choices.join(", ")))
}

/// `None` for a key that does not exist.
fn read(x: &Exchange, key: &str, text: &str) -> Option<Result<Value, String>> {
    let versions = ["tlsv1", "tlsv1.1", "tlsv1.2", "tlsv1.3"];
    let versions = if x.level() >= Level::V7_6 { &versions[2..] } else { &versions };
    Some(match (key, &defaults(x.level())[key]) {
        ("uiSessionTimeout", _) if text.is_empty() => Ok(Value::Null),
        ("uiSessionTimeout", _) => number(text, 60..=1_000_000),
        (ENCRYPTION_LEVEL, _) if encryption_level(&x.cluster.config) == "none" => {
            Err("Can't set cluster encryption level when cluster encryption is disabled.".to_owned())
        }
        (ENCRYPTION_LEVEL, _) => {
            choice(text, &["control", "all", "strict"], "Cluster encryption level must be one of")
        }
        ("tlsMinVersion", _) => choice(text, versions, "Supported TLS versions are"),
        (_, Value::Null) => return None,
        (_, Value::Bool(_)) => {
            text.parse().map(Value::Bool).map_err(|_| "Accepted values are 'true' and 'false'.".to_owned())
        }
        (_, Value::Number(_)) => number(text, 0..=u64::MAX),
        (_, Value::Array(_)) => {
            serde_json::from_str(text).map_err(|_| "Invalid format. Expecting JSON".to_owned())
        }
        (_, Value::String(_) | Value::Object(_)) => Ok(text.into()),
    })
}

pub fn post(x: &mut Exchange) -> Answer {
    let (mut changes, mut errors) = (Map::new(), Vec::new());
    for key in x.call.form.keys() {
        match read(x, key, x.call.form.get(key).unwrap_or_default()) {
            Some(Ok(value)) => _ = changes.insert(key.to_owned(), value),
            Some(Err(message)) => errors.push(format!("{key} - {message}")),
            None => errors.push(format!("Unknown key {key}")),
        }
    }
    if !errors.is_empty() {
        return Err(Response::json(400, json!({ "errors": errors })).into());
    }
    x.cluster.edit().security.extend(changes);
    ok(json!([]))
}

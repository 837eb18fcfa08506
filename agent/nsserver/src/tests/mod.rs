mod captures;
mod decode;
mod documents;
mod quirks;
mod recorded;
mod refusals;
mod scripted;
mod steps;
mod tracking;
mod watching;

use ballast_model::{MemberName, Values};

fn member(number: u32) -> MemberName {
    MemberName::numbered("cb-example", number)
}

fn otp_node(number: u32) -> String {
    format!("ns_1@{}.cb-example.default.svc", member(number))
}

fn spelt(values: &Values) -> String {
    values.iter().map(|(param, value)| format!("{param}={value}")).collect::<Vec<_>>().join(" ")
}

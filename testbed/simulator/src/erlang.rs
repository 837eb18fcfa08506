//! Erlang terms as the server prints them inside messages.

/// A host's node name.
pub fn otp(host: &str) -> String {
    format!("ns_1@{host}")
}

/// The host of a node name; anything else as it is.
pub fn host(otp: &str) -> &str {
    otp.strip_prefix("ns_1@").unwrap_or(otp)
}

/// A list of terms. The server's printer breaks it into lines, so clients must cope with that.
pub fn list(terms: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", terms.into_iter().collect::<Vec<_>>().join(&format!(",\n{:33}", "")))
}

/// A list of node names, from their hosts.
pub fn nodes(hosts: &[String]) -> String {
    list(hosts.iter().map(|host| format!("'{}'", otp(host))))
}

/// A list of strings.
pub fn strings<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    format!("[{}]", texts.into_iter().map(|text| format!("{text:?}")).collect::<Vec<_>>().join(","))
}

/// Tuples nested in their last element, one level a line: `{a,{b,inner}}`.
pub fn nested(tags: &[&str], inner: &str) -> String {
    let open: String =
        tags.iter().enumerate().map(|(depth, tag)| format!("{{{tag},\n{:1$}", "", 30 + depth)).collect();
    format!("{open}{inner}{}", "}".repeat(tags.len()))
}

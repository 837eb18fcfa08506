//! Durations as Go spells them: `90s`, `1h30m`, `1.5h`.

use std::{fmt, str::FromStr};

use serde::Deserialize;

const NANOS_PER_SECOND: i64 = 1_000_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Duration {
    nanos: i64,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("is not a duration such as 90s or 1h30m; the units are h, m, s, ms, us and ns")]
pub struct NotADuration;

impl Duration {
    pub fn whole_seconds(self) -> Option<i64> {
        (self.nanos % NANOS_PER_SECOND == 0).then_some(self.nanos / NANOS_PER_SECOND)
    }
}

impl FromStr for Duration {
    type Err = NotADuration;

    fn from_str(text: &str) -> Result<Self, NotADuration> {
        let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
        let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
        if rest == "0" {
            return Ok(Self::default());
        }
        let mut nanos = 0i64;
        loop {
            let (number, tail) = rest.split_at(rest.find(|c| !is_numeric(c)).ok_or(NotADuration)?);
            let (unit, tail) = tail.split_at(tail.find(is_numeric).unwrap_or(tail.len()));
            nanos = term(number, unit).and_then(|term| nanos.checked_add(term)).ok_or(NotADuration)?;
            rest = tail;
            if rest.is_empty() {
                return Ok(Self { nanos: if text.starts_with('-') { -nanos } else { nanos } });
            }
        }
    }
}

fn term(number: &str, unit: &str) -> Option<i64> {
    let unit_nanos = match unit {
        "ns" => 1,
        "us" | "µs" | "μs" => 1_000,
        "ms" => 1_000_000,
        "s" => NANOS_PER_SECOND,
        "m" => 60 * NANOS_PER_SECOND,
        "h" => 3600 * NANOS_PER_SECOND,
        _ => return None,
    };
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
    let divisor = 10i128.checked_pow(fraction.len().try_into().ok()?)?;
    (digits.checked_mul(unit_nanos.into())? / divisor).try_into().ok()
}

impl TryFrom<String> for Duration {
    type Error = NotADuration;

    fn try_from(text: String) -> Result<Self, NotADuration> {
        text.parse()
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.whole_seconds() {
            Some(seconds) => write!(f, "{seconds}s"),
            None if self.nanos % 1_000_000 == 0 => write!(f, "{}ms", self.nanos / 1_000_000),
            None => write!(f, "{}ns", self.nanos),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_add_up_and_may_have_fractions() {
        let read = |text: &str| text.parse::<Duration>().unwrap().to_string();
        assert_eq!(
            ["2m0s", "1h30m", "1.5h", ".5m", "0", "-5s"].map(read),
            ["120s", "5400s", "5400s", "30s", "0s", "-5s"]
        );
        assert_eq!(["1.5s", "2µs"].map(read), ["1500ms", "2000ns"]);
    }

    #[test]
    fn what_go_would_refuse_is_refused() {
        for text in ["", "120", "1d", "1h30", "s", ".s", "1 s", "1.2.3s", "2 minutes", "9999999h"] {
            assert_eq!(text.parse::<Duration>(), Err(NotADuration), "{text}");
        }
    }
}

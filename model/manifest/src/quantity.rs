//! Kubernetes quantities, read exactly: `1.5Gi`, `500m`, `1e9`, `1024`.

use std::{fmt, str::FromStr};

use serde::Deserialize;

const NANOS_PER_UNIT: u128 = 1_000_000_000;
/// Kubernetes holds no larger value.
const NANOS_MAX: u128 = i64::MAX as u128 * NANOS_PER_UNIT;
const BINARY_SUFFIXES: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

/// An amount that is not negative. As in Kubernetes, it is rounded up to a billionth.
///
/// Equal amounts print alike.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Quantity {
    nanos: u128,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum QuantityError {
    #[error("is not a quantity such as 512Mi, 1.5Gi or 500m")]
    Malformed,
    #[error("is negative")]
    Negative,
    #[error("is too large or has too many digits")]
    TooLarge,
}

impl Quantity {
    /// Rounded up.
    pub fn bytes(self) -> u64 {
        self.nanos.div_ceil(NANOS_PER_UNIT) as u64
    }

    /// Rounded down.
    pub fn mebibytes(self) -> u64 {
        self.bytes() >> 20
    }
}

impl FromStr for Quantity {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let end = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len());
        let (number, suffix) = unsigned.split_at(end);
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if fraction.contains('.') || whole.len() + fraction.len() == 0 {
            return Err(QuantityError::Malformed);
        }
        let (twos, tens) = powers(suffix).ok_or(QuantityError::Malformed)?;
        let fraction = fraction.trim_end_matches('0');
        let digits = format!("0{whole}{fraction}").parse::<u128>().ok();
        let nanos = digits
            .and_then(|digits| scale(digits.checked_mul(1 << twos)?, tens + 9 - fraction.len() as i64))
            .filter(|&nanos| nanos <= NANOS_MAX)
            .ok_or(QuantityError::TooLarge)?;
        if nanos > 0 && text.starts_with('-') { Err(QuantityError::Negative) } else { Ok(Self { nanos }) }
    }
}

impl TryFrom<String> for Quantity {
    type Error = QuantityError;

    fn try_from(text: String) -> Result<Self, QuantityError> {
        text.parse()
    }
}

/// The powers of two and of ten that a suffix stands for.
fn powers(suffix: &str) -> Option<(usize, i64)> {
    let among = |suffixes: &[&str]| suffixes.iter().position(|&known| known == suffix);
    let binary = among(&BINARY_SUFFIXES).map(|at| (10 * (at + 1), 0));
    let decimal = among(&DECIMAL_SUFFIXES).map(|at| (0, 3 * at as i64 - 9));
    let exponent = || Some((0, suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into()));
    binary.or(decimal).or_else(exponent)
}

/// `number` times ten to the power of `tens`, rounded up.
fn scale(number: u128, tens: i64) -> Option<u128> {
    let factor = u32::try_from(tens.unsigned_abs()).ok().and_then(|tens| 10u128.checked_pow(tens));
    if number == 0 {
        Some(0)
    } else if tens >= 0 {
        number.checked_mul(factor?)
    } else {
        Some(factor.map_or(1, |factor| number.div_ceil(factor)))
    }
}

/// The shortest whole number with a suffix. Definitions are hashed in this spelling, so it must not change.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.nanos == 0 {
            return f.pad("0");
        }
        let binary = (1..).map(|power| NANOS_PER_UNIT << (10 * power)).zip(BINARY_SUFFIXES);
        let decimal = (0..).map(|power| 1000u128.pow(power)).zip(DECIMAL_SUFFIXES);
        let exact = binary.chain(decimal).filter(|&(unit, _)| self.nanos.is_multiple_of(unit));
        let (unit, suffix) = exact.max().unwrap_or((1, "n"));
        f.pad(&format!("{}{suffix}", self.nanos / unit))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Quantity {
        text.parse().unwrap()
    }

    #[test]
    fn fractions_and_exponents_are_exact() {
        assert_eq!(read("1.5Gi").bytes(), 1_610_612_736);
        assert_eq!(read("6.4Gi").bytes(), 6_871_947_674);
        assert_eq!(read("6.4Gi").mebibytes(), 6553);
        assert_eq!(read("1e9").bytes(), 1_000_000_000);
        assert_eq!(read("1E").bytes(), 1_000_000_000_000_000_000);
        assert_eq!(read("1G").mebibytes(), 953);
        assert_eq!(read("1e-99999"), read("1n"));
    }

    #[test]
    fn equal_amounts_print_alike() {
        let spellings = [
            ("1Gi", ["1024Mi", "1073741824", "+1.000Gi"]),
            ("500m", ["0.5", ".5", "5e-1"]),
            ("2", ["2000m", "2.", "0.002k"]),
            ("1G", ["1e9", "1000M", "1E+9"]),
            ("0", ["0Gi", "-0", "0e99"]),
        ];
        for (canonical, others) in spellings {
            assert_eq!(others.map(|text| read(text).to_string()), [canonical; 3]);
        }
    }

    #[test]
    fn what_kubernetes_would_refuse_is_refused() {
        for text in ["", "Gi", "1GB", "1gi", "1K", "1 Gi", "1,5Gi", "1.2.3", "1e", "1e1.5", "--1", "１"] {
            assert_eq!(text.parse::<Quantity>(), Err(QuantityError::Malformed), "{text}");
        }
        assert_eq!("-1Gi".parse::<Quantity>(), Err(QuantityError::Negative));
        for text in ["8Ei", "1e999999999", &"9".repeat(100)] {
            assert_eq!(text.parse::<Quantity>(), Err(QuantityError::TooLarge), "{text}");
        }
    }
}

//! How each kind of field travels.

use std::collections::{BTreeMap, BTreeSet};

use ballast_model::{ClusterId, Code, Config, Fingerprint, Loss, MemberName, PlanId, Time};
use prost_types::Timestamp;

use super::Malformed;
use crate::v1;

/// A value that travels in a field of type `W`.
pub(super) trait Wire<W>: Sized {
    fn pack(self) -> W;
    fn unpack(wire: W) -> Result<Self, Malformed>;
}

pub(super) fn unpack_field<T: Wire<W>, W>(field: &str, wire: W) -> Result<T, Malformed> {
    T::unpack(wire).map_err(|error| error.within(field))
}

wire!(bool as bool, |value| value, |wire| Ok(wire));
wire!(u32 as u32, |value| value, |wire| Ok(wire));
wire!(u64 as u64, |value| value, |wire| Ok(wire));
wire!(String as String, |value| value, |wire| Ok(wire));
wire!(MemberName as String, |value| value.to_string(), |wire| Ok(wire.into()));
wire!(Fingerprint as String, |value| value.to_string(), |wire| Ok(wire.into()));
wire!(PlanId as String, |value| value.to_string(), |wire| Ok(wire.into()));
wire!(ClusterId as String, |value| value.to_string(), |wire| wire.parse().map_err(Malformed::new));
wire!(Code as String, |value| value.to_string(), |wire| wire.parse().map_err(Malformed::new));
wire!(Loss as BTreeMap<String, v1::BucketLoss>, |value| value.0.pack(), |wire| Wire::unpack(wire).map(Loss));
wire!(u8 as u32, |value| value.into(), |wire| {
    u8::try_from(wire).map_err(|_| Malformed::new(format!("{wire} is out of range")))
});

impl Wire<Timestamp> for Time {
    fn pack(self) -> Timestamp {
        let milliseconds = self.unix_ms().rem_euclid(1000) as i32;
        Timestamp { seconds: self.unix_ms().div_euclid(1000), nanos: milliseconds * 1_000_000 }
    }

    fn unpack(Timestamp { seconds, nanos }: Timestamp) -> Result<Self, Malformed> {
        match i64::try_from(i128::from(seconds) * 1000 + i128::from(nanos / 1_000_000)) {
            Ok(unix_ms) if (0..1_000_000_000).contains(&nanos) => Ok(Self::from_unix_ms(unix_ms)),
            _ => Err(Malformed::new("is out of range")),
        }
    }
}
required!(Time as Timestamp);

impl<T: Wire<W>, W> Wire<Option<W>> for Option<T> {
    fn pack(self) -> Option<W> {
        self.map(T::pack)
    }

    fn unpack(wire: Option<W>) -> Result<Self, Malformed> {
        wire.map(T::unpack).transpose()
    }
}

impl<T: Wire<W>, W> Wire<W> for Box<T> {
    fn pack(self) -> W {
        T::pack(*self)
    }

    fn unpack(wire: W) -> Result<Self, Malformed> {
        T::unpack(wire).map(Self::new)
    }
}

impl<T: Wire<W>, W> Wire<Vec<W>> for Vec<T> {
    fn pack(self) -> Vec<W> {
        self.into_iter().map(T::pack).collect()
    }

    fn unpack(wire: Vec<W>) -> Result<Self, Malformed> {
        let item = |(index, item)| T::unpack(item).map_err(|error| error.within(&format!("[{index}]")));
        wire.into_iter().enumerate().map(item).collect()
    }
}

impl<T: Wire<W> + Ord, W> Wire<Vec<W>> for BTreeSet<T> {
    fn pack(self) -> Vec<W> {
        self.into_iter().map(T::pack).collect()
    }

    fn unpack(wire: Vec<W>) -> Result<Self, Malformed> {
        Vec::<T>::unpack(wire).map(Self::from_iter)
    }
}

impl<K: Wire<String> + From<String> + Ord, T: Wire<W>, W> Wire<BTreeMap<String, W>> for BTreeMap<K, T> {
    fn pack(self) -> BTreeMap<String, W> {
        self.into_iter().map(|(key, value)| (key.pack(), value.pack())).collect()
    }

    fn unpack(wire: BTreeMap<String, W>) -> Result<Self, Malformed> {
        let entry = |(key, value): (String, W)| {
            let value = T::unpack(value).map_err(|error| error.within(&format!("[{key:?}]")))?;
            Ok((key.into(), value))
        };
        wire.into_iter().map(entry).collect()
    }
}

impl Wire<Vec<v1::ConfigEntry>> for Config {
    fn pack(self) -> Vec<v1::ConfigEntry> {
        self.into_iter().map(|(object, values)| v1::ConfigEntry { object: object.pack(), values }).collect()
    }

    fn unpack(wire: Vec<v1::ConfigEntry>) -> Result<Self, Malformed> {
        let mut config = Self::new();
        for (index, entry) in wire.into_iter().enumerate() {
            let field = format!("[{index}].object");
            if config.insert(unpack_field(&field, entry.object)?, entry.values).is_some() {
                return Err(Malformed::new("appears twice").within(&field));
            }
        }
        Ok(config)
    }
}

/// Unpacks a variant of a `oneof`, whose field is the variant's name in snake case.
pub(super) fn unpack_variant<T, W>(
    variant: &str,
    wire: W,
    unpack: impl FnOnce(W) -> Result<T, Malformed>,
) -> Result<T, Malformed> {
    unpack(wire).map_err(|error| error.within(&heck::ToSnakeCase::to_snake_case(variant)))
}

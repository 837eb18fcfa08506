//! Turns a list of fields or variants into conversions both ways. Values are taken apart exhaustively, so
//! a field or variant that is added to the model and not to a table does not compile.

macro_rules! wire {
    ($type:ty as $wire:ty, |$value:ident| $pack:expr, |$packed:ident| $unpack:expr) => {
        impl Wire<$wire> for $type {
            fn pack(self) -> $wire {
                let $value = self;
                $pack
            }

            fn unpack($packed: $wire) -> Result<Self, Malformed> {
                $unpack
            }
        }
    };
}

/// Protobuf lets any message field be absent; a value that is not an `Option` does not.
macro_rules! required {
    ($type:ty as $wire:ty) => {
        wire!($type as Option<$wire>, |value| Some(value.pack()), |wire| {
            wire.ok_or_else(Malformed::missing).and_then(Wire::unpack)
        });
    };
}

/// What every message gets: `From` and `TryFrom` for callers, and use in a required field.
macro_rules! whole_message {
    ($type:ty as $wire:ty) => {
        required!($type as $wire);

        impl From<$type> for $wire {
            fn from(value: $type) -> Self {
                value.pack()
            }
        }

        impl TryFrom<$wire> for $type {
            type Error = Malformed;

            fn try_from(wire: $wire) -> Result<Self, Malformed> {
                Wire::unpack(wire)
            }
        }
    };
}

/// `field as name` gives a field's name on the wire, where it differs.
macro_rules! pack_fields {
    ($wire:ty { $($field:ident $(as $name:ident)?),* }) => {
        pack_fields!(@set $wire, $($field [$($name)? $field])*)
    };
    (@set $wire:ty, $($field:ident [$name:ident $($_:ident)?])*) => {{
        type Message = $wire;
        Message { $($name: $field.pack()),* }
    }};
}

macro_rules! unpack_field {
    ($message:ident.$field:ident as $name:ident) => {
        unpack_field!($message.$name)
    };
    ($message:ident.$field:ident) => {
        unpack_field(stringify!($field), $message.$field)?
    };
}

/// A struct as a message.
macro_rules! message {
    ($type:ident { $($fields:tt)* }) => {
        message!($type as $type { $($fields)* });
    };
    ($type:ident as $wire:ident { $($field:ident $(as $name:ident)?),* $(,)? }) => {
        impl Wire<v1::$wire> for $type {
            fn pack(self) -> v1::$wire {
                let Self { $($field),* } = self;
                pack_fields!(v1::$wire { $($field $(as $name)?),* })
            }

            fn unpack(message: v1::$wire) -> Result<Self, Malformed> {
                Ok(Self { $($field: unpack_field!(message.$field $(as $name)?)),* })
            }
        }
        whole_message!($type as v1::$wire);
    };
}

/// An enum as a message whose `oneof kind` is generated in `module`. A variant with braces has a nested
/// message of its own name; one after the semicolon holds its value directly.
macro_rules! choice {
    ($type:ident in $($rest:tt)*) => {
        choice!($type as $type in $($rest)*);
    };
    ($type:ident as $wire:ident in $module:ident {
        $($variant:ident { $($field:ident $(as $name:ident)?),* }),* $(,)?
        $(; $($holder:ident($held:ident)),* $(,)?)?
    }) => {
        impl Wire<v1::$wire> for $type {
            fn pack(self) -> v1::$wire {
                use v1::$module::Kind;
                let kind = match self {
                    $(Self::$variant { $($field),* } => {
                        Kind::$variant(pack_fields!(v1::$module::$variant { $($field $(as $name)?),* }))
                    })*
                    $($(Self::$holder($held) => Kind::$holder($held.pack()),)*)?
                };
                v1::$wire { kind: Some(kind) }
            }

            fn unpack(message: v1::$wire) -> Result<Self, Malformed> {
                use v1::$module::Kind;
                match message.kind.ok_or_else(|| Malformed::missing().within("kind"))? {
                    $(Kind::$variant(inner) => unpack_variant(stringify!($variant), inner, |_inner| {
                        Ok(Self::$variant { $($field: unpack_field!(_inner.$field $(as $name)?)),* })
                    }),)*
                    $($(Kind::$holder(inner) => unpack_field(stringify!($held), inner).map(Self::$holder),)*)?
                }
            }
        }
        whole_message!($type as v1::$wire);
    };
}

/// An enum without fields as the protobuf enum of the same name.
macro_rules! enumeration {
    ($type:ident { $($variant:ident),* $(,)? }) => {
        impl Wire<i32> for $type {
            fn pack(self) -> i32 {
                match self {
                    $(Self::$variant => v1::$type::$variant.into(),)*
                }
            }

            fn unpack(number: i32) -> Result<Self, Malformed> {
                match v1::$type::try_from(number) {
                    $(Ok(v1::$type::$variant) => Ok(Self::$variant),)*
                    Ok(v1::$type::Unspecified) => Err(Malformed::missing()),
                    Err(_) => Err(Malformed::new(format!("{number} is no known {}", stringify!($type)))),
                }
            }
        }
    };
}

//! The optimizations, each of which can be turned off. `docs/benchmarker/matcher.md` describes them.

macro_rules! switches {
    ($($name:ident)*) => {
        /// Which optimizations a kernel uses. Any combination gives the same events.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct Switches {
            $(pub(crate) $name: bool,)*
        }

        /// All on.
        impl Default for Switches {
            fn default() -> Self {
                Self { $($name: true,)* }
            }
        }

        impl Switches {
            /// The name of every switch.
            pub const NAMES: &[&str] = &[$(stringify!($name),)*];

            /// These switches with one turned off, or `None` if no switch has that name.
            #[must_use]
            pub fn without(self, name: &str) -> Option<Self> {
                match name {
                    $(stringify!($name) => Some(Self { $name: false, ..self }),)*
                    _ => None,
                }
            }
        }
    };
}

switches! {
    filters dispatch hash_joins range_joins resume tallies keyed_wakes ceilings direct_records
    ladders partners bands successors updates plain_bodies routes short_joins bursts
}

//! The optimizations, each of which can be turned off. `docs/benchmarker/matcher.md` describes them.

macro_rules! switches {
    ($($name:ident)*) => {
        /// Which optimizations a kernel uses. Any combination gives the same events.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct Switches {
            $(pub(crate) $name: bool,)*
            pub(crate) is_audited: bool,
        }

        /// All on.
        impl Default for Switches {
            fn default() -> Self {
                Self { $($name: true,)* is_audited: false }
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
    dispatch hash_joins range_joins unions forks hiding tallies ladders ceilings thresholds
}

impl Switches {
    /// Makes the kernel check the matcher's invariant as it goes, and panic if that is broken. The
    /// check tries every tuple, so it is for the fuzzer and for tests.
    #[doc(hidden)]
    #[must_use]
    pub fn audited(self) -> Self {
        Self { is_audited: true, ..self }
    }

    /// A size or an amount of wasted work below which some structure is not worth its upkeep. With
    /// `thresholds` off it is 0, so that small programs use every structure too.
    #[inline]
    pub(crate) fn threshold(self, usual: usize) -> usize {
        if self.thresholds { usual } else { 0 }
    }
}

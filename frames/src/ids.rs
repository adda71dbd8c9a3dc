//! The numbers of processes and threads.

use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            /// What the kernel gives an idle CPU, and a source writes where it knows of no one.
            pub const NONE: Self = Self(0);

            pub fn known(self) -> Option<Self> {
                (self != Self::NONE).then_some(self)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(out)
            }
        }

        impl FromStr for $name {
            type Err = ParseIntError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.parse().map(Self)
            }
        }
    };
}

id! {
    /// A process.
    Pid
}

id! {
    /// A thread.
    Tid
}

impl Pid {
    pub fn main_thread(self) -> Tid {
        Tid(self.0)
    }
}

//! The processor families that can be profiled.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arch {
    X86_64,
    X86,
    Arm64,
    Arm,
}

impl Arch {
    /// The kernel's architecture, from what `uname -m` prints.
    pub fn from_uname(machine: &str) -> Option<Arch> {
        match machine {
            "x86_64" | "amd64" => Some(Arch::X86_64),
            "x86" | "i386" | "i486" | "i586" | "i686" => Some(Arch::X86),
            "aarch64" | "arm64" => Some(Arch::Arm64),
            // What an arm64 kernel tells a 32-bit process.
            "armv8l" | "armv9l" => Some(Arch::Arm64),
            _ if machine.starts_with("arm") => Some(Arch::Arm),
            _ => None,
        }
    }

    /// The architecture that this program was built for.
    pub fn host() -> Option<Arch> {
        Arch::from_uname(std::env::consts::ARCH)
    }

    pub fn name(self) -> &'static str {
        match self {
            Arch::X86_64 => "x86_64",
            Arch::X86 => "x86",
            Arch::Arm64 => "arm64",
            Arch::Arm => "arm",
        }
    }

    pub fn is_64_bit(self) -> bool {
        matches!(self, Arch::X86_64 | Arch::Arm64)
    }

    /// Whether a kernel of this architecture runs programs built for `program`.
    pub fn runs(self, program: Arch) -> bool {
        self == program
            || matches!(
                (self, program),
                (Arch::X86_64, Arch::X86) | (Arch::Arm64, Arch::Arm)
            )
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

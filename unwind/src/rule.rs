//! How to get from a frame to its caller, wherever that knowledge came from.

use crate::machine::Machine;
use crate::registers::Registers;

/// The canonical frame address: the stack pointer before the call.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Cfa {
    Register { number: u8, offset: i64 },
    Expression(Box<[u8]>),
}

/// Where the caller's value of a register is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Recovery {
    Undefined,
    AtCfa(i64),
    IsCfa(i64),
    InRegister(u8),
    AtExpression(Box<[u8]>),
    IsExpression(Box<[u8]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FrameKind {
    Call,
    /// A call whose rule was worked out from the instructions, and whose result needs a check.
    Inferred,
    /// The kernel's frame under a signal handler. Its "caller" was interrupted, and made no call.
    Signal,
    /// Just after the `clone` system call: a call in the parent, and the first frame in the child.
    AfterClone,
    /// The first frame of a thread.
    Entry,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Rule {
    pub kind: FrameKind,
    pub cfa: Cfa,
    pub return_column: u8,
    /// Registers that are not listed keep their values.
    pub recoveries: Vec<(u8, Recovery)>,
}

impl Rule {
    /// A function that has saved no register, and whose CFA is `size` bytes above the stack pointer.
    pub fn bare(machine: &Machine, size: i64) -> Rule {
        let pushed = (machine.ip, Recovery::AtCfa(-i64::from(machine.word_size)));
        Rule {
            kind: FrameKind::Call,
            cfa: Cfa::Register {
                number: machine.sp,
                offset: size,
            },
            return_column: machine.return_column(),
            recoveries: Vec::from_iter(machine.link.is_none().then_some(pushed)),
        }
    }

    pub fn entry(machine: &Machine) -> Rule {
        Rule {
            kind: FrameKind::Entry,
            ..Rule::bare(machine, 0)
        }
    }

    pub fn is_entry(&self, registers: &Registers) -> bool {
        const SYSTEM_CALL_RESULT: u8 = 0;
        match self.kind {
            FrameKind::AfterClone => registers.get(SYSTEM_CALL_RESULT) == Some(0),
            kind => kind == FrameKind::Entry,
        }
    }

    /// Whether it is the kind of rule that a compiler gives to an ordinary function.
    pub fn is_plain(&self, machine: &Machine) -> bool {
        self.kind == FrameKind::Call
            && matches!(self.cfa, Cfa::Register { .. })
            && self.return_column == machine.return_column()
            && self.recovery(machine.sp).is_none()
            && self.dex_pc().is_none()
    }

    /// Whether the two find the same frame and registers in the same way.
    pub fn agrees_with(&self, other: &Rule) -> bool {
        self.cfa == other.cfa
            && self.recoveries.len() == other.recoveries.len()
            && self
                .recoveries
                .iter()
                .all(|listed| other.recoveries.contains(listed))
    }

    /// ART marks the expression that gives its interpreter's place in the bytecode.
    #[inline]
    pub fn dex_pc(&self) -> Option<&[u8]> {
        /// `DW_OP_const4u "DEX1"; DW_OP_drop`.
        const MARK: &[u8] = b"\x0cDEX1\x13";
        self.recoveries
            .iter()
            .find_map(|(_, recovery)| match recovery {
                Recovery::IsExpression(code) => code.strip_prefix(MARK),
                _ => None,
            })
    }

    pub fn recovery(&self, number: u8) -> Option<&Recovery> {
        let found = self.recoveries.iter().find(|(listed, _)| *listed == number);
        found.map(|(_, recovery)| recovery)
    }
}

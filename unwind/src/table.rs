//! Reads rules from one `.eh_frame` or `.debug_frame` section.

use frameperf_symbols::{Arch, FrameFormat, FrameTable};
use gimli::{
    CallFrameInstruction, CfaRule, EndianSlice, FrameDescriptionEntry, LittleEndian, Register,
    RegisterRule, UnwindExpression, UnwindSection, Vendor,
};

use crate::machine::Machine;
use crate::rule::{Cfa, FrameKind, Recovery, Rule};

type Slice<'a> = EndianSlice<'a, LittleEndian>;
pub(crate) type Context = gimli::UnwindContext<usize>;

pub(crate) struct Table<'t> {
    pub arch: Arch,
    pub entries: &'t FrameTable,
}

impl<'t> Table<'t> {
    /// Fills in `rule`, whose memory is reused.
    pub fn find(&self, address: u64, context: &mut Context, rule: &mut Rule) -> Option<()> {
        let vendor = match self.arch {
            Arch::Arm64 => Vendor::AArch64,
            _ => Vendor::Default,
        };
        match self.entries.format {
            FrameFormat::EhFrame => {
                let mut section = self.entries.as_eh_frame();
                section.set_vendor(vendor);
                self.read_rule(&section, address, context, rule)
            }
            FrameFormat::DebugFrame => {
                let mut section = self.entries.as_debug_frame();
                section.set_vendor(vendor);
                self.read_rule(&section, address, context, rule)
            }
        }
    }

    fn machine(&self) -> &'static Machine {
        Machine::of(self.arch)
    }

    fn read_rule<S: UnwindSection<Slice<'t>>>(
        &self,
        section: &S,
        address: u64,
        context: &mut Context,
        rule: &mut Rule,
    ) -> Option<()> {
        let entry = self.entries.entry(address)?;
        let row = entry
            .unwind_info_for_address(section, &self.entries.bases, context, address)
            .ok()?;

        let number = |register: Register| {
            let number = u8::try_from(register.0).ok();
            number.filter(|&number| number < self.machine().register_count)
        };
        let code = |expression: &UnwindExpression<usize>| {
            Some(expression.get(section).ok()?.0.slice().into())
        };
        let recovery = |rule: &RegisterRule<usize>| match rule {
            RegisterRule::Offset(offset) => Some(Recovery::AtCfa(*offset)),
            RegisterRule::ValOffset(offset) => Some(Recovery::IsCfa(*offset)),
            RegisterRule::Register(other) => number(*other).map(Recovery::InRegister),
            RegisterRule::Expression(expression) => code(expression).map(Recovery::AtExpression),
            RegisterRule::ValExpression(expression) => code(expression).map(Recovery::IsExpression),
            _ => None,
        };

        rule.kind = frame_kind(&entry, row.register(entry.cie().return_address_register()));
        rule.return_column = number(entry.cie().return_address_register())?;
        rule.cfa = match row.cfa() {
            &CfaRule::RegisterAndOffset { register, offset } => Cfa::Register {
                number: number(register)?,
                offset,
            },
            CfaRule::Expression(expression) => Cfa::Expression(code(expression)?),
        };
        rule.recoveries.clear();
        for (register, how) in row.registers() {
            if let Some(number) = number(*register)
                && *how != RegisterRule::SameValue
            {
                rule.recoveries
                    .push((number, recovery(how).unwrap_or(Recovery::Undefined)));
            }
        }
        Some(())
    }
}

/// How much an entry says of its function.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Detail {
    /// Nothing of its own, so that one rule holds throughout.
    Nothing,
    /// It never takes the frame down again.
    Prologue,
    Epilogue,
}

/// `None` if the entry cannot be read.
pub(crate) fn detail<'t>(
    table: &'t FrameTable,
    entry: &FrameDescriptionEntry<Slice<'t>>,
    machine: &Machine,
) -> Option<Detail> {
    let (eh_frame, debug_frame) = (table.as_eh_frame(), table.as_debug_frame());
    let mut instructions = match table.format {
        FrameFormat::EhFrame => entry.instructions(&eh_frame, &table.bases),
        FrameFormat::DebugFrame => entry.instructions(&debug_frame, &table.bases),
    };
    let (mut detail, mut is_at_start) = (Detail::Nothing, true);
    while let Some(instruction) = instructions.next().ok()? {
        match instruction {
            CallFrameInstruction::Nop => continue,
            CallFrameInstruction::AdvanceLoc { .. } => is_at_start = false,
            CallFrameInstruction::DefCfa { offset, .. }
            | CallFrameInstruction::DefCfaOffset { offset }
                if !is_at_start && offset.cast_signed() == machine.pushed_by_call() =>
            {
                return Some(Detail::Epilogue);
            }
            _ => {}
        }
        detail = Detail::Prologue;
    }
    Some(detail)
}

fn frame_kind(
    entry: &FrameDescriptionEntry<Slice>,
    return_address: Option<RegisterRule<usize>>,
) -> FrameKind {
    match return_address {
        Some(RegisterRule::Undefined) => FrameKind::Entry,
        _ if entry.is_signal_trampoline() => FrameKind::Signal,
        _ => FrameKind::Call,
    }
}

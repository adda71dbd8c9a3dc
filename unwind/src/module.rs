//! One binary's sources of unwind rules.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use frameperf_symbols::{Arch, Binary, FrameFormat, FrameTable};

use crate::exidx::Exidx;
use crate::machine::{Machine, out_of_call};
use crate::rule::{Cfa, Rule};
use crate::table::{self, Context, Detail, Table};
use crate::thumb::Functions;
use crate::{go, inference, stubs, wine};

/// Shared by every process that maps the binary. Tables are read when first needed.
pub struct Module {
    pub(crate) id: u32,
    pub(crate) is_absolute: bool,
    binary: Arc<Binary>,
    debug: Option<Arc<Binary>>,
    exidx: OnceLock<Option<Exidx>>,
    arm_functions: OnceLock<Functions>,
    named_entries: OnceLock<Vec<Range<u64>>>,
}

impl Module {
    /// `debug` is the binary's separate debug file, which may hold tables and symbols but no code.
    pub fn new(binary: Arc<Binary>, debug: Option<Arc<Binary>>) -> Module {
        static NEXT_ID: AtomicU32 = AtomicU32::new(1);
        Module {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            is_absolute: false,
            binary,
            debug,
            exidx: OnceLock::new(),
            arm_functions: OnceLock::new(),
            named_entries: OnceLock::new(),
        }
    }

    /// For a symfile of ART's JIT compiler, whose addresses are those of the running process.
    /// The file offsets of its mappings are ignored.
    pub fn absolute(binary: Arc<Binary>) -> Module {
        Module {
            is_absolute: true,
            ..Module::new(binary, None)
        }
    }

    /// Unpacks and indexes the tables now, so that no sample has to wait for it.
    pub fn prepare(&self) {
        self.frame_tables().for_each(FrameTable::prepare);
        self.overriding_rule(0, 0);
        if self.exidx().is_some() {
            self.arm_functions();
        }
    }

    pub fn binary(&self) -> &Arc<Binary> {
        &self.binary
    }

    /// The addresses of the function at `file_offset`, if the tables delimit it.
    pub fn function_extent(&self, file_offset: u64) -> Option<Range<u64>> {
        let address = self.binary.address_of_offset(file_offset)?;
        self.halves().find_map(|file| file.function_extent(address))
    }

    /// Fills in the rule for the instruction at `file_offset`: an interrupted one, or else a call.
    pub(crate) fn find_rule(
        &self,
        file_offset: u64,
        is_interrupted: bool,
        context: &mut Context,
        rule: &mut Rule,
    ) -> Option<()> {
        let arch = self.binary.arch()?;
        let address = self.address_of(file_offset)?;
        let next = match is_interrupted {
            true => address,
            false => out_of_call(arch, address),
        };
        #[cfg(feature = "windows")]
        if let Some(functions) = self.binary.pe_functions() {
            *rule = crate::pe::rule(&self.binary, functions, address, is_interrupted)?;
            return Some(());
        }
        if let Some(known) = self.overriding_rule(address, next) {
            *rule = known;
            return Some(());
        }
        if let Some(function) = self
            .binary
            .go_table()
            .and_then(|it| it.function_at(address))
        {
            *rule = go::rule(function, Machine::of(arch), address, is_interrupted)?;
            return Some(());
        }
        // A 32-bit ARM library with no tables is likely to be obfuscated, or to mix data with code.
        if arch == Arch::Arm && !self.has_tables() {
            return None;
        }
        let listed = self.table_rule(address, context, rule);
        if arch == Arch::X86_64
            && is_interrupted
            && (listed.is_none() || !self.knows_returns(address, rule))
            && let Some(returning) = stubs::at_return(&self.binary, address)
        {
            *rule = returning;
            return Some(());
        }
        if listed.is_some()
            && let Some(dispatcher) = self.wine_dispatcher_rule(address, is_interrupted, rule)
        {
            *rule = dispatcher;
            return Some(());
        }
        let machine = Machine::of(arch);
        // `.ARM.exidx` holds only at calls, and so do the tables of Clang before version 15.
        let is_doubtful = is_interrupted && machine.link.is_some() && rule.is_plain(machine);
        if listed.is_some() && !is_doubtful {
            if let Some(found) = self.rule_for_empty_entry(address, next, is_interrupted, rule) {
                *rule = found;
            }
            return listed;
        }
        if listed.is_none()
            && let Some(stub) = stubs::rule(&self.binary, address, next)
        {
            *rule = stub;
            return Some(());
        }

        let next = next | u64::from(arch == Arch::Arm && is_interrupted && self.is_thumb(address));
        let ahead = inference::rule_ahead(&self.binary, next, !is_interrupted, |call| {
            let mut rule = Rule::bare(machine, 0);
            self.table_rule(call, context, &mut rule).map(|_| rule)
        });
        *rule = match ahead {
            Some(found) if listed.is_none() || !found.agrees_with(rule) => found,
            _ if listed.is_some() => return listed,
            _ => {
                let (start, size) = self.function_at(address)?;
                inference::rule_from_start(&self.binary, start, size, next)?
            }
        };
        Some(())
    }

    /// Whether the `listed` rule would be right at a return. Any other answer takes a look at the
    /// code, and with it a page fault for most new places.
    fn knows_returns(&self, address: u64, listed: &Rule) -> bool {
        let machine = &Machine::X86_64;
        listed.cfa == without_frame(machine)
            || !matches!(listed.cfa, Cfa::Expression(_))
                && (self.listed_entry(address, machine)).is_some_and(|it| it.1 == Detail::Epilogue)
    }

    /// The addresses of the tables' entry, and how much it says.
    fn listed_entry(&self, address: u64, machine: &Machine) -> Option<(Range<u64>, Detail)> {
        let mut tables = self.frame_tables();
        let (table, entry) = tables.find_map(|it| Some((it, it.entry(address)?)))?;
        let detail = table::detail(table, &entry, machine)?;
        Some((entry.initial_address()..entry.end_address(), detail))
    }

    /// Assembly for x86 often has an empty entry though it moves the stack pointer, as bionic's
    /// `memcpy` does. `None` unless the instructions contradict the `listed` rule.
    fn rule_for_empty_entry(
        &self,
        address: u64,
        next: u64,
        is_interrupted: bool,
        listed: &Rule,
    ) -> Option<Rule> {
        let machine = Machine::of(self.binary.arch()?);
        if machine.link.is_some()
            || listed.cfa != without_frame(machine)
            || !listed.is_plain(machine)
        {
            return None;
        }
        let entry = self.listed_entry(address, machine);
        let (extent, _) = entry.filter(|it| it.1 == Detail::Nothing)?;
        let size = extent.end.wrapping_sub(extent.start);
        // The way from the start may lead through a jump table.
        let found = inference::rule_from_start(&self.binary, extent.start, size, next)
            .or_else(|| inference::rule_ahead(&self.binary, next, !is_interrupted, |_| None))?;
        (found.cfa != listed.cfa).then_some(found)
    }

    /// The distance from the stack pointer to the CFA at the instruction, if the code fixes it.
    pub(crate) fn frame_size(
        &self,
        file_offset: u64,
        is_interrupted: bool,
        context: &mut Context,
    ) -> Option<i64> {
        let (arch, address) = self.binary.arch().zip(self.address_of(file_offset))?;
        let next = match is_interrupted {
            true => address | u64::from(arch == Arch::Arm && self.is_thumb(address)),
            false => out_of_call(arch, address),
        };
        let function = match arch {
            // Only a symbol tells ARM from Thumb.
            Arch::Arm => (self.function_at(address)).map(|(at, size)| at..at.saturating_add(size)),
            _ => self.listed_function_at(address, Machine::of(arch), context),
        };
        inference::frame_size(&self.binary, function, next, !is_interrupted)
    }

    /// By the tables, which a stripped binary has too. The split-off part of a function is none,
    /// since it starts with a frame.
    fn listed_function_at(
        &self,
        address: u64,
        machine: &Machine,
        context: &mut Context,
    ) -> Option<Range<u64>> {
        let extent = self
            .frame_tables()
            .find_map(|table| table.extent(address))?;
        let mut first = Rule::bare(machine, 0);
        self.table_rule(extent.start, context, &mut first)?;
        (first.cfa == without_frame(machine)).then_some(extent)
    }

    fn wine_dispatcher_rule(
        &self,
        address: u64,
        is_interrupted: bool,
        listed: &Rule,
    ) -> Option<Rule> {
        // Hardly any other code has such a rule, which spares a second search.
        (cfg!(feature = "windows") && matches!(listed.cfa, Cfa::Expression(_))).then_some(())?;
        wine::dispatcher_rule(
            &self.binary,
            self.binary
                .frame_table(FrameFormat::EhFrame)?
                .extent(address)?,
            is_interrupted,
        )
    }

    fn overriding_rule(&self, address: u64, next: u64) -> Option<Rule> {
        let entries = || stubs::named_entries(&self.binary, self.halves());
        let mut entries = self.named_entries.get_or_init(entries).iter();
        match entries.any(|entry| entry.contains(&address)) {
            true => Some(Rule::entry(Machine::of(self.binary.arch()?))),
            false => stubs::overriding_rule(&self.binary, address, next),
        }
    }

    fn table_rule(&self, address: u64, context: &mut Context, rule: &mut Rule) -> Option<()> {
        let arch = self.binary.arch()?;
        let has_rule = |entries| {
            Table { arch, entries }
                .find(address, context, rule)
                .is_some()
        };
        if !self.frame_tables().any(has_rule) {
            // Last, since its entries have no end, and so may claim code that is not theirs.
            *rule = self.exidx()?.find(&self.binary, address)?;
        }
        Some(())
    }

    fn has_tables(&self) -> bool {
        self.exidx().is_some() || self.frame_tables().any(FrameTable::has_entries)
    }

    /// The start, with the Thumb bit, and the size of a function that begins with no frame.
    fn function_at(&self, address: u64) -> Option<(u64, u64)> {
        let function = self
            .halves()
            .find_map(|file| file.symbols().find(address))?;
        // The split-off part of a function starts with a frame already.
        if function.name.windows(5).any(|part| part == b".cold") {
            return None;
        }
        match self.binary.arch()? {
            Arch::Arm => self.arm_functions().find(address),
            _ => Some((function.address, function.size)),
        }
    }

    fn is_thumb(&self, address: u64) -> bool {
        /// `bx pc`, with which a stub that Thumb code jumps to begins.
        const TO_ARM: &[u8] = &[0x78, 0x47];
        if address & 3 != 0 || self.binary.read(address, 2) == Some(TO_ARM) {
            return true;
        }
        if stubs::plt_start(&self.binary, address).is_some() {
            return false;
        }
        if let Some((start, _)) = self.arm_functions().find(address) {
            let is_veneer = self.binary.read(start & !1, 2) == Some(TO_ARM);
            return start & 1 == 1 && !is_veneer;
        }
        inference::looks_like_thumb(&self.binary, address)
    }

    fn arm_functions(&self) -> &Functions {
        let read = || Functions::new(self.halves().chain(self.binary.debug_data()));
        self.arm_functions.get_or_init(read)
    }

    fn exidx(&self) -> Option<&Exidx> {
        let is_arm = self.binary.arch() == Some(Arch::Arm);
        let read = || self.halves().filter(|_| is_arm).find_map(Exidx::new);
        self.exidx.get_or_init(read).as_ref()
    }

    /// Whether `file_offset` is where [`crate::into_call`] puts the return address of a real call.
    pub(crate) fn is_in_call(&self, file_offset: u64) -> bool {
        // A symfile has no instructions to look at.
        if self.is_absolute {
            return true;
        }
        let place = self.binary.arch().zip(self.address_of(file_offset));
        place.is_some_and(|(arch, address)| {
            inference::follows_call(&self.binary, out_of_call(arch, address))
        })
    }

    /// The address that the tables use. An absolute module has it in place of a file offset.
    fn address_of(&self, file_offset: u64) -> Option<u64> {
        match self.is_absolute {
            true => Some(file_offset),
            false => self.binary.address_of_offset(file_offset),
        }
    }

    /// The binary, then its debug half.
    fn halves(&self) -> impl Iterator<Item = &Binary> {
        let debug = self.debug.iter();
        let debug = debug.filter(|debug| !Arc::ptr_eq(debug, &self.binary));
        std::iter::once(&self.binary)
            .chain(debug)
            .map(|file| &**file)
    }

    /// In the order in which they are tried. A packed file is unpacked only when its turn comes.
    fn frame_tables(&self) -> impl Iterator<Item = &FrameTable> {
        let of_format = move |format| {
            let packed = std::iter::once_with(|| self.binary.debug_data()).flatten();
            (self.halves().chain(packed)).filter_map(move |file| file.frame_table(format))
        };
        (of_format(FrameFormat::EhFrame).take(1)).chain(of_format(FrameFormat::DebugFrame))
    }
}

/// Where the caller's frame is at a function's first instruction, and at its last.
fn without_frame(machine: &Machine) -> Cfa {
    Cfa::Register {
        number: machine.sp,
        offset: machine.pushed_by_call(),
    }
}

//! A program's registers and stack after each instruction of a run.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use frameperf_symbols::Binary;
use frameperf_unwind::{AddressSpace, Chain, ChainEnd, Mapping, Module, Registers};

use crate::BothUnwinders;

pub struct Step {
    pub registers: Registers,
    pub fp: u64,
    /// 0 on x86-64.
    pub link: u64,
    pub stack: Vec<u8>,
}

pub struct Trace {
    pub space: AddressSpace<usize>,
    pub modules: Vec<Module>,
    pub steps: Vec<Step>,
    unwinders: BothUnwinders,
}

impl Trace {
    /// `directory` holds the file "maps". Code with no file on this machine gets no module.
    pub fn new(directory: &Path, steps: Vec<Step>) -> Trace {
        let (mut space, mut modules) = (AddressSpace::default(), Vec::new());
        for line in fs::read_to_string(directory.join("maps")).unwrap().lines() {
            let fields: Vec<&str> = line.split_whitespace().collect();
            let hex = |text| u64::from_str_radix(text, 16).unwrap();
            if let [range, "r-xp", offset, _, _, path] = fields[..] {
                let binary = Binary::open(Path::new(path)).ok();
                let (start, end) = range.split_once('-').unwrap();
                space.insert(Mapping {
                    start: hex(start),
                    end: hex(end),
                    file_offset: hex(offset),
                    value: binary.as_ref().map_or(usize::MAX, |_| modules.len()),
                });
                modules.extend(binary.map(|binary| Module::new(Arc::new(binary), None)));
            }
        }
        Trace {
            space,
            modules,
            steps,
            unwinders: BothUnwinders::new(),
        }
    }

    pub fn unwind(&mut self, step: usize, stack_size: usize) -> Chain {
        let Step {
            registers, stack, ..
        } = &self.steps[step];
        let stack = &stack[..stack_size.min(stack.len())];
        self.unwinders
            .unwind(&self.space, &self.modules, registers, stack)
    }

    /// Unwinds with only the two registers that `/proc` tells, and checks that this gives the
    /// start of the true chain. Returns whether it gave all of it.
    pub fn is_whole_from_ip_and_sp(&mut self, step: usize, truth: &Chain) -> bool {
        let Step {
            registers, stack, ..
        } = &self.steps[step];
        let two = Registers::from_ip_and_sp(registers.arch(), registers.ip(), registers.sp());
        let chain = (self.unwinders).unwind(&self.space, &self.modules, &two, stack);
        let is_whole = chain.end() == ChainEnd::Whole;
        assert!(
            truth.addresses().starts_with(chain.addresses()) && (!is_whole || chain == *truth),
            "{:?} for {:?}",
            self.names(&chain),
            self.names(truth)
        );
        is_whole
    }

    pub fn names(&self, chain: &Chain) -> Vec<String> {
        let name = |&address: &u64| {
            let mapping = self.space.find(address)?;
            let binary = self.modules.get(mapping.value)?.binary();
            let address =
                binary.address_of_offset(address - mapping.start + mapping.file_offset)?;
            let symbol = binary.symbols().find(address)?;
            Some(format!(
                "{}+{}",
                String::from_utf8_lossy(symbol.name),
                address - symbol.address
            ))
        };
        chain
            .addresses()
            .iter()
            .map(|address| name(address).unwrap_or_default())
            .collect()
    }
}

/// The file with some bytes of one section overwritten, other ones in each round.
pub fn damaged(original: &Binary, name: &str, round: usize) -> Vec<u8> {
    let section = original.section(name).unwrap().data;
    let start = section.as_ptr().addr() - original.bytes().as_ptr().addr();
    let mut bytes = original.bytes().to_vec();
    for offset in (round / 3..section.len()).step_by(5 + round) {
        bytes[start + offset] = (offset * 31 + round * 97) as u8;
    }
    bytes
}

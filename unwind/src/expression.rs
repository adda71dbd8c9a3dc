//! Evaluates the DWARF expressions of unwind tables, without allocating.

use gimli::{
    Encoding, EndianSlice, Evaluation, EvaluationResult, EvaluationStorage, Format, LittleEndian,
    Piece, Reader, Value,
};

use crate::failure::Failure;
use crate::registers::Registers;
use crate::stack::Stack;

/// An expression can loop.
const MOST_OPERATIONS: u32 = 256;

struct FixedStorage;

impl<R: Reader> EvaluationStorage<R> for FixedStorage {
    type Stack = [Value; 16];
    type ExpressionStack = [(R, R); 0];
    type Result = [Piece<R>; 1];
}

/// A register's expression starts with `cfa` on its stack; that of the CFA itself, with nothing.
pub(crate) fn evaluate(
    code: &[u8],
    cfa: Option<u64>,
    registers: &Registers,
    stack: &Stack,
) -> Result<u64, Failure> {
    let encoding = Encoding {
        address_size: registers.machine().word_size,
        format: Format::Dwarf32,
        version: 4,
    };
    let mut evaluation =
        Evaluation::<_, FixedStorage>::new_in(EndianSlice::new(code, LittleEndian), encoding);
    evaluation.set_max_iterations(MOST_OPERATIONS);
    if let Some(cfa) = cfa {
        evaluation.set_initial_value(cfa);
    }
    let mut state = evaluation.evaluate();
    loop {
        state = match state.map_err(|_| Failure::Invalid)? {
            EvaluationResult::Complete => break,
            EvaluationResult::RequiresRegister { register, .. } => {
                let number = u8::try_from(register.0).map_err(|_| Failure::Invalid)?;
                let value = registers.get(number).ok_or(Failure::UnknownRegister)?;
                evaluation.resume_with_register(Value::Generic(value))
            }
            EvaluationResult::RequiresMemory { address, size, .. } => {
                let value = stack
                    .read(address, size)
                    .ok_or(Failure::NotCopied(address))?;
                evaluation.resume_with_memory(Value::Generic(value))
            }
            _ => return Err(Failure::Invalid),
        };
    }
    let value = evaluation.value_result().ok_or(Failure::Invalid)?;
    value.to_u64(u64::MAX).map_err(|_| Failure::Invalid)
}

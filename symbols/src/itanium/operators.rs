//! The operators' codes, which names and expressions share.

use super::parser::Parser;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Prefix,
    /// `++` or `--`, on either side.
    Step,
    Infix,
    Member,
    Call,
    Index,
    New,
    Cast,
    Choice,
}

pub(super) struct Operator {
    pub symbol: &'static str,
    pub shape: Shape,
    pub looseness: u8,
}

pub(super) const POSTFIX: u8 = 1;
pub(super) const PREFIX: u8 = 2;

/// Codes and their symbols.
type Codes = &'static [(&'static str, &'static str)];

/// From those that bind most tightly to those that bind least.
const OPERATORS: [(Shape, u8, Codes); 22] = [
    (Shape::Step, POSTFIX, &[("pp", "++"), ("mm", "--")]),
    (Shape::Member, POSTFIX, &[("pt", "->"), ("dt", ".")]),
    (Shape::Call, POSTFIX, &[("cl", "()")]),
    (Shape::Index, POSTFIX, &[("ix", "[]")]),
    (
        Shape::Cast,
        POSTFIX,
        &[
            ("dc", "dynamic_cast"),
            ("sc", "static_cast"),
            ("cc", "const_cast"),
            ("rc", "reinterpret_cast"),
        ],
    ),
    (
        Shape::Prefix,
        PREFIX,
        &[
            ("ps", "+"),
            ("ng", "-"),
            ("ad", "&"),
            ("de", "*"),
            ("co", "~"),
            ("nt", "!"),
            ("aw", "co_await "),
            ("dl", "delete "),
            ("da", "delete[] "),
        ],
    ),
    (Shape::New, PREFIX, &[("nw", "new"), ("na", "new[]")]),
    (Shape::Member, 3, &[("pm", "->*"), ("ds", ".*")]),
    (Shape::Infix, 4, &[("ml", "*"), ("dv", "/"), ("rm", "%")]),
    (Shape::Infix, 5, &[("pl", "+"), ("mi", "-")]),
    (Shape::Infix, 6, &[("ls", "<<"), ("rs", ">>")]),
    (Shape::Infix, 7, &[("ss", "<=>")]),
    (
        Shape::Infix,
        8,
        &[("lt", "<"), ("gt", ">"), ("le", "<="), ("ge", ">=")],
    ),
    (Shape::Infix, 9, &[("eq", "=="), ("ne", "!=")]),
    (Shape::Infix, 10, &[("an", "&")]),
    (Shape::Infix, 11, &[("eo", "^")]),
    (Shape::Infix, 12, &[("or", "|")]),
    (Shape::Infix, 13, &[("aa", "&&")]),
    (Shape::Infix, 14, &[("oo", "||")]),
    (Shape::Choice, 15, &[("qu", "?")]),
    (
        Shape::Infix,
        16,
        &[
            ("aS", "="),
            ("pL", "+="),
            ("mI", "-="),
            ("mL", "*="),
            ("dV", "/="),
            ("rM", "%="),
            ("aN", "&="),
            ("oR", "|="),
            ("eO", "^="),
            ("lS", "<<="),
            ("rS", ">>="),
        ],
    ),
    (Shape::Infix, 17, &[("cm", ",")]),
];

impl Parser<'_> {
    pub fn operator(&mut self) -> Option<Operator> {
        OPERATORS.iter().find_map(|&(shape, looseness, codes)| {
            Some(Operator {
                symbol: self.eat_one_of(codes)?,
                shape,
                looseness,
            })
        })
    }
}

//! The parser's state, and the smallest pieces of the grammar.

use std::borrow::Cow;

use super::tree::{Id, Node, Part};

/// Deep enough for real templates, shallow enough for a thread's default stack.
const DEEPEST: usize = 256;

pub(super) struct Parser<'a> {
    pub rest: &'a str,
    pub tree: Vec<Part<'a>>,
    /// What `S_`, `S0_` and so on stand for.
    pub substitutions: Vec<Id>,
    /// The substitutions that are modules.
    pub modules: Vec<Id>,
    /// GCC writes the scope of a dependent name as a type, where the ABI has a list of names.
    pub has_gcc_qualifiers: bool,
    /// In a conversion operator's name, arguments after a template parameter are the operator's.
    pub is_in_conversion: bool,
    depth: usize,
}

impl<'a> Parser<'a> {
    pub fn new(rest: &'a str, has_gcc_qualifiers: bool) -> Self {
        Parser {
            rest,
            tree: Vec::with_capacity(64),
            substitutions: Vec::with_capacity(32),
            modules: Vec::new(),
            has_gcc_qualifiers,
            is_in_conversion: false,
            depth: 0,
        }
    }

    /// Every cycle of the grammar passes through here.
    pub fn deeper<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let parsed = (self.depth <= DEEPEST).then(|| parse(self))?;
        self.depth -= 1;
        parsed
    }

    /// The next two bytes, with zeros past the end.
    pub fn peek(&self) -> [u8; 2] {
        [0, 1].map(|at| self.rest.as_bytes().get(at).copied().unwrap_or(0))
    }

    pub fn is_at_suffix(&self) -> bool {
        self.rest.is_empty() || matches!(self.peek()[0], b'.' | b'$')
    }

    pub fn eat(&mut self, code: &str) -> bool {
        let rest = self.rest.strip_prefix(code);
        rest.map(|rest| self.rest = rest).is_some()
    }

    pub fn expect(&mut self, code: &str) -> Option<()> {
        self.eat(code).then_some(())
    }

    /// The meaning of the first of these codes that comes next.
    pub fn eat_one_of(&mut self, codes: &[(&str, &'static str)]) -> Option<&'static str> {
        let next = self.peek()[0];
        let mut likely = codes.iter().filter(|it| it.0.as_bytes()[0] == next);
        likely.find(|it| self.eat(it.0)).map(|it| it.1)
    }

    pub fn take(&mut self, len: usize) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_at_checked(len)?;
        self.rest = rest;
        Some(taken)
    }

    /// Possibly none.
    pub fn take_while(&mut self, is_wanted: fn(&u8) -> bool) -> &'a str {
        let len = self.rest.bytes().take_while(is_wanted).count();
        self.take(len).unwrap_or_default()
    }

    pub fn digits(&mut self) -> &'a str {
        self.take_while(u8::is_ascii_digit)
    }

    /// `_` is 0, `0_` is 1, and so on.
    pub fn index(&mut self, radix: u32) -> Option<usize> {
        let digits = self.take_while(|it| it.is_ascii_digit() || it.is_ascii_uppercase());
        self.expect("_")?;
        match digits {
            "" => Some(0),
            _ => usize::from_str_radix(digits, radix).ok()?.checked_add(1),
        }
    }

    /// Parses items up to `end`, and takes that too.
    pub fn until(&mut self, end: &str, item: fn(&mut Self) -> Option<Id>) -> Option<Vec<Id>> {
        let mut items = Vec::new();
        while !self.eat(end) {
            items.push(item(self)?);
        }
        Some(items)
    }

    pub fn list_until(&mut self, end: &str, item: fn(&mut Self) -> Option<Id>) -> Option<Id> {
        let items = self.until(end, item)?;
        Some(self.add(Node::List(items)))
    }

    pub fn add(&mut self, node: Node<'a>) -> Id {
        let id = self.tree.len();
        self.tree.push(Part {
            node,
            stem: id,
            looseness: 0,
        });
        id
    }

    pub fn text(&mut self, text: &'a str) -> Id {
        self.add(Node::Text(Cow::Borrowed(text)))
    }

    pub fn form(&mut self, form: &'static str, parts: &[Id]) -> Id {
        self.add(Node::Form(form, parts.to_vec()))
    }

    /// A form whose constructors are called as those of `named` are.
    pub fn name_form(&mut self, form: &'static str, parts: &[Id], named: Id) -> Id {
        let id = self.form(form, parts);
        self.tree[id].stem = self.tree[named].stem;
        id
    }

    pub fn remember(&mut self, id: Id) -> Id {
        self.substitutions.push(id);
        id
    }
}

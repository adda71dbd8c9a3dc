//! Expressions, as template arguments, `decltype` and constraints have them.

use super::operators::{Operator, PREFIX, Shape};
use super::parser::Parser;
use super::tree::{Id, Node};

const OF_TYPES: [(&str, &str); 3] = [
    ("st", "sizeof (#)"),
    ("at", "alignof (#)"),
    ("ti", "typeid (#)"),
];
const OF_VALUES: [(&str, &str); 5] = [
    ("sz", "sizeof (#)"),
    ("az", "alignof (#)"),
    ("te", "typeid (#)"),
    ("nx", "noexcept (#)"),
    ("tw", "throw #"),
];
const WORDS: [(&str, &str); 2] = [("tr", "throw"), ("fpT", "this")];
const CONSTANTS: [(&str, &str); 4] = [
    ("b0E", "false"),
    ("b1E", "true"),
    ("DnE", "nullptr"),
    ("Dn0E", "nullptr"),
];
/// The types whose numbers need no cast.
const SUFFIXES: [(&str, &str); 6] = [
    ("i", ""),
    ("j", "u"),
    ("l", "l"),
    ("m", "ul"),
    ("x", "ll"),
    ("y", "ull"),
];

impl Parser<'_> {
    pub fn expression(&mut self) -> Option<Id> {
        self.deeper(|parser| {
            let is_global = parser.eat("gs");
            let value = match parser.operator() {
                Some(operator) => parser.operation(operator)?,
                None => parser.other_expression()?,
            };
            Some(if is_global {
                parser.form("::#", &[value])
            } else {
                value
            })
        })
    }

    pub fn literal(&mut self) -> Option<Id> {
        self.expect("L")?;
        if let Some(word) = self.eat_one_of(&CONSTANTS) {
            return Some(self.text(word));
        }
        let value = if self.eat("_Z") || self.eat("Z") {
            self.encoding()?.0
        } else if let Some(suffix) = self.eat_one_of(&SUFFIXES) {
            let parts = [self.number(), self.text(suffix)];
            self.form("##", &parts)
        } else {
            let is_float = matches!(self.peek()[0], b'f' | b'd' | b'e' | b'g');
            let kind = self.type_()?;
            let (form, value) = match self.peek()[0] {
                b'E' => ("\"<#>#\"", self.text("")),
                // The number's bits.
                _ if is_float => ("(#)[#]", self.number()),
                _ => ("(#)#", self.number()),
            };
            self.form(form, &[kind, value])
        };
        self.expect("E").map(|()| value)
    }

    fn number(&mut self) -> Id {
        let form = if self.eat("n") { "-#" } else { "#" };
        let digits = self.take_while(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f' | b'_'));
        let digits = self.text(digits);
        self.form(form, &[digits])
    }

    /// In parentheses if it binds more loosely than `loosest`.
    fn operand(&mut self, loosest: u8) -> Option<Id> {
        let value = self.expression()?;
        Some(match self.tree[value].looseness > loosest {
            true => self.form("(#)", &[value]),
            false => value,
        })
    }

    fn binding(&mut self, looseness: u8, form: &'static str, parts: &[Id]) -> Id {
        let id = self.form(form, parts);
        self.tree[id].looseness = looseness;
        id
    }

    fn operation(&mut self, operator: Operator) -> Option<Id> {
        let (own, symbol) = (operator.looseness, self.text(operator.symbol));
        let (form, parts) = match operator.shape {
            Shape::Step if !self.eat("_") => ("##", vec![self.operand(own)?, symbol]),
            // Always in parentheses, as in simpleperf's reports.
            Shape::Step | Shape::Prefix => ("#(#)", vec![symbol, self.expression()?]),
            Shape::Infix | Shape::Member => {
                let parts = [self.operand(own)?, symbol, self.operand(own - 1)?];
                match operator.symbol {
                    // These would end a list of template arguments.
                    ">" | ">>" => return Some(self.form("(# # #)", &parts)),
                    "," => ("## #", parts.to_vec()),
                    _ if operator.shape == Shape::Member => ("###", parts.to_vec()),
                    _ => ("# # #", parts.to_vec()),
                }
            }
            Shape::Call => (
                "#(#)",
                vec![self.operand(own)?, self.list_until("E", Self::expression)?],
            ),
            Shape::Index => ("#[#]", vec![self.operand(own)?, self.expression()?]),
            Shape::Cast => ("#<#>(#)", vec![symbol, self.type_()?, self.expression()?]),
            Shape::Choice => (
                "# ? # : #",
                vec![
                    self.operand(own - 1)?,
                    self.expression()?,
                    self.operand(own)?,
                ],
            ),
            Shape::New => {
                let place = match self.eat("_") {
                    true => self.text(""),
                    false => self.enclosed("(#)", "_")?,
                };
                let kind = self.type_()?;
                let initializer = match self.take(1 + usize::from(self.peek()[0] != b'E'))? {
                    "E" => self.text(""),
                    "pi" => self.enclosed("(#)", "E")?,
                    "il" => self.enclosed("{#}", "E")?,
                    _ => return None,
                };
                ("## ##", vec![symbol, place, kind, initializer])
            }
        };
        Some(self.binding(own, form, &parts))
    }

    fn enclosed(&mut self, form: &'static str, end: &str) -> Option<Id> {
        let values = self.list_until(end, Self::initializer)?;
        Some(self.form(form, &[values]))
    }

    /// An expression, which may have designators.
    fn initializer(&mut self) -> Option<Id> {
        let (form, mut parts) = if self.eat("di") {
            (".# = #", vec![self.identifier()?])
        } else if self.eat("dx") {
            ("[#] = #", vec![self.expression()?])
        } else if self.eat("dX") {
            (
                "[# ... #] = #",
                vec![self.expression()?, self.expression()?],
            )
        } else {
            return self.expression();
        };
        parts.push(self.deeper(Self::initializer)?);
        Some(self.form(form, &parts))
    }

    fn other_expression(&mut self) -> Option<Id> {
        if let Some(word) = self.eat_one_of(&WORDS) {
            return Some(self.text(word));
        }
        let (form, parts) = if let Some(form) = self.eat_one_of(&OF_TYPES) {
            (form, vec![self.type_()?])
        } else if let Some(form) = self.eat_one_of(&OF_VALUES) {
            (form, vec![self.expression()?])
        } else if self.eat("cv") {
            let outer = std::mem::take(&mut self.is_in_conversion);
            let target = self.type_()?;
            self.is_in_conversion = outer;
            let values = match self.eat("_") {
                true => self.list_until("E", Self::expression)?,
                false => self.expression()?,
            };
            return Some(self.binding(PREFIX, "(#)(#)", &[target, values]));
        } else if self.eat("tl") {
            ("##", vec![self.type_()?, self.enclosed("{#}", "E")?])
        } else if self.eat("il") {
            return self.enclosed("{#}", "E");
        } else if self.eat("sp") {
            return self.expansion();
        } else if self.eat("sZ") {
            ("sizeof...(#)", vec![self.expansion()?])
        } else if self.eat("sP") {
            (
                "sizeof... (#)",
                vec![self.list_until("E", Self::template_argument)?],
            )
        } else if self.eat("sy") {
            ("(#)[#]", vec![self.expansion()?, self.expression()?])
        } else if self.eat("cp") {
            (
                "(#)(#)",
                vec![self.expression()?, self.list_until("E", Self::expression)?],
            )
        } else if self.eat("u") {
            (
                "#(#)",
                vec![
                    self.identifier()?,
                    self.list_until("E", Self::template_argument)?,
                ],
            )
        } else {
            return match self.peek() {
                [b'L', _] => self.literal(),
                [b'T', _] => self
                    .template_parameter()
                    .and_then(|it| self.with_arguments(it)),
                [b'f', _] => self.parameter_or_fold(),
                [b'r', b'q' | b'Q'] => self.requirements(),
                [b's', b'o'] | [b'm', b'c'] => self.converted_address(),
                _ => self.dependent_name(),
            };
        };
        Some(self.form(form, &parts))
    }

    fn expansion(&mut self) -> Option<Id> {
        let pattern = self.expression()?;
        Some(self.add(Node::Expansion(pattern)))
    }

    fn parameter_or_fold(&mut self) -> Option<Id> {
        let code = self.take(2)?;
        let is_outer_parameter = code == "fL" && !self.digits().is_empty() && self.eat("p");
        if code == "fp" || is_outer_parameter {
            self.qualifiers();
            let number = self.digits();
            let number = self.text(number);
            self.expect("_")?;
            return Some(self.form("fp#", &[number]));
        }
        let symbol = self.operator()?.symbol;
        let symbol = self.text(symbol);
        let (form, parts) = match code {
            "fl" => ("(... # (#))", vec![symbol, self.expansion()?]),
            "fr" => ("((#) # ...)", vec![self.expansion()?, symbol]),
            "fL" => (
                "(# # ... # (#))",
                vec![self.operand(PREFIX)?, symbol, symbol, self.expansion()?],
            ),
            "fR" => (
                "((#) # ... # #)",
                vec![self.expansion()?, symbol, symbol, self.operand(PREFIX)?],
            ),
            _ => return None,
        };
        Some(self.form(form, &parts))
    }

    fn requirements(&mut self) -> Option<Id> {
        if self.take(2)? == "rQ" {
            self.until("_", Self::type_)?;
        }
        self.until("E", |parser| match parser.take(1)? {
            "T" => parser.type_(),
            "Q" => parser.expression(),
            "X" => {
                let value = parser.expression()?;
                parser.eat("N");
                match parser.eat("R") {
                    true => parser.name(&mut Default::default()),
                    false => Some(value),
                }
            }
            _ => None,
        })?;
        Some(self.text("requires {...}"))
    }

    /// A pointer to a part of an object, or to a member of a base class.
    fn converted_address(&mut self) -> Option<Id> {
        self.take(2)?;
        let parts = [self.type_()?, self.expression()?];
        let form = match self.peek()[0] {
            b'E' => "(#)(#)#",
            _ => "(#)(# at offset #)",
        };
        let offset = self.number();
        self.eat("p");
        self.expect("E")?;
        Some(self.form(form, &[parts[0], parts[1], offset]))
    }

    /// One that cannot be looked up until the template's arguments are known.
    fn dependent_name(&mut self) -> Option<Id> {
        if !self.eat("sr") {
            return self.last_name();
        }
        let has_list = match self.rest.as_bytes() {
            _ if self.has_gcc_qualifiers => false,
            [b'N', b'0'..=b'9', ..] | [b'N', b'S', b't', ..] => false,
            [first, ..] => matches!(first, b'N' | b'0'..=b'9'),
            [] => return None,
        };
        let mut scope = match has_list {
            false => self.type_()?,
            true if self.eat("N") => self.first_scope()?,
            true => self.last_name()?,
        };
        while has_list && !self.eat("E") {
            let name = self.last_name()?;
            scope = self.form("#::#", &[scope, name]);
        }
        let name = self.last_name()?;
        Some(self.form("#::#", &[scope, name]))
    }

    fn first_scope(&mut self) -> Option<Id> {
        let scope = match self.peek()[0] {
            b'T' => self.template_parameter().map(|it| self.remember(it)),
            b'D' => self.type_(),
            _ => self.substitution(),
        };
        self.with_arguments(scope?)
    }

    fn last_name(&mut self) -> Option<Id> {
        let is_destructor = self.eat("dn");
        let name = match self.peek()[0] {
            b'0'..=b'9' => self.identifier()?,
            _ if is_destructor => self.type_()?,
            _ => {
                self.eat("on");
                self.operator_name()?
            }
        };
        let name = self.with_arguments(name)?;
        Some(if is_destructor {
            self.form("~#", &[name])
        } else {
            name
        })
    }
}

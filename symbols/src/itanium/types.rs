//! Types. All but the built-in ones can be referred to again.

use super::names::Traits;
use super::parser::Parser;
use super::tree::{Function, Id, Node};

const BUILT_IN: [(&str, &str); 32] = [
    ("v", "void"),
    ("w", "wchar_t"),
    ("b", "bool"),
    ("c", "char"),
    ("a", "signed char"),
    ("h", "unsigned char"),
    ("s", "short"),
    ("t", "unsigned short"),
    ("i", "int"),
    ("j", "unsigned int"),
    ("l", "long"),
    ("m", "unsigned long"),
    ("x", "long long"),
    ("y", "unsigned long long"),
    ("n", "__int128"),
    ("o", "unsigned __int128"),
    ("f", "float"),
    ("d", "double"),
    ("e", "long double"),
    ("g", "__float128"),
    ("z", "..."),
    ("Dd", "decimal64"),
    ("De", "decimal128"),
    ("Df", "decimal32"),
    ("Dh", "half"),
    ("Di", "char32_t"),
    ("Ds", "char16_t"),
    ("Du", "char8_t"),
    ("Da", "auto"),
    ("Dc", "decltype(auto)"),
    ("Dn", "std::nullptr_t"),
    ("DF16b", "std::bfloat16_t"),
];
const QUALIFIERS: [(&str, &str); 7] = [
    ("rVK", " const volatile restrict"),
    ("rV", " volatile restrict"),
    ("rK", " const restrict"),
    ("r", " restrict"),
    ("VK", " const volatile"),
    ("V", " volatile"),
    ("K", " const"),
];
const POINTERS: [(&str, &str); 3] = [("P", "*"), ("R", "&"), ("O", "&&")];
const WRAPPERS: [(&str, &str); 5] = [
    ("C", "# complex"),
    ("G", "# imaginary"),
    ("Ts", "struct #"),
    ("Tu", "union #"),
    ("Te", "enum #"),
];

impl Parser<'_> {
    pub fn type_(&mut self) -> Option<Id> {
        if let Some(name) = self.eat_one_of(&BUILT_IN) {
            return Some(self.text(name));
        }
        self.deeper(|parser| match parser.peek() {
            [b'D', b'F' | b'B' | b'U' | b'k' | b'K'] => parser.sized_or_constrained_type(),
            [b'S', next] if next != b't' => parser.repeated_type(),
            _ => parser.new_type().map(|it| parser.remember(it)),
        })
    }

    pub fn qualifiers(&mut self) -> &'static str {
        self.eat_one_of(&QUALIFIERS).unwrap_or("")
    }

    pub fn decltype(&mut self) -> Option<Id> {
        self.take(2)?;
        let value = self.expression()?;
        self.expect("E")?;
        Some(self.form("decltype(#)", &[value]))
    }

    fn sized_or_constrained_type(&mut self) -> Option<Id> {
        let (form, subject) = match self.take(2)? {
            "Dk" => ("# auto", self.name(&mut Traits::default())?),
            "DK" => ("# decltype(auto)", self.name(&mut Traits::default())?),
            "DB" => ("_BitInt(#)", self.size()?),
            "DU" => ("unsigned _BitInt(#)", self.size()?),
            _ => {
                let bits = self.digits();
                let form = self.eat_one_of(&[("_", "_Float#"), ("x", "_Float#x")])?;
                (form, self.text(bits))
            }
        };
        Some(self.form(form, &[subject]))
    }

    fn repeated_type(&mut self) -> Option<Id> {
        let start = self.rest;
        let known = self.substitution()?;
        let new = if self.modules.contains(&known) {
            self.rest = start;
            self.name(&mut Traits::default())?
        } else if self.peek()[0] == b'I' {
            self.with_arguments(known)?
        } else {
            return Some(known);
        };
        Some(self.remember(new))
    }

    fn new_type(&mut self) -> Option<Id> {
        let qualifiers = self.qualifiers();
        if matches!(self.peek(), [b'F', _] | [b'D', b'o' | b'O' | b'w' | b'x']) {
            return self.function_type(qualifiers);
        }
        let node = if !qualifiers.is_empty() {
            Node::Qualified(self.type_()?, qualifiers)
        } else if let Some(sign) = self.eat_one_of(&POINTERS) {
            Node::Pointer(self.type_()?, sign)
        } else if let Some(form) = self.eat_one_of(&WRAPPERS) {
            let inner = match form.ends_with('#') {
                true => self.name(&mut Traits::default())?,
                false => self.type_()?,
            };
            Node::Form(form, vec![inner])
        } else if self.eat("A") {
            let size = self.size()?;
            let element = self.type_()?;
            Node::Array { element, size }
        } else if self.eat("M") {
            let class = self.type_()?;
            let member = self.type_()?;
            Node::MemberPointer { class, member }
        } else if self.eat("Dp") {
            Node::Expansion(self.type_()?)
        } else if self.eat("Dv") {
            self.eat("_");
            let size = self.size()?;
            Node::Form("# vector[#]", vec![self.type_()?, size])
        } else if self.eat("Dy") {
            Node::Form("(#)[#]", vec![self.pack()?, self.expression()?])
        } else {
            return self.named_type();
        };
        Some(self.add(node))
    }

    fn pack(&mut self) -> Option<Id> {
        let pattern = self.type_()?;
        Some(self.add(Node::Expansion(pattern)))
    }

    fn named_type(&mut self) -> Option<Id> {
        match self.peek() {
            [b'D', b't' | b'T'] => self.decltype(),
            [b'T', _] => {
                let parameter = self.template_parameter()?;
                if self.peek()[0] != b'I' || self.is_in_conversion {
                    return Some(parameter);
                }
                self.remember(parameter);
                self.with_arguments(parameter)
            }
            // A vendor's type, or its qualifier.
            [kind @ (b'u' | b'U'), b'0'..=b'9'] => {
                self.take(1)?;
                let name = self.identifier()?;
                if kind == b'u' && self.eat("I") {
                    let arguments = self.list_until("E", Self::template_argument)?;
                    return Some(self.form("#(#)", &[name, arguments]));
                }
                let name = self.with_arguments(name)?;
                if kind == b'u' {
                    return Some(name);
                }
                // Together with the usual qualifiers it makes one substitution.
                let qualifiers = self.qualifiers();
                let inner = self.type_()?;
                let inner = self.add(Node::Qualified(inner, qualifiers));
                Some(self.form("# #", &[inner, name]))
            }
            [b'0'..=b'9' | b'N' | b'Z' | b'S' | b'W' | b'L' | b'U', _] => {
                self.name(&mut Traits::default())
            }
            _ => None,
        }
    }

    /// A number, an expression or nothing, up to a `_`.
    fn size(&mut self) -> Option<Id> {
        let size = match self.digits() {
            "" if self.peek()[0] != b'_' => self.expression()?,
            digits => self.text(digits),
        };
        self.expect("_").map(|()| size)
    }

    fn function_type(&mut self, qualifiers: &'static str) -> Option<Id> {
        let exceptions = if self.eat("DO") {
            let condition = self.list_until("E", Self::expression)?;
            self.form(" noexcept(#)", &[condition])
        } else if self.eat("Dw") {
            let types = self.list_until("E", Self::type_)?;
            self.form(" throw(#)", &[types])
        } else {
            let text = if self.eat("Do") { " noexcept" } else { "" };
            self.text(text)
        };
        // Neither `transaction_safe` nor `extern "C"` is shown.
        self.eat("Dx");
        self.expect("F")?;
        self.eat("Y");
        let result = self.type_()?;
        let mut parameters = Vec::new();
        self.eat("v");
        let reference = loop {
            match self.eat_one_of(&[("E", ""), ("RE", " &"), ("OE", " &&")]) {
                Some(reference) => break reference,
                None => parameters.push(self.type_()?),
            }
        };
        let parts = [self.text(qualifiers), self.text(reference), exceptions];
        let function = Function {
            name: None,
            template_arguments: None,
            result: Some(result),
            parameters: self.add(Node::List(parameters)),
            qualifiers: self.form("###", &parts),
        };
        Some(self.add(Node::Function(function)))
    }
}

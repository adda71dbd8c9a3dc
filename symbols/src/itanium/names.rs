//! Functions, variables, their scopes, and the names that compilers make up.

use super::operators::Shape;
use super::parser::Parser;
use super::tree::{Function, Id, Node};

const OF_TYPES: [(&str, &str); 4] = [
    ("TV", "vtable for #"),
    ("TT", "VTT for #"),
    ("TI", "typeinfo for #"),
    ("TS", "typeinfo name for #"),
];
const OF_ENCODINGS: [(&str, &str); 6] = [
    ("TW", "thread-local wrapper routine for #"),
    ("TH", "thread-local initialization routine for #"),
    ("GV", "guard variable for #"),
    ("GTt", "transaction clone for #"),
    ("GTn", "non-transaction clone for #"),
    ("GA", "hidden alias for #"),
];
/// The code, the usual spelling, and the class in full, as its constructors have it.
const STANDARD: [(&str, &str, &str); 6] = [
    ("Sa", "std::allocator", "allocator"),
    ("Sb", "std::basic_string", "basic_string"),
    (
        "Ss",
        "std::string",
        "basic_string<char, std::char_traits<char>, std::allocator<char> >",
    ),
    (
        "Si",
        "std::istream",
        "basic_istream<char, std::char_traits<char> >",
    ),
    (
        "So",
        "std::ostream",
        "basic_ostream<char, std::char_traits<char> >",
    ),
    (
        "Sd",
        "std::iostream",
        "basic_iostream<char, std::char_traits<char> >",
    ),
];

/// What a name says of the function that it may belong to.
#[derive(Default)]
pub(super) struct Traits {
    /// The last ones in the name.
    template_arguments: Option<Id>,
    is_template: bool,
    /// As for constructors, destructors and conversions.
    lacks_result: bool,
    qualifiers: [&'static str; 2],
    has_explicit_this: bool,
}

impl Parser<'_> {
    /// Also gives the template arguments that the entity's local names may refer to.
    pub fn encoding(&mut self) -> Option<(Id, Option<Id>)> {
        self.deeper(|parser| match parser.peek()[0] {
            b'T' | b'G' => Some((parser.special_name()?, None)),
            _ => parser.function_or_variable(),
        })
    }

    fn function_or_variable(&mut self) -> Option<(Id, Option<Id>)> {
        let is_at_end = |it: &Self| it.is_at_suffix() || matches!(it.peek()[0], b'E' | b'Q' | b'_');
        let mut traits = Traits::default();
        let name = self.name(&mut traits)?;
        if is_at_end(self) {
            return Some((name, traits.template_arguments));
        }
        if self.eat("Ua9enable_ifI") {
            self.until("E", Self::template_argument)?;
        }
        let result = match traits.is_template && !traits.lacks_result {
            true => Some(self.type_()?),
            false => None,
        };
        let mut parameters = Vec::new();
        let has_none = self.eat("v");
        while !has_none && !is_at_end(self) {
            parameters.push(self.type_()?);
        }
        if let Some(first) = parameters.first_mut().filter(|_| traits.has_explicit_this) {
            *first = self.form("this #", &[*first]);
        }
        self.skip_requirements()?;
        let qualifiers = traits.qualifiers.map(|it| self.text(it));
        let function = Function {
            name: Some(name),
            template_arguments: traits.template_arguments,
            result,
            parameters: self.add(Node::List(parameters)),
            qualifiers: self.form("##", &qualifiers),
        };
        Some((
            self.add(Node::Function(function)),
            traits.template_arguments,
        ))
    }

    fn special_name(&mut self) -> Option<Id> {
        let (form, subject) = if let Some(form) = self.eat_one_of(&OF_TYPES) {
            (form, self.type_()?)
        } else if let Some(form) = self.eat_one_of(&OF_ENCODINGS) {
            (form, self.encoding()?.0)
        } else if self.eat("TA") {
            ("template parameter object for #", self.template_argument()?)
        } else if self.eat("GI") {
            ("initializer for module #", self.module(None)??)
        } else if self.eat("GR") {
            let name = self.name(&mut Traits::default())?;
            self.index(36);
            ("reference temporary for #", name)
        } else if self.eat("TC") {
            let derived = self.type_()?;
            self.index(10)?;
            let base = self.type_()?;
            return Some(self.form("construction vtable for #-in-#", &[base, derived]));
        } else if self.eat("Tc") {
            self.skip_call_offset()?;
            self.skip_call_offset()?;
            ("covariant return thunk to #", self.encoding()?.0)
        } else {
            self.expect("T")?;
            (self.skip_call_offset()?, self.encoding()?.0)
        };
        Some(self.form(form, &[subject]))
    }

    /// Gives the form of a thunk that has it.
    fn skip_call_offset(&mut self) -> Option<&'static str> {
        let (numbers, form) = match self.take(1)? {
            "h" => (1, "non-virtual thunk to #"),
            "v" => (2, "virtual thunk to #"),
            _ => return None,
        };
        for _ in 0..numbers {
            self.eat("n");
            self.index(10)?;
        }
        Some(form)
    }

    pub fn name(&mut self, traits: &mut Traits) -> Option<Id> {
        if self.eat("N") {
            return self.nested_name(traits);
        }
        if self.eat("Z") {
            return self.deeper(|parser| parser.local_name(traits));
        }
        let scope = self.eat("St").then(|| self.text("std"));
        let mut module = None;
        if self.peek()[0] == b'S' {
            let known = self.substitution()?;
            if !self.modules.contains(&known) {
                return self.with_own_arguments(known, traits);
            }
            module = Some(known);
        }
        let name = self.unqualified_name(scope, module, traits)?;
        if self.peek()[0] == b'I' {
            self.remember(name);
        }
        self.with_own_arguments(name, traits)
    }

    fn with_own_arguments(&mut self, name: Id, traits: &mut Traits) -> Option<Id> {
        if self.peek()[0] != b'I' {
            return Some(name);
        }
        let arguments = self.template_arguments()?;
        (traits.template_arguments, traits.is_template) = (Some(arguments), true);
        Some(self.name_form("##", &[name, arguments], name))
    }

    fn nested_name(&mut self, traits: &mut Traits) -> Option<Id> {
        traits.has_explicit_this = self.eat("H");
        traits.qualifiers = [
            self.qualifiers(),
            self.eat_one_of(&[("R", " &"), ("O", " &&")]).unwrap_or(""),
        ];
        let (mut scope, mut module) = (None, None);
        loop {
            let name = match (self.peek(), scope) {
                ([b'I', _], Some(template)) => self.with_own_arguments(template, traits)?,
                ([b'T', _], None) => self.template_parameter()?,
                ([b'D', b't' | b'T'], None) => self.decltype()?,
                ([b'S', _], _) => {
                    match self.eat("St") {
                        true => scope = Some(self.text("std")),
                        false => match self.substitution()? {
                            known if self.modules.contains(&known) => module = Some(known),
                            known if scope.is_none() => scope = Some(known),
                            _ => return None,
                        },
                    }
                    // Follows the variable in whose initializer a lambda stands.
                    self.eat("M");
                    continue;
                }
                _ => self.unqualified_name(scope, module.take(), traits)?,
            };
            if self.eat("E") {
                return Some(name);
            }
            scope = Some(self.remember(name));
            self.eat("M");
        }
    }

    fn local_name(&mut self, traits: &mut Traits) -> Option<Id> {
        let function;
        (function, traits.template_arguments) = self.encoding()?;
        self.expect("E")?;
        // In a default argument.
        if self.eat("d") {
            self.index(10)?;
        }
        let name = match self.eat("s") {
            true => self.text("string literal"),
            false => self.name(traits)?,
        };
        // The number that tells a function's namesakes apart.
        match self.peek() {
            [b'_', b'_'] if self.rest[2..].starts_with(|it: char| it.is_ascii_digit()) => {
                self.take(2)?;
                self.index(10)?;
            }
            [b'_', b'0'..=b'9'] => _ = self.take(2)?,
            _ => {}
        }
        Some(self.name_form("#::#", &[function, name], name))
    }

    fn unqualified_name(
        &mut self,
        scope: Option<Id>,
        module: Option<Id>,
        traits: &mut Traits,
    ) -> Option<Id> {
        let module = self.module(module)?;
        let is_friend = scope.is_some() && self.eat("F");
        // Marks internal linkage.
        self.eat("L");
        traits.is_template = false;
        traits.lacks_result = matches!(self.peek(), [b'C', _] | [b'D', b'0'..=b'9'] | [b'c', b'v']);
        let mut name = match self.peek() {
            [b'0'..=b'9', _] => self.identifier()?,
            [b'U', _] => self.unnamed_type()?,
            [b'D', b'C'] => {
                self.take(2)?;
                let names = self.list_until("E", Self::identifier)?;
                self.form("[#]", &[names])
            }
            [kind @ (b'C' | b'D'), _] => {
                self.take(1)?;
                let is_inherited = self.eat("I");
                self.take(1).filter(|it| ("0"..="5").contains(it))?;
                if is_inherited {
                    self.type_()?;
                }
                let class = self.tree[scope?].stem;
                self.form(if kind == b'C' { "#" } else { "~#" }, &[class])
            }
            _ => self.operator_name()?,
        };
        if let Some(module) = module {
            name = self.name_form("#@#", &[name, module], name);
        }
        name = self.with_tags(name)?;
        let form = if is_friend { "#::friend #" } else { "#::#" };
        Some(scope.map_or(name, |scope| self.name_form(form, &[scope, name], name)))
    }

    fn with_tags(&mut self, mut name: Id) -> Option<Id> {
        while self.eat("B") {
            let tag = self.identifier()?;
            name = self.name_form("#[abi:#]", &[name, tag], name);
        }
        Some(name)
    }

    /// Adds any further parts to the name of a module.
    fn module(&mut self, mut module: Option<Id>) -> Option<Option<Id>> {
        while self.eat("W") {
            let form = if self.eat("P") { "#:#" } else { "#.#" };
            let part = self.identifier()?;
            let longer = module.map_or(part, |outer| self.form(form, &[outer, part]));
            self.modules.push(longer);
            module = Some(self.remember(longer));
        }
        Some(module)
    }

    pub fn identifier(&mut self) -> Option<Id> {
        let len = self.digits().parse().ok().filter(|&len| len > 0)?;
        Some(match self.take(len)? {
            name if name.starts_with("_GLOBAL__N") => self.text("(anonymous namespace)"),
            name => self.text(name),
        })
    }

    pub fn operator_name(&mut self) -> Option<Id> {
        let (form, subject) = if self.eat("cv") {
            let outer = std::mem::replace(&mut self.is_in_conversion, true);
            let target = self.type_()?;
            self.is_in_conversion = outer;
            ("operator #", target)
        } else if self.eat("li") {
            ("operator\"\" #", self.identifier()?)
        } else if let [b'v', b'0'..=b'9'] = self.peek() {
            self.take(2)?;
            ("operator #", self.identifier()?)
        } else {
            let operator = self.operator().filter(|it| it.shape != Shape::Cast)?;
            let is_word = operator.symbol.starts_with(char::is_alphabetic);
            let form = if is_word { "operator #" } else { "operator#" };
            (form, self.text(operator.symbol.trim_end()))
        };
        Some(self.form(form, &[subject]))
    }

    pub fn unnamed_type(&mut self) -> Option<Id> {
        let (form, signature) = if self.eat("Ul") {
            ("'lambda#'#", self.lambda_signature()?)
        } else {
            let kinds = [("Ut", "'unnamed#'#"), ("Ub", "'block-literal#'#")];
            (self.eat_one_of(&kinds)?, self.text(""))
        };
        let number = self.digits();
        self.expect("_")?;
        let number = self.text(number);
        Some(self.form(form, &[number, signature]))
    }

    pub fn substitution(&mut self) -> Option<Id> {
        let Some(&(_, short, full)) = STANDARD.iter().find(|it| self.eat(it.0)) else {
            self.expect("S")?;
            let index = self.index(36)?;
            return self.substitutions.get(index).copied();
        };
        let stem = self.text(full.split('<').next()?);
        let (form, text) = match self.peek() {
            [b'C' | b'D', b'0'..=b'5'] => ("std::#", self.text(full)),
            _ => ("#", self.text(short)),
        };
        let class = self.name_form(form, &[text], stem);
        let tagged = self.with_tags(class)?;
        Some(if tagged == class {
            class
        } else {
            self.remember(tagged)
        })
    }
}

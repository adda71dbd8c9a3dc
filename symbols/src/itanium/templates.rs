//! Template arguments and parameters, and lambdas, which may declare parameters of their own.

use super::names::Traits;
use super::parser::Parser;
use super::tree::{Id, Node};

/// How many parameters were declared so far: types, values and templates.
type Counts = [usize; 3];

impl Parser<'_> {
    pub fn template_arguments(&mut self) -> Option<Id> {
        self.expect("I")?;
        let outer = std::mem::take(&mut self.is_in_conversion);
        let mut arguments = Vec::new();
        while !self.eat("E") {
            arguments.push(self.template_argument()?);
            self.skip_requirements()?;
        }
        self.is_in_conversion = outer;
        Some(self.add(Node::Arguments(arguments)))
    }

    /// Adds template arguments to a name, if some follow.
    pub fn with_arguments(&mut self, name: Id) -> Option<Id> {
        if self.peek()[0] != b'I' {
            return Some(name);
        }
        let arguments = self.template_arguments()?;
        Some(self.name_form("##", &[name, arguments], name))
    }

    pub fn template_argument(&mut self) -> Option<Id> {
        self.deeper(|parser| {
            if parser.is_at_declaration() {
                parser.declaration(&mut Counts::default(), "")?;
            }
            match parser.peek()[0] {
                b'L' => parser.literal(),
                b'X' => {
                    parser.take(1)?;
                    let value = parser.expression()?;
                    parser.expect("E").map(|()| value)
                }
                // Old versions of GCC begin a pack with `I`.
                b'J' | b'I' => {
                    parser.take(1)?;
                    let members = parser.until("E", Self::template_argument)?;
                    Some(parser.add(Node::Pack(members)))
                }
                _ => parser.type_(),
            }
        })
    }

    pub fn template_parameter(&mut self) -> Option<Id> {
        // One of a template inside the function's own, such as a lambda in its result's type.
        if self.eat("TL") {
            self.index(10)?;
            self.index(10)?;
            return Some(self.text("auto"));
        }
        self.expect("T")?;
        let index = self.index(10)?;
        Some(self.add(Node::Parameter(index)))
    }

    pub fn skip_requirements(&mut self) -> Option<()> {
        if self.eat("Q") {
            self.expression()?;
        }
        Some(())
    }

    pub fn lambda_signature(&mut self) -> Option<Id> {
        let (mut counts, mut names, mut declarations) = (Counts::default(), Vec::new(), Vec::new());
        while self.is_at_declaration() {
            let (name, declaration) = self.declaration(&mut counts, "")?;
            names.push(name);
            declarations.push(declaration);
        }
        self.skip_requirements()?;
        let mut types = Vec::new();
        let has_none = self.eat("v");
        while !has_none && !matches!(self.peek()[0], b'E' | b'Q') {
            types.push(self.type_()?);
        }
        self.skip_requirements()?;
        self.expect("E")?;
        let head = match declarations.is_empty() {
            true => self.text(""),
            false => self.add(Node::Arguments(declarations)),
        };
        let types = self.add(Node::List(types));
        let lambda = Node::Lambda {
            parameters: self.add(Node::Arguments(names)),
            signature: self.form("#(#)", &[head, types]),
        };
        Some(self.add(lambda))
    }

    fn is_at_declaration(&self) -> bool {
        matches!(self.peek(), [b'T', b'y' | b'k' | b'n' | b't' | b'p'])
    }

    /// A name for the parameter, which the mangling leaves out, and its declaration.
    fn declaration(&mut self, counts: &mut Counts, dots: &'static str) -> Option<(Id, Id)> {
        self.deeper(|parser| {
            let (kind, head) = match parser.take(2)? {
                "Tp" => return parser.declaration(counts, "..."),
                "Ty" => (0, parser.text("typename")),
                "Tk" => (0, parser.name(&mut Traits::default())?),
                "Tn" => (1, parser.type_()?),
                "Tt" => {
                    let mut inner = Vec::new();
                    while !parser.eat("E") {
                        inner.push(parser.declaration(counts, "")?.1);
                        parser.skip_requirements()?;
                    }
                    let inner = parser.add(Node::Arguments(inner));
                    (2, parser.form("template# typename", &[inner]))
                }
                _ => return None,
            };
            let number = counts[kind].checked_sub(1).map(|it| it.to_string());
            counts[kind] += 1;
            let name = ["$T", "$N", "$TT"][kind].to_owned() + &number.unwrap_or_default();
            let (name, dots) = (parser.add(Node::Text(name.into())), parser.text(dots));
            Some((name, parser.form("# ##", &[head, dots, name])))
        })
    }
}

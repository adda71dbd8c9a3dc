//! Writes a parsed name out.
//!
//! A type surrounds what it declares, as in `void (*name)(int)`, so each part has a left and a
//! right half. Compilers refer back to a `T_` of one function from the signature of another, so a
//! template parameter is looked up only here, in the function that is being written.

use super::tree::{Function, Id, Node, Part};

const DEEPEST: usize = 768;
/// Empty packs let a name take time without growing.
const MOST_STEPS: usize = 1 << 19;

/// A part, and the number of the scope in which its template parameters are looked up.
#[derive(Clone, Copy)]
struct Place(Id, Option<usize>);

#[derive(Clone, Copy)]
struct Scope {
    arguments: Id,
    outer: Option<usize>,
    /// A lambda's `auto` parameters are declared nowhere.
    is_lambda: bool,
}

#[derive(Clone, Copy, Default)]
struct Expansion {
    member: usize,
    /// Known once a pack was met.
    members: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Half {
    Left,
    Right,
}

struct Printer<'t> {
    tree: &'t [Part<'t>],
    text: String,
    longest: usize,
    scopes: Vec<Scope>,
    expansion: Option<Expansion>,
    depth: usize,
    steps: usize,
}

pub(super) fn print(tree: &[Part], root: Id, longest: usize) -> Option<String> {
    let mut printer = Printer {
        tree,
        text: String::with_capacity(128),
        longest,
        scopes: Vec::new(),
        expansion: None,
        depth: 0,
        steps: 0,
    };
    printer.whole(Place(root, None))?;
    Some(printer.text)
}

impl<'t> Printer<'t> {
    fn whole(&mut self, place: Place) -> Option<()> {
        self.half(place, Half::Left)?;
        self.half(place, Half::Right)
    }

    fn step(&mut self) -> Option<()> {
        self.steps += 1;
        (self.steps < MOST_STEPS && self.text.len() <= self.longest).then_some(())
    }

    fn half(&mut self, place: Place, half: Half) -> Option<()> {
        self.depth += 1;
        let (node, scope) = self.look_up(place).filter(|_| self.depth < DEEPEST)?;
        match node {
            Node::Qualified(inner, qualifiers) => {
                self.half(Place(*inner, scope), half)?;
                if half == Half::Left {
                    self.text += qualifiers;
                }
            }
            Node::Pointer(target, sign) => self.pointer(Place(*target, scope), sign, half)?,
            &Node::MemberPointer { class, member } => {
                let is_enclosed = self.around(Place(member, scope), half)?;
                if half == Half::Left {
                    self.text += if is_enclosed { "" } else { " " };
                    self.whole(Place(class, scope))?;
                    self.text += "::*";
                }
            }
            &Node::Array { element, size } => {
                if half == Half::Right {
                    self.text += if self.text.ends_with(']') { "[" } else { " [" };
                    self.whole(Place(size, scope))?;
                    self.text += "]";
                }
                self.half(Place(element, scope), half)?;
            }
            Node::Function(function) => self.function(function, scope, half)?,
            _ if half == Half::Left => self.plain(node, scope)?,
            _ => {}
        }
        self.depth -= 1;
        Some(())
    }

    /// Writes a part that has no right half.
    fn plain(&mut self, node: &Node, scope: Option<usize>) -> Option<()> {
        match node {
            Node::Text(text) => self.text += text,
            Node::Form(form, parts) => {
                for (number, text) in form.split('#').enumerate() {
                    self.text += text;
                    if let Some(&part) = parts.get(number) {
                        self.whole(Place(part, scope))?;
                    }
                }
            }
            Node::List(items) | Node::Pack(items) => self.list(items, scope)?,
            Node::Arguments(items) => {
                self.text += "<";
                self.list(items, scope)?;
                self.text += if self.text.ends_with('>') { " >" } else { ">" };
            }
            Node::Expansion(pattern) => self.expand(Place(*pattern, scope))?,
            &Node::Lambda {
                parameters,
                signature,
            } => {
                let scope = self.enter(parameters, scope, true);
                self.whole(Place(signature, scope))?;
            }
            // All others were looked up, but for a lambda's.
            _ => self.text += "auto",
        }
        Some(())
    }

    fn list(&mut self, items: &[Id], scope: Option<usize>) -> Option<()> {
        let start = self.text.len();
        for &item in items {
            let before = self.text.len();
            self.text += if before > start { ", " } else { "" };
            let after_comma = self.text.len();
            self.whole(Place(item, scope))?;
            // An empty pack.
            if self.text.len() == after_comma {
                self.text.truncate(before);
            }
        }
        Some(())
    }

    fn expand(&mut self, pattern: Place) -> Option<()> {
        let (outer, start) = (
            self.expansion.replace(Expansion::default()),
            self.text.len(),
        );
        self.whole(pattern)?;
        match self.expansion?.members {
            None => self.text += "...",
            Some(0) => self.text.truncate(start),
            members @ Some(count) => {
                for member in 1..count {
                    self.text += ", ";
                    self.expansion = Some(Expansion { member, members });
                    self.whole(pattern)?;
                }
            }
        }
        self.expansion = outer;
        Some(())
    }

    fn pointer(&mut self, mut target: Place, mut sign: &'t str, half: Half) -> Option<()> {
        // A reference to a reference is one, and `&` wins.
        while sign != "*"
            && let (&Node::Pointer(inner, other @ ("&" | "&&")), scope) = self.look_up(target)?
        {
            (target, sign) = (Place(inner, scope), sign.min(other));
        }
        self.around(target, half)?;
        if half == Half::Left {
            self.text += sign;
        }
        Some(())
    }

    /// Writes a half of what a pointer points to. Returns whether that needs parentheses.
    fn around(&mut self, target: Place, half: Half) -> Option<bool> {
        let opening = match self.without_qualifiers(target)?.0 {
            Node::Array { .. } => " (",
            Node::Function(_) => "(",
            _ => "",
        };
        if half == Half::Right && !opening.is_empty() {
            self.text += ")";
        }
        self.half(target, half)?;
        if half == Half::Left {
            self.text += opening;
        }
        Some(!opening.is_empty())
    }

    fn function(&mut self, function: &Function, scope: Option<usize>, half: Half) -> Option<()> {
        let scope = (function.template_arguments).map_or(scope, |it| self.enter(it, scope, false));
        let result = function.result.map(|it| Place(it, scope));
        if half == Half::Right {
            self.text += "(";
            self.whole(Place(function.parameters, scope))?;
            self.text += ")";
            result.map_or(Some(()), |it| self.half(it, half))?;
            return self.whole(Place(function.qualifiers, scope));
        }
        if let Some(result) = result {
            self.half(result, half)?;
            if function.name.is_none() || !self.has_right_half(result)? {
                self.text += " ";
            }
        }
        (function.name).map_or(Some(()), |name| self.whole(Place(name, scope)))
    }

    fn has_right_half(&mut self, mut place: Place) -> Option<bool> {
        loop {
            match self.without_qualifiers(place)? {
                (&Node::Pointer(inner, _) | &Node::MemberPointer { member: inner, .. }, scope) => {
                    place = Place(inner, scope);
                }
                (node, _) => return Some(matches!(node, Node::Array { .. } | Node::Function(_))),
            }
        }
    }

    fn without_qualifiers(&mut self, mut place: Place) -> Option<(&'t Node<'t>, Option<usize>)> {
        loop {
            match self.look_up(place)? {
                (&Node::Qualified(inner, _), scope) => place = Place(inner, scope),
                found => return Some(found),
            }
        }
    }

    fn enter(&mut self, arguments: Id, outer: Option<usize>, is_lambda: bool) -> Option<usize> {
        self.scopes.push(Scope {
            arguments,
            outer,
            is_lambda,
        });
        Some(self.scopes.len() - 1)
    }

    /// Replaces a template parameter by its argument, or by the present member of that pack.
    fn look_up(
        &mut self,
        Place(mut id, mut scope): Place,
    ) -> Option<(&'t Node<'t>, Option<usize>)> {
        self.step()?;
        while let Node::Parameter(index) = self.tree[id].node {
            self.step()?;
            let found = self.scopes[scope?];
            let Node::Arguments(arguments) = &self.tree[found.arguments].node else {
                return None;
            };
            match arguments.get(index) {
                Some(&argument) => (id, scope) = (argument, found.outer),
                None if found.is_lambda => break,
                None => return None,
            }
            if let (Node::Pack(members), Some(expansion)) =
                (&self.tree[id].node, &mut self.expansion)
            {
                expansion.members.get_or_insert(members.len());
                id = members.get(expansion.member).copied().unwrap_or(id);
            }
        }
        Some((&self.tree[id].node, scope))
    }
}

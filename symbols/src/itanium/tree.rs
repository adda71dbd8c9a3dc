//! A parsed name. Its parts refer to each other by number, since a name may repeat them at will.

use std::borrow::Cow;

pub(super) type Id = usize;

pub(super) enum Node<'a> {
    Text(Cow<'a, str>),
    /// Each `#` stands for the next of the parts.
    Form(&'static str, Vec<Id>),
    /// Separated by commas.
    List(Vec<Id>),
    /// A list in angle brackets.
    Arguments(Vec<Id>),
    /// A template argument that is a list.
    Pack(Vec<Id>),
    /// Repeated for each member of the pack that it mentions.
    Expansion(Id),
    /// The template argument with this index. Whose it is depends on where the node is printed.
    Parameter(usize),
    /// A lambda's signature, with the names of its template parameters.
    Lambda {
        parameters: Id,
        signature: Id,
    },
    Qualified(Id, &'static str),
    /// With `*`, `&` or `&&`.
    Pointer(Id, &'static str),
    MemberPointer {
        class: Id,
        member: Id,
    },
    Array {
        element: Id,
        size: Id,
    },
    Function(Function),
}

pub(super) struct Function {
    /// A function's type has none.
    pub name: Option<Id>,
    pub template_arguments: Option<Id>,
    pub result: Option<Id>,
    pub parameters: Id,
    pub qualifiers: Id,
}

pub(super) struct Part<'a> {
    pub node: Node<'a>,
    /// Of a class's name, the part that its constructors are called.
    pub stem: Id,
    /// Of an expression, how loosely its operator binds.
    pub looseness: u8,
}

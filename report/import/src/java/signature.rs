//! A method's types, which tell apart the overloads of one obfuscated name.

/// The parameters and then the result, as Java writes them: `java.lang.String[]`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Signature(Vec<String>);

impl Signature {
    /// `parameters` are separated by commas.
    pub fn of_source(result: &str, parameters: &str) -> Self {
        let types = parameters.split(',').chain([result]).map(str::trim);
        Self(
            types
                .filter(|it| !it.is_empty())
                .map(str::to_owned)
                .collect(),
        )
    }

    /// From the form `(I[Ljava/lang/String;)V`.
    pub fn of_descriptor(descriptor: &str) -> Option<Self> {
        let joined = descriptor.strip_prefix('(')?.replacen(')', "", 1);
        let (mut rest, mut types) = (joined.as_str(), Vec::new());
        while !rest.is_empty() {
            let element = rest.trim_start_matches('[');
            let brackets = "[]".repeat(rest.len() - element.len());
            let (letter, after) = element.split_at_checked(1)?;
            let name;
            (name, rest) = match letter {
                "L" => after.split_once(';')?,
                letter => (primitive(letter)?, after),
            };
            types.push(name.replace('/', ".") + &brackets);
        }
        Some(Self(types))
    }

    /// With another name for each class that `rename` knows.
    pub fn with_classes<'a>(&self, rename: impl Fn(&str) -> Option<&'a String>) -> Self {
        let types = self.0.iter().map(|name| {
            let (element, brackets) = name.split_at(name.find('[').unwrap_or(name.len()));
            rename(element).map_or(name.clone(), |it| format!("{it}{brackets}"))
        });
        Self(types.collect())
    }
}

fn primitive(letter: &str) -> Option<&'static str> {
    Some(match letter {
        "V" => "void",
        "Z" => "boolean",
        "B" => "byte",
        "S" => "short",
        "C" => "char",
        "I" => "int",
        "J" => "long",
        "F" => "float",
        "D" => "double",
        _ => return None,
    })
}

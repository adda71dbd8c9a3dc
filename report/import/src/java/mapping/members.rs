//! The lines that a mapping file has under one class.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use crate::java::signature::Signature;

/// By obfuscated name.
pub type Methods = FxHashMap<String, Vec<Chain>>;

/// The source of some positions in a method, or of all of it.
pub struct Chain {
    /// The innermost call first.
    pub inlined: Vec<Member>,
    pub method: Member,
}

/// `[RANGE:]TYPE [CLASS.]NAME(PARAMETERS)[:LINE[:LINE]] -> OBFUSCATED`, with the comments under it.
pub struct Member {
    range: Option<RangeInclusive<u32>>,
    pub name: String,
    pub signature: Signature,
    /// In obfuscated names, where R8 has changed the parameters.
    pub residual: Option<Signature>,
    source_lines: Option<RangeInclusive<u32>>,
    pub is_synthesized: bool,
    pub is_outline: bool,
}

impl Chain {
    pub fn covers(&self, position: u32) -> bool {
        (self.method.range.as_ref()).is_some_and(|it| it.contains(&position))
    }
}

impl Member {
    /// With its obfuscated name.
    fn parse(text: &str) -> Option<(&str, Self)> {
        let (original, obfuscated) = text.split_once("->")?;
        let (head, tail) = original.split_once('(')?;
        let (parameters, source_lines) = tail.split_once(')')?;
        let (range_and_type, name) = head.rsplit_once([' ', '\t'])?;
        let (range, result) = range_and_type
            .rsplit_once(':')
            .unwrap_or(("", range_and_type));
        let member = Self {
            range: numbers(range),
            name: name.to_owned(),
            signature: Signature::of_source(result, parameters),
            residual: None,
            source_lines: source_lines.strip_prefix(':').and_then(numbers),
            is_synthesized: false,
            is_outline: false,
        };
        Some((obfuscated.trim(), member))
    }

    fn is_inlined_into(&self, next: &Self) -> bool {
        self.range.is_some()
            && self.range == next.range
            && (self.source_lines.is_some() || next.source_lines.is_some())
    }

    /// `position` lies in its range. R8 gives line 0 to code that has none.
    pub fn line_at(&self, position: u32) -> Option<u32> {
        let line = match &self.source_lines {
            None => position,
            Some(lines) if lines.start() == lines.end() => *lines.start(),
            Some(lines) => {
                let step = position.checked_sub(*self.range.as_ref()?.start())?;
                (lines.start().checked_add(step)).filter(|it| lines.contains(it))?
            }
        };
        (line > 0).then_some(line)
    }
}

/// `FIRST:LAST`, or one number.
fn numbers(text: &str) -> Option<RangeInclusive<u32>> {
    let (first, last) = text.split_once(':').unwrap_or((text, text));
    Some(first.trim().parse().ok()?..=last.trim().parse().ok()?)
}

/// The text that a comment's JSON has for a key.
pub fn comment_value<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    let words = line.strip_prefix('#')?.split(['"', '\'']);
    words.skip_while(|word| *word != key).nth(2)
}

pub fn parse(text: &str) -> Methods {
    let mut members: Vec<(&str, Member)> = Vec::new();
    let mut follows_method = false;
    for line in text.lines().filter(|line| !line.is_empty()) {
        if !line.starts_with('#') {
            let member = Member::parse(line);
            follows_method = member.is_some();
            members.extend(member);
        } else if let Some((_, member)) = members.last_mut().filter(|_| follows_method) {
            match comment_value(line, "id").and_then(|it| it.strip_prefix("com.android.tools.r8."))
            {
                Some("synthesized") => member.is_synthesized = true,
                Some("outline") => member.is_outline = true,
                Some("residualsignature") => {
                    let descriptor = comment_value(line, "signature");
                    member.residual = descriptor.and_then(Signature::of_descriptor);
                }
                _ => {}
            }
        }
    }

    let (mut methods, mut inlined) = (Methods::default(), Vec::new());
    let mut members = members.into_iter().peekable();
    while let Some((obfuscated, member)) = members.next() {
        let caller = members.peek().filter(|it| it.0 == obfuscated);
        if caller.is_some_and(|it| member.is_inlined_into(&it.1)) {
            inlined.push(member);
            continue;
        }
        let chains = methods.entry(obfuscated.to_owned()).or_default();
        let mut method = member;
        // R8 writes a method's comments under its first range alone.
        if let Some(Chain {
            method: earlier, ..
        }) = chains.last()
            && (&earlier.name, &earlier.signature) == (&method.name, &method.signature)
        {
            method.is_synthesized |= earlier.is_synthesized;
            method.is_outline |= earlier.is_outline;
            method.residual = method.residual.or(earlier.residual.clone());
        }
        let inlined = std::mem::take(&mut inlined);
        chains.push(Chain { inlined, method });
    }
    methods
}

//! The patterns of `--time-functions` and `--frame-function`.

/// Whether `pattern` fits all of `name`, or all before a C++ function's parameters.
pub fn names(pattern: &str, name: &str) -> bool {
    let mut depth = 0;
    let parameters = name.rfind(')').and_then(|end| {
        name[..=end].rfind(|character| {
            depth += i32::from(character == ')') - i32::from(character == '(');
            depth == 0
        })
    });
    fits(pattern, name) || parameters.is_some_and(|at| fits(pattern, &name[..at]))
}

fn fits(pattern: &str, text: &str) -> bool {
    let text: Vec<char> = text.chars().collect();
    // Whether the pattern so far fits the text's first so many characters.
    let mut fitting = vec![false; text.len() + 1];
    fitting[0] = true;
    for wanted in pattern.chars() {
        if wanted == '*' {
            (1..fitting.len()).for_each(|len| fitting[len] |= fitting[len - 1]);
        } else {
            for (at, &found) in text.iter().enumerate().rev() {
                fitting[at + 1] = fitting[at] && (wanted == '?' || wanted == found);
            }
            fitting[0] = false;
        }
    }
    fitting[text.len()]
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_pattern_fits_a_whole_name_with_or_without_parameters() {
        for (pattern, name, expected) in [
            ("decode_*", "decode_row", true),
            ("decode", "decode_row", false),
            ("row", "decode_row", false),
            ("*_r?w", "decode_röw", true),
            ("Map::find", "Map::find(void (*)(int)) const", true),
            ("*::step", "(anonymous namespace)::step(int)", true),
            ("step(int)", "step(long)", false),
            ("", "step", false),
        ] {
            assert_eq!(super::names(pattern, name), expected, "{pattern} {name}");
        }
    }
}

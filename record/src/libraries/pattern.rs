//! The patterns of `--time-functions` and `--frame-function`.

use wildmatch::WildMatch;

/// Whether `pattern` fits all of `name`, or all before a C++ function's parameters.
pub fn names(pattern: &str, name: &str) -> bool {
    let mut depth = 0;
    let parameters = name.rfind(')').and_then(|end| {
        name[..=end].rfind(|character| {
            depth += i32::from(character == ')') - i32::from(character == '(');
            depth == 0
        })
    });
    let pattern = WildMatch::new(pattern);
    pattern.matches(name) || parameters.is_some_and(|at| pattern.matches(&name[..at]))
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
            ("*::operator[]", "Map::operator[](int)", true),
            ("*{lambda*", "run()::{lambda()#1}", true),
            ("step_*?", "step_", false),
            ("*_row", "decode_row_row", true),
            ("", "step", false),
        ] {
            assert_eq!(super::names(pattern, name), expected, "{pattern} {name}");
        }
    }
}

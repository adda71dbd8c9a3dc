//! Names short enough for a line of text.

use frameperf_symbols::art::{ALTERNATIVE, MOST_ALTERNATIVES, SHARED_CODE};

/// A longer name loses its outer scopes, and then its middle.
const LONGEST: usize = 48;

/// A C++, Rust or Java name without its arguments, its template arguments and its return type.
/// The marks of shared code stay, since shortening must not turn a doubt into one name.
pub fn short_name(name: &str) -> String {
    if !name.contains(SHARED_CODE) && !name.contains(ALTERNATIVE) {
        return of_one_function(name);
    }
    let bare = name.replace(SHARED_CODE, "");
    let mut names = bare.trim().split(ALTERNATIVE);
    let mut listed = Vec::from_iter(names.by_ref().take(MOST_ALTERNATIVES).map(of_one_function));
    listed.extend(names.next().map(|_| "others".to_owned()));
    match listed.join(ALTERNATIVE) {
        short if bare.len() < name.len() => format!("{short} {SHARED_CODE}"),
        short => short,
    }
}

fn of_one_function(name: &str) -> String {
    if let Some(owner) = owner_of_lambda(name) {
        return format!("a lambda in {}", of_one_function(owner));
    }
    let is_native = name.contains("::") || name.ends_with(')');
    let is_java = !name.contains("::") && name.contains('.') && !name.contains("[+");
    match is_native || is_java {
        true => within_a_line(&innermost_scopes(name, is_java)),
        false => within_a_line(name),
    }
}

/// Compilers put a lambda's code into the standard template that calls it.
fn owner_of_lambda(name: &str) -> Option<&str> {
    let is_host = ["std::_Function_handler<", "std::thread::_State_impl<"]
        .iter()
        .any(|it| name.starts_with(it));
    let end = ["::{lambda", "::'lambda", "::$_"]
        .iter()
        .filter_map(|it| name.find(it))
        .min();
    let before = &name[..end.filter(|_| is_host)?];
    let mut depth = 0;
    let start = before.rfind(|letter| {
        depth += match letter {
            '>' | ')' => 1,
            '<' | '(' => -1,
            _ => 0,
        };
        depth < 0 || depth == 0 && letter == ','
    });
    Some(before[start? + 1..].trim())
}

fn innermost_scopes(name: &str, is_java: bool) -> String {
    let separator = if is_java { "." } else { "::" };
    let bare = match is_java {
        // Java has no templates in its names, but constructors are called `<init>`.
        true => name.split('(').next().unwrap_or(name).to_owned(),
        false => without_brackets(&name.replace("(anonymous namespace)::", "")),
    };
    let bare = bare.replace(" const", "");
    let bare = bare.trim();
    // A template function's name begins with its return type.
    let is_template = name.contains(">(");
    let start = bare.find("operator").unwrap_or(bare.len());
    let bare = match bare[..start].rfind(' ').filter(|_| is_template) {
        Some(space) => &bare[space + 1..],
        None => bare,
    };
    let mut parts = Vec::from_iter(bare.split(separator).filter(|it| !it.is_empty()));
    while parts.len() > 2 && parts.join(separator).len() > LONGEST {
        parts.remove(0);
    }
    match parts.join(separator) {
        short if short.is_empty() => name.to_owned(),
        short => short,
    }
}

fn within_a_line(short: &str) -> String {
    let letters = Vec::from_iter(short.chars());
    if letters.len() <= LONGEST {
        return short.to_owned();
    }
    let (head, tail) = (
        &letters[..LONGEST / 3],
        &letters[letters.len() - LONGEST * 2 / 3 + 1..],
    );
    head.iter().chain(&['…']).chain(tail).collect()
}

fn without_brackets(name: &str) -> String {
    // Rust writes a trait's method as `<Type as Trait>::method`.
    let name = match name.strip_prefix('<').and_then(|it| it.split_once(" as ")) {
        Some((owner, _)) => format!(
            "{owner}{}",
            name.rsplit_once(">::")
                .map_or(String::new(), |it| format!("::{}", it.1))
        ),
        None => name.to_owned(),
    };
    let (mut bare, mut depth, mut rest) = (String::new(), 0_usize, name.as_str());
    while let Some(letter) = rest.chars().next() {
        let symbols = rest.trim_start_matches(['<', '>', '-', '=']);
        let taken = match letter {
            _ if depth == 0 && bare.ends_with("operator") && rest.starts_with("()") => 2,
            '<' | '>' | '-' if depth == 0 && bare.ends_with("operator") => {
                rest.len() - symbols.len()
            }
            _ => 0,
        };
        bare.push_str(&rest[..taken]);
        match letter {
            _ if taken > 0 => {}
            '<' | '(' => depth += 1,
            '>' | ')' if depth > 0 => depth -= 1,
            _ if depth == 0 => bare.push(letter),
            _ => {}
        }
        rest = &rest[taken.max(letter.len_utf8())..];
    }
    bare
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_keep_what_tells_them_apart() {
        for (name, short) in [
            ("decode_texture", "decode_texture"),
            ("Loader::load(std::string const&) const", "Loader::load"),
            ("void sort<Item*, less<Item> >(Item*, Item*)", "sort"),
            ("std::vector<int> Nav::plan<int>(int)", "Nav::plan"),
            ("(anonymous namespace)::simulate(int)", "simulate"),
            ("Mesh::operator()(int)", "Mesh::operator()"),
            ("Mesh::operator<<(int)", "Mesh::operator<<"),
            ("operator new(unsigned long)", "operator new"),
            ("<game::Map as core::Clone>::clone", "game::Map::clone"),
            ("libgame.so[+1a2b]", "libgame.so[+1a2b]"),
            ("<b>&", "<b>&"),
            ("long a.b.c(int) [DEDUPED]", "long a.b.c [DEDUPED]"),
            (
                "[DEDUPED] com.example.shopping.cart.internal.Basket.size",
                "com.example.shopping.cart.internal.Basket.size [DEDUPED]",
            ),
            (
                "com.example.shop.Store.load or com.example.shop.Store.save",
                "com.example.shop.Store.load or com.example.shop.Store.save",
            ),
            (
                "Mesh::size() const or Path::length(int)",
                "Mesh::size or Path::length",
            ),
            ("Mesh::size() const [DEDUPED]", "Mesh::size [DEDUPED]"),
            ("com.example.Feed.<init>", "com.example.Feed.<init>"),
            (
                "std::_Function_handler<void (), Nav::plan(int, int)::{lambda()#1}>::_M_invoke(std::_Any_data const&)",
                "a lambda in Nav::plan",
            ),
            (
                "androidx.recyclerview.widget.RecyclerView$Recycler.tryGet",
                "recyclerview.widget.RecyclerView$Recycler.tryGet",
            ),
        ] {
            assert_eq!(super::short_name(name), short);
        }
        assert_eq!(super::short_name(&"é".repeat(900)).chars().count(), 48);
    }
}

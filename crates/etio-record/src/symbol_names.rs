//! Derives the name of a source function from a demangled symbol.

/// The path of the function without generic arguments or parameters, and whether the symbol is a
/// closure inside it.
pub(crate) fn source_name(symbol: &str) -> (String, bool) {
    let symbol = symbol.replace("(anonymous namespace)::", "");
    let mut path = Vec::<String>::new();
    let mut is_closure = false;
    for segment in split_outside_brackets(&symbol, "::") {
        if ["{", "$_", "'lambda"].iter().any(|mark| segment.starts_with(mark)) {
            is_closure = true;
            break;
        }
        if let Some(inner) = segment.strip_prefix('<').and_then(|it| it.strip_suffix('>')) {
            // `<Type as Trait>` and `<impl Trait for Type>` stand for the type. `f::<T>` is just
            // `f`.
            if path.is_empty() || inner.starts_with("impl ") {
                let owner = split_outside_brackets(inner.trim_start_matches("impl "), " as ")[0];
                let owner = split_outside_brackets(owner, " for ").pop().unwrap_or(owner);
                path = vec![without_arguments(owner)];
            }
        } else if let Some(at) = segment.find("operator").filter(|&at| is_operator(segment, at)) {
            let end = segment.rfind('(').filter(|&end| end > at + "operator".len());
            path.truncate(if at == 0 { path.len() } else { 0 });
            path.push(segment[at..end.unwrap_or(segment.len())].to_owned());
        } else {
            let name = without_arguments(split_outside_brackets(segment, "(")[0]);
            // In C++, the name of a template follows its return type. A clone that the compiler
            // made has a suffix.
            let (result, name) = name.rsplit_once(' ').unwrap_or(("", &name));
            path.truncate(if result.is_empty() { path.len() } else { 0 });
            path.extend(name.split(['.', '[']).next().map(str::to_owned));
        }
    }
    (path.join("::"), is_closure)
}

fn is_operator(segment: &str, at: usize) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    !segment[..at].contains(['(', '<'])
        && !segment[..at].ends_with(is_word)
        && segment[at + "operator".len()..].starts_with(|c| !is_word(c))
}

/// Each character with its offset, and with the number of brackets that are open before it.
fn depths(text: &str) -> impl Iterator<Item = (usize, char, usize)> {
    text.char_indices().scan(0usize, move |depth, (at, c)| {
        let before = *depth;
        let preceding = &text[..at];
        let is_sign = preceding.trim_end_matches(['<', '>', '=']).ends_with("operator")
            || preceding.ends_with('-');
        match c {
            '<' | '>' if is_sign => {}
            '<' | '(' | '{' => *depth += 1,
            '>' | ')' | '}' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some((at, c, before))
    })
}

fn split_outside_brackets<'t>(text: &'t str, mark: &str) -> Vec<&'t str> {
    let mut parts = Vec::new();
    let mut start = 0;
    for (at, _, depth) in depths(text) {
        if depth == 0 && at >= start && text[at..].starts_with(mark) {
            parts.push(&text[start..at]);
            start = at + mark.len();
        }
    }
    parts.push(&text[start..]);
    parts
}

fn without_arguments(text: &str) -> String {
    let outside = depths(text).filter(|&(_, c, depth)| depth == 0 && c != '<');
    let name: String = outside.map(|(_, c, _)| c).collect();
    // A tuple type has no name outside its brackets.
    if text.starts_with('(') { text.to_owned() } else { name }
}

#[cfg(test)]
mod tests {
    use super::source_name;

    #[test]
    fn instances_and_closures_fold_into_their_source() {
        for (symbol, name, is_closure) in [
            ("parse.constprop.0", "parse", false),
            ("shop::Cart<T>::total", "shop::Cart::total", false),
            ("shop::total::{{closure}}::{{closure}}", "shop::total", true),
            ("shop::total::<fn(u8) -> u8>::{closure#0}", "shop::total", true),
            ("<shop::Cart<T> as core::fmt::Display>::fmt", "shop::Cart::fmt", false),
            ("shop::a::<impl core::ops::Add<u8> for shop::Sum>::add", "shop::Sum::add", false),
            (
                "shop::Cart::name[abi:cxx11](std::vector<int> const&) const",
                "shop::Cart::name",
                false,
            ),
            ("std::vector<int> shop::top<int>(std::vector<int>)", "shop::top", false),
            ("(anonymous namespace)::Sum::operator<(a::B const&) const", "Sum::operator<", false),
            ("Sum::operator()(int)", "Sum::operator()", false),
            ("total(int)::{lambda(int)#1}::operator()(int) const", "total", true),
            ("operators::run", "operators::run", false),
        ] {
            assert_eq!(source_name(symbol), (name.to_owned(), is_closure), "{symbol}");
        }
    }
}

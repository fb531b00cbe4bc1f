//! Tokenises C and C++ as the preprocessor does. Macros mislead a grammar, but not a tokeniser.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::whitespace::{is_word, quoted_length};

/// Longer operators come first, so that the first match is the longest.
const OPERATORS: [&str; 27] = [
    "<<=", ">>=", "<=>", "...", "->*", "++", "--", "&&", "||", "<<", ">>", "<=", ">=", "==", "!=",
    "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "->", "##", "::", ".*",
];
/// The token at the end of a directive.
const END: &str = "\n";
/// Macros that turn their arguments into strings are mostly defined in another file, so they are
/// recognised by these parts of their names.
const QUOTING_NAMES: [&str; 3] = ["STRINGIF", "STRINGIZ", "stringif"];

#[derive(Clone, Copy)]
struct RawToken<'a> {
    start: usize,
    text: &'a str,
    /// Whether white space or a comment comes before it.
    follows_space: bool,
    starts_directive: bool,
}

/// Whether a compiler gets the same tokens from both files.
pub(crate) fn has_same_tokens(old: &str, new: &str) -> bool {
    let (old, new) = (with_joined_lines(old), with_joined_lines(new));
    let (old, new) = (tokens(&old), tokens(&new));
    let is_same = |(old_token, new_token): (&RawToken, &RawToken)| {
        (old_token.text, old_token.starts_directive) == (new_token.text, new_token.starts_directive)
    };
    let parameter_lists = |tokens| Vec::from_iter(definitions(tokens).map(|(name, _)| name));
    old.len() == new.len()
        && old.iter().zip(&new).all(is_same)
        && parameter_lists(&old) == parameter_lists(&new)
        && after_quoted_spaces(&old) == after_quoted_spaces(&new)
}

/// Returns the body of a macro without its comments. A space is kept only where two tokens would
/// otherwise merge.
pub(super) fn of_macro_body(body: &str) -> SmolStr {
    let body = with_joined_lines(body);
    let mut text = String::new();
    let mut last = 0..0;
    for token in tokens(&body).into_iter().filter(|token| token.text != END) {
        text += token.text;
        let joined = &text[last.start..];
        if !last.is_empty() && space_length(joined).max(token_length(joined)) > last.len() {
            text.insert(last.end, ' ');
        }
        last = text.len() - token.text.len()..text.len();
    }
    text.into()
}

/// Masks each `/*` inside a literal. The grammar would take the one in `#define ANY "*/*"` for the
/// start of a comment.
pub(super) fn without_false_comments(source: &str) -> Cow<'_, [u8]> {
    let mut text = Cow::from(source.as_bytes());
    let may_have_one = |line: &str| {
        let start = line.find(['"', '\'']).unwrap_or(line.len());
        line[start..].contains("/*")
    };
    if !source.lines().any(may_have_one) {
        return text;
    }
    for token in tokens(source).iter().filter(|token| !token.text.contains("R\"")) {
        for (at, _) in token.text.match_indices("/*") {
            text.to_mut()[token.start + at + 1] = b'_';
        }
    }
    text
}

/// Returns the offset of the last byte of each space that a macro turns into part of a string.
pub(super) fn quoted_spaces(source: &str) -> Vec<usize> {
    let has_operator = |line: &str| line.trim_start().get(1..).is_some_and(|it| it.contains('#'));
    let is_named = QUOTING_NAMES.iter().any(|name| source.contains(name));
    let may_quote = || source.contains("define") && source.lines().any(has_operator);
    if !is_named && !may_quote() {
        return Vec::new();
    }
    let tokens = tokens(source);
    after_quoted_spaces(&tokens).into_iter().map(|index| tokens[index].start - 1).collect()
}

/// The indices of the tokens that follow a space which a macro turns into part of a string.
fn after_quoted_spaces(tokens: &[RawToken]) -> Vec<usize> {
    let quoting = quoting_macros(tokens);
    let mut found = Vec::new();
    let mut depth = 0;
    let mut takes_commas = false;
    for (index, pair) in tokens.windows(2).enumerate() {
        let left = pair[0].text;
        let right = pair[1].text;
        if depth == 0 {
            let is_defined = index > 0 && tokens[index - 1].text == "define";
            if right == "(" && !is_defined {
                let known = quoting.get(left).copied();
                let is_variadic = known.or(has_quoting_name(left).then_some(true));
                depth = usize::from(is_variadic.is_some());
                takes_commas = is_variadic == Some(true);
            }
            continue;
        }
        let is_separator = |text| text == "," && !takes_commas;
        let is_edge = left == "(" || right == ")" || is_separator(left) || is_separator(right);
        if pair[1].follows_space && !(depth == 1 && is_edge) {
            found.push(index + 1);
        }
        match right {
            "(" => depth += 1,
            ")" => depth -= 1,
            _ => {}
        }
    }
    found
}

fn has_quoting_name(name: &str) -> bool {
    QUOTING_NAMES.iter().any(|part| name.contains(part))
}

/// Finds the macros that quote an argument with `#`, directly or through another macro. Maps each
/// to whether it is variadic.
fn quoting_macros<'a>(tokens: &[RawToken<'a>]) -> FxHashMap<&'a str, bool> {
    let mut users: FxHashMap<&str, Vec<_>> = FxHashMap::default();
    for (name, rest) in definitions(tokens) {
        let words = FxHashSet::from_iter(rest.iter().map(|token| token.text));
        for &word in &words {
            let word = if has_quoting_name(word) { "#" } else { word };
            users.entry(word).or_default().push((name, words.contains("...")));
        }
    }
    let mut quoting = FxHashMap::default();
    let mut pending = vec!["#"];
    while let Some(word) = pending.pop() {
        for (name, is_variadic) in users.remove(word).unwrap_or_default() {
            *quoting.entry(name).or_default() |= is_variadic;
            pending.push(name);
        }
    }
    quoting
}

/// Returns the name and the rest of the directive for each macro that has parameters.
fn definitions<'t, 'a>(
    tokens: &'t [RawToken<'a>],
) -> impl Iterator<Item = (&'a str, &'t [RawToken<'a>])> {
    let directives = tokens
        .split(|token| token.text == END)
        .filter_map(|run| Some(&run[run.iter().position(|token| token.starts_directive)?..]));
    directives.filter_map(|directive| {
        let [_, keyword, name, open, rest @ ..] = directive else { return None };
        let has_parameters = open.text == "(" && !open.follows_space;
        (keyword.text == "define" && has_parameters).then_some((name.text, rest))
    })
}

fn with_joined_lines(text: &str) -> String {
    text.replace("\r\n", "\n").replace("\\\n", "")
}

fn tokens(source: &str) -> Vec<RawToken<'_>> {
    let mut tokens: Vec<RawToken> = Vec::new();
    let mut start = 0;
    let mut follows_space = false;
    let mut starts_line = true;
    let mut is_in_directive = false;
    let mut open_angles = 0_usize;
    loop {
        let rest = &source[start..];
        if rest.is_empty() || rest.starts_with('\n') {
            if std::mem::take(&mut is_in_directive) {
                tokens.push(RawToken {
                    start,
                    text: END,
                    follows_space: false,
                    starts_directive: false,
                });
            }
            if rest.is_empty() {
                return tokens;
            }
            starts_line = true;
        }
        if let space @ 1.. = space_length(rest) {
            start += space;
            follows_space = true;
            continue;
        }
        let is_header = is_in_directive
            && rest.starts_with('<')
            && tokens.last().is_some_and(|last| last.text.starts_with("include"));
        let length = if is_header {
            rest.find(['>', '\n']).unwrap_or(rest.len())
        } else if rest.starts_with(">>") && open_angles > 1 {
            // Here `>>` closes two templates, so it is read as two tokens, like `> >`.
            1
        } else {
            token_length(rest)
        };
        let text = &rest[..length];
        open_angles = match text {
            "<" => open_angles + 1,
            ">" => open_angles.saturating_sub(1),
            ";" | "{" | "}" | "#" => 0,
            _ => open_angles,
        };
        let starts_directive = starts_line && text == "#";
        is_in_directive |= starts_directive;
        tokens.push(RawToken { start, text, follows_space, starts_directive });
        start += length;
        follows_space = false;
        starts_line = false;
    }
}

/// The length of the space, comment or line continuation at the start of the text, or else 0.
fn space_length(text: &str) -> usize {
    match text.as_bytes() {
        [b'/', b'*', ..] => text[2..].find("*/").map_or(text.len(), |at| at + 4),
        [b'/', b'/', ..] => {
            let is_end = |&at: &usize| !text[..at].trim_end_matches('\r').ends_with('\\');
            text.match_indices('\n').map(|(at, _)| at).find(is_end).unwrap_or(text.len())
        }
        [b'\\', b'\n', ..] => 2,
        [b'\\', b'\r', b'\n', ..] => 3,
        [first, ..] => usize::from(first.is_ascii_whitespace()),
        [] => 0,
    }
}

fn token_length(text: &str) -> usize {
    if text.strip_prefix('.').unwrap_or(text).starts_with(|it: char| it.is_ascii_digit()) {
        return number_length(text);
    }
    let word = word_length(text);
    let (prefix, rest) = text.split_at(word);
    let string = match (prefix, rest.chars().next()) {
        ("R" | "LR" | "uR" | "UR" | "u8R", Some('"')) => raw_string_length(rest),
        ("" | "L" | "u" | "U" | "u8", Some('"' | '\'')) => {
            let length = quoted_length(rest, &rest[..1]);
            // An unmatched apostrophe, as in the prose of `#error` or `#if 0`, starts a token that
            // ends with the line.
            let is_end = |&at: &usize| !rest[..at].trim_end_matches('\r').ends_with('\\');
            rest[..length].match_indices('\n').map(|(at, _)| at).find(is_end).unwrap_or(length)
        }
        ("", Some(first)) => {
            let operator = OPERATORS.iter().find(|operator| text.starts_with(**operator));
            return operator.map_or(first.len_utf8(), |operator| operator.len());
        }
        _ => return word,
    };
    // `"a"s` is one token, but the name in `"%"PRId64` is a macro.
    let suffix = &rest[string..];
    let has_suffix = suffix.starts_with(|it: char| it.is_ascii_lowercase() || it == '_');
    word + string + if has_suffix { word_length(suffix) } else { 0 }
}

fn word_length(text: &str) -> usize {
    text.find(|it| !is_word(it)).unwrap_or(text.len())
}

fn number_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let continues = |at: usize| match bytes[at] {
        b'+' | b'-' => matches!(bytes[at - 1], b'e' | b'E' | b'p' | b'P'),
        b'\'' => bytes.get(at + 1).is_some_and(u8::is_ascii_alphanumeric),
        byte => byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_'),
    };
    (1..bytes.len()).find(|&at| !continues(at)).unwrap_or(bytes.len())
}

/// Returns the length of a raw string. The text must start at the opening quote of
/// `R"tag(...)tag"`.
fn raw_string_length(text: &str) -> usize {
    let closed = text[1..].split_once('(').and_then(|(tag, _)| {
        let end = format!("){tag}\"");
        Some(text.find(&end)? + end.len())
    });
    closed.unwrap_or(text.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn white_space_and_comments_are_no_tokens() {
        for (old, new) in [
            ("A T* f( int );", "A T *f(int); // a \\\n b"),
            ("A<B<C> > a;", "A<B<C>> a;"),
            ("#define A(b) b+ \\\r\n1\r\n", "# define A(b) b /* \n */ + 1"),
            ("#define S(a, b) #a\nS( x ,y)", "#define S(a,b) #a\nS(x, y)"),
            ("#error don't\nf(1'000, \"%\"PRId64)", "#error don't\nf( 1'000,\"%\" PRId64 )"),
        ] {
            assert!(has_same_tokens(old, new), "{old}");
        }
    }

    #[test]
    fn white_space_that_a_compiler_sees_makes_other_tokens() {
        for (old, new) in [
            ("a + ++b", "a++ + b"),
            ("a >> b", "a > > b"),
            ("\"a, b\"", "\"a,b\""),
            ("\"//a\"", "\"//b\""),
            ("R\"x(\")\" a)x\"", "R\"x(\")\"  a)x\""),
            ("L\"a\"", "L \"a\""),
            ("\"a\"s", "\"a\" s"),
            ("1e+1", "1e + 1"),
            ("#define A(b) b", "#define A (b) b"),
            ("#define A b\nc", "#define A b c"),
            ("a;\n#if B\n", "a; #if B\n"),
            ("// a\nb", "// a \\\nb"),
            ("#include <a//b>", "#include <a//c>"),
            (
                "#define X(a) S(a)\n#define S(a) #a\nX(b+c)",
                "#define X(a) S(a)\n#define S(a) #a\nX(b +c)",
            ),
            ("STRINGIFY(a,b)", "STRINGIFY(a, b)"),
        ] {
            assert!(!has_same_tokens(old, new), "{old}");
        }
    }
}

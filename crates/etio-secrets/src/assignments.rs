//! Finds names with values, in the forms that settings, source code and command lines use.

use std::sync::LazyLock;

use regex::Regex;

use crate::regex;

const MAX_VALUE_LENGTH: usize = 4096;

/// Matches a name and the separator before its value: `A=`, `"a": `, `a: str = `, `'a' => `, `("a",
/// `, `<a>`, or spaces.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?<name>-*[A-Za-z_][A-Za-z0-9_.-]*)(?:(?<sign>["'\]]*[ \t]*(?:: *&?[Ss]tr(?:ing)? *=|=>|:=|[=:>]))|["'],|[ \t])[ \t]*"#,
    )
});
static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
    regex(r#"^[bru]?(?:"""([^"]+)"""|'''([^']+)'''|"((?:[^"\\\n]|\\.)*)"|'((?:[^'\\\n]|\\.)*)')"#)
});

pub(crate) struct Assignment<'a> {
    pub(crate) name: &'a str,
    pub(crate) value: &'a str,
    /// In source code, a value without quotes is an expression.
    pub(crate) is_quoted: bool,
}

/// The end of an unquoted value depends on the file's format, so each possible end gives an
/// assignment.
pub(crate) fn assignments(text: &str) -> Vec<Assignment<'_>> {
    let mut found = Vec::new();
    for parts in NAME.captures_iter(text) {
        let Some(name) = parts.name("name").map(|name| name.as_str()) else { continue };
        let rest = &text[parts.get_match().end()..];
        let rest = &rest[..rest.floor_char_boundary(MAX_VALUE_LENGTH)];
        if let Some(quoted) = QUOTED.captures(rest) {
            let values = quoted.iter().skip(1).flatten();
            found.extend(values.map(|it| Assignment { name, value: it.as_str(), is_quoted: true }));
        } else if parts.name("sign").is_some() || name.starts_with("--") && !rest.starts_with('-') {
            let line = rest.lines().next().unwrap_or_default();
            let readings = [
                line.split(" #").next(),
                line.split(' ').next(),
                line.split([' ', ';', ',', '&', '<', '"', '\'']).next(),
            ];
            let values = readings.into_iter().flatten().map(str::trim);
            found.extend(values.map(|value| Assignment { name, value, is_quoted: false }));
        }
    }
    found
}

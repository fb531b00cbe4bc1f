//! Parses the errors and warnings in a compiler's output.

use std::sync::LazyLock;

use regex::Regex;

use crate::answer::Place;

/// Matches `file:1:2: error: text`, `file(1,2): error`, `[ERROR] file:[1,2] text`, and `error:
/// text` with `--> file:1:2` on the next line. Go prints no severity, and Java names the symbol on
/// a later line.
static DIAGNOSTIC: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"(?<s1>error|warning)(?:\[\w+\])?: (?<m1>.*)\n\s*--> (?<f1>[^\s:]+):(?<l1>\d+)",
        r"(?:\[(?<s2>ERROR|WARNING)\] )?(?<f2>[^\s:(]+\.\w+)(?::\[?|\()(?<l2>\d+)(?:[:,]\d+[\])]?:?|:) (?<m2>.*(?:\n(?:.*\n){0,2}?.*symbol *:.*)?)",
    ];
    Regex::new(&format!("(?m)^(?:{})", patterns.join("|"))).expect("the patterns are valid")
});

/// Warnings about code that a revert leaves unused, or about deprecated code that it restores, do
/// not mean that the revert is wrong.
static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)unused|(never|not) (used|read|constructed)|deprecat|unreachable|unnecessary")
        .expect("the pattern is valid")
});

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Diagnostic {
    pub(crate) is_warning: bool,
    /// The path is exactly as the compiler printed it.
    pub(crate) place: Option<Place>,
    pub(crate) message: String,
}

impl Diagnostic {
    pub(super) fn all_in(output: &str) -> Vec<Self> {
        let output = etio_process::without_colors(output);
        let read = |found: regex::Captures| {
            let either = |name: char| {
                let [first, second] = [1, 2].map(|form| found.name(&format!("{name}{form}")));
                first.or(second).map(|it| it.as_str())
            };
            let message = either('m')?;
            let severity = either('s').unwrap_or(message).to_lowercase();
            let place = Place { file: either('f')?.to_owned(), line: either('l')?.parse().ok()? };
            let is_warning = severity.starts_with("warning");
            let is_ignored =
                severity.starts_with("note") || is_warning && HARMLESS.is_match(message);
            (!is_ignored).then(|| Self {
                is_warning,
                place: Some(place),
                message: message.to_owned(),
            })
        };
        DIAGNOSTIC.captures_iter(&output).filter_map(read).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_compilers_are_read() {
        for (output, is_warning, file, word) in [
            ("../src/a.c:12:5: error: ‘size’ undeclared\n", false, "../src/a.c", "size"),
            ("a.c:12:5: warning: passing argument 2 of 'grow'\n", true, "a.c", "grow"),
            ("./cart.go:12:9: undefined: total\n", false, "./cart.go", "total"),
            ("src/a.ts(12,3): error TS2304: Cannot find name 'x'.\n", false, "src/a.ts", "'x'"),
            ("error[E0609]: no field `len`\n  --> src/lib.rs:12:14\n", false, "src/lib.rs", "len"),
            (
                "[ERROR] /p/A.java:[12,9] cannot find symbol\n  symbol: variable n\n",
                false,
                "/p/A.java",
                "variable n",
            ),
            (
                "A.java:12: error: cannot find symbol\n  n++;\n  ^\n  symbol: variable n\n",
                false,
                "A.java",
                "variable n",
            ),
        ] {
            let [found] = &*Diagnostic::all_in(output) else { panic!("{output}") };
            assert_eq!(found.is_warning, is_warning, "{output}");
            assert_eq!(found.place, Some(Place { file: file.to_owned(), line: 12 }));
            assert!(found.message.contains(word), "{output}");
        }
    }

    #[test]
    fn notes_and_unused_code_are_left_out() {
        let output =
            "a.c:3:1: note: declared here\nwarning: function `f` is never used\n --> a.rs:1:4\n";
        assert_eq!(Diagnostic::all_in(output), []);
    }
}

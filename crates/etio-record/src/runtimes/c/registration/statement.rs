//! The statements of a build file, in as much detail as registering tests needs.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// Matches a name, a path or a flag, including any variables in it.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(\$\{\w+\}|\$\(\w+\)|[\w./+%@-]|::)+").expect("the pattern is valid")
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum StatementKind {
    /// Builds a program or an object.
    Program,
    Test,
    /// Sets a property of the program or the test that it names.
    Property,
    /// Sets a property that changes how sources are compiled.
    Flags,
    /// Sets a variable, or is a rule that only depends on other rules.
    List,
    /// Includes the build file of the directory that it names.
    Dir,
    /// Looks for a package, and changes nothing by itself.
    Package,
    /// Enables support for tests.
    TestSupport,
    Loop,
    Condition,
    Alternative,
    End,
    Other,
}

#[derive(Clone, Debug)]
pub(super) struct Statement<'t> {
    pub(super) kind: StatementKind,
    /// The command or the operator. Together with the name, it identifies the statement in another
    /// version.
    pub(super) command: String,
    /// The name of what the statement defines or modifies.
    pub(super) name: &'t str,
    /// The variable that receives what the statement defines, if that differs from the name.
    pub(super) variable: Option<&'t str>,
    /// The byte range of the statement's whole lines.
    pub(super) span: Range<usize>,
    /// The words of the statement, without comments.
    pub(super) words: Vec<&'t str>,
    /// Where another item can be inserted.
    pub(super) slot: Option<InsertionPoint>,
    /// The lines that a rule runs.
    pub(super) recipe: Vec<&'t str>,
}

/// An offset in a list, and the text that must surround a new item there.
#[derive(Clone, Copy, Debug)]
pub(super) struct InsertionPoint {
    pub(super) at: usize,
    pub(super) before: &'static str,
    pub(super) after: &'static str,
}

impl<'t> Statement<'t> {
    pub(super) fn new(
        kind: StatementKind,
        command: &str,
        name: &'t str,
        span: Range<usize>,
    ) -> Self {
        Self {
            kind,
            command: command.to_owned(),
            name,
            variable: None,
            span,
            words: Vec::new(),
            slot: None,
            recipe: Vec::new(),
        }
    }

    pub(super) fn is_version_of(&self, other: &Statement) -> bool {
        self.command == other.command && self.name == other.name
    }

    pub(super) fn defined_names(&self) -> impl Iterator<Item = &'t str> + use<'t> {
        [self.name].into_iter().chain(self.variable)
    }

    /// Whether the statement has the name as a word, or as a variable within a word.
    pub(super) fn mentions(&self, name: &str) -> bool {
        self.words.iter().any(|word| refers_to(word, name))
    }
}

pub(super) fn refers_to(word: &str, name: &str) -> bool {
    word.trim_start_matches("./") == name
        || word.contains(&format!("${{{name}}}"))
        || word.contains(&format!("$({name})"))
}

pub(super) fn words(code: &str) -> impl Iterator<Item = &str> {
    WORD.find_iter(code).map(|word| word.as_str())
}

/// Lines that belong together, since a bracket or a string is open between them.
pub(super) struct LogicalLine<'t> {
    pub(super) span: Range<usize>,
    /// The text of the lines, without the comment at their end.
    pub(super) code: &'t str,
    pub(super) words: Vec<&'t str>,
}

/// Splits text in a language whose comments begin with `#`. Lines without code are left out.
pub(super) fn logical_lines(text: &str, quote: char) -> Vec<LogicalLine<'_>> {
    let mut found = Vec::new();
    let mut start = 0;
    let mut end = 0;
    let mut depth = 0_i32;
    let mut is_quoted = false;
    let mut line_words = Vec::new();
    for line in text.split_inclusive('\n') {
        let mut code = line;
        let mut is_escaped = false;
        for (at, character) in line.char_indices() {
            match character {
                _ if is_escaped => {}
                _ if character == quote => is_quoted = !is_quoted,
                _ if is_quoted => {}
                '(' | '[' | '{' => depth += 1,
                ')' | ']' | '}' => depth -= 1,
                '#' => {
                    code = &line[..at];
                    break;
                }
                _ => {}
            }
            is_escaped = character == '\\' && !is_escaped;
        }
        line_words.extend(words(code));
        let end_of_code = end + code.trim_end().len();
        end += line.len();
        if depth <= 0 && !is_quoted {
            let words = std::mem::take(&mut line_words);
            if !words.is_empty() {
                found.push(LogicalLine {
                    span: start..end,
                    code: &text[start..end_of_code],
                    words,
                });
            }
            start = end;
            depth = 0;
        }
    }
    found
}

/// The first string of the code, without its quotes.
pub(super) fn first_string(code: &str, quote: char) -> Option<&str> {
    code.split(quote).nth(1)
}

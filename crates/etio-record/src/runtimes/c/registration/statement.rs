//! The statements of a build file, as far as the registration of tests needs them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// A name, a path or a flag, with the variables in it.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(\$\{\w+\}|\$\(\w+\)|[\w./+%@-]|::)+").expect("the pattern is valid")
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// It builds a program or an object.
    Program,
    Test,
    /// It tells more of the program or the test that it names.
    Property,
    /// A property that changes how sources are compiled.
    Flags,
    /// A variable, or a rule that only gathers others.
    List,
    /// It reads the build file of the directory that it names.
    Dir,
    /// It looks for a package, and changes nothing by itself.
    Package,
    /// It switches on support for tests.
    Prelude,
    Loop,
    Condition,
    Alternative,
    End,
    Other,
}

#[derive(Clone, Debug)]
pub(super) struct Statement<'t> {
    pub(super) kind: Kind,
    /// The command or the operator. With the name, it tells the statement in another version.
    pub(super) command: String,
    /// What it defines, or tells more of.
    pub(super) name: &'t str,
    /// The variable that holds what it defines, if that is not its name.
    pub(super) variable: Option<&'t str>,
    /// Whole lines.
    pub(super) span: Range<usize>,
    /// Without comments.
    pub(super) words: Vec<&'t str>,
    /// Where another item can go.
    pub(super) slot: Option<Slot>,
    /// The lines that a rule runs.
    pub(super) recipe: Vec<&'t str>,
}

/// A place in a list, and what must stand around a new item there.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    pub(super) at: usize,
    pub(super) before: &'static str,
    pub(super) after: &'static str,
}

impl<'t> Statement<'t> {
    pub(super) fn new(kind: Kind, command: &str, name: &'t str, span: Range<usize>) -> Self {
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

    /// As a word, or as a variable in one.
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
    /// The text up to the end of its last code.
    pub(super) code: &'t str,
    pub(super) words: Vec<&'t str>,
}

/// For a language whose comments begin with `#`. Those without code are left out.
pub(super) fn logical_lines(text: &str, quote: char) -> Vec<LogicalLine<'_>> {
    let mut found = Vec::new();
    let mut start = 0;
    let mut end = 0;
    let mut depth = 0_i32;
    let mut is_quoted = false;
    let mut own_words = Vec::new();
    for line in text.split_inclusive('\n') {
        let mut code = line;
        let mut is_escaped = false;
        for (at, sign) in line.char_indices() {
            match sign {
                _ if is_escaped => {}
                _ if sign == quote => is_quoted = !is_quoted,
                _ if is_quoted => {}
                '(' | '[' | '{' => depth += 1,
                ')' | ']' | '}' => depth -= 1,
                '#' => {
                    code = &line[..at];
                    break;
                }
                _ => {}
            }
            is_escaped = sign == '\\' && !is_escaped;
        }
        own_words.extend(words(code));
        let end_of_code = end + code.trim_end().len();
        end += line.len();
        if depth <= 0 && !is_quoted {
            let words = std::mem::take(&mut own_words);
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

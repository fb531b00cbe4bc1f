//! Makes a pattern's code parse, by replacing `$X` and `...` with names that every grammar accepts.

use std::ops::Range;
use std::sync::LazyLock;

use etio_syntax::{Fragment, Language};
use regex::Regex;

use crate::text::{is_word, with_plain_quotes};

const ONE: &str = "etio_one_";
const RUN: &str = "etio_run_";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mark {
    Context,
    Removed,
    Added,
}

#[derive(Clone)]
pub(super) struct Line {
    /// The line's number in the pattern's file.
    pub number: usize,
    pub mark: Mark,
    pub text: String,
}

/// The wildcard that a placeholder name in the parsed code stands for.
pub(super) enum Wildcard<'a> {
    One(&'a str),
    Run(&'a str),
}

impl<'a> Wildcard<'a> {
    pub(super) fn spelt_as(label: &'a str) -> Option<Self> {
        let label = label.trim_start_matches('$');
        let one = label.strip_prefix(ONE).filter(|name| name.chars().all(is_word));
        one.map(Self::One).or_else(|| label.strip_prefix(RUN).map(Self::Run))
    }
}

/// For a label with wildcards inside, such as `Vec::$F` or `List<$T>`: returns a regular expression
/// that matches such labels, and the name of the variable for each of its groups.
pub(super) fn inner_wildcards(label: &str) -> Option<(Regex, Vec<&str>)> {
    static SPELT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r"\$?({ONE}|{RUN})(\w*)")).expect("it is well-formed")
    });
    let mut expression = "(?s)^".to_owned();
    let mut names = Vec::new();
    let mut from = 0;
    for wildcard in SPELT.captures_iter(label) {
        let whole = wildcard.get(0)?;
        let name = wildcard.get(2)?;
        expression += &regex::escape(&label[from..whole.start()]);
        expression += if &wildcard[1] == ONE { "(.+?)" } else { "(.*?)" };
        names.push(name.as_str());
        from = whole.end();
    }
    if names.is_empty() {
        return None;
    }
    Some((Regex::new(&format!("{expression}{}$", regex::escape(&label[from..]))).ok()?, names))
}

/// Turns placeholder names back into wildcards, to give a node's text as its author wrote it.
pub(super) fn as_written(spelt: &str) -> String {
    static SPELT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r"\$?{RUN}(\w*)(\(\);?| {RUN}\w*;?)?")).expect("it is well-formed")
    });
    let text = SPELT.replace_all(spelt, |run: &regex::Captures| match &run[1] {
        "" => "...".to_owned(),
        name => format!("$...{name}"),
    });
    text.replace(&format!("${ONE}"), "$").replace(ONE, "$")
}

/// Finds the wildcards in some code, ignoring string literals.
fn wildcards(code: &str) -> impl Iterator<Item = (Range<usize>, Wildcard<'_>)> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let strings = r#""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"#;
        let wildcards = r"\$(?:\.\.\.)?(?:[A-Z][A-Z0-9_]*|_)(?-u:\b)|\.\.\.";
        Regex::new(&format!("{strings}|{wildcards}")).expect("it is well-formed")
    });
    TOKEN.find_iter(code).filter_map(|token| {
        let wildcard = match token.as_str() {
            // In `String... names` and `...rest`, the dots are syntax of the language.
            "..." if code[..token.start()].ends_with(is_word) => return None,
            "..." if code[token.end()..].starts_with(|next| is_word(next) || next == '$') => {
                return None;
            }
            "..." => Wildcard::Run(""),
            text => match text.strip_prefix("$...") {
                Some(name) => Wildcard::Run(name),
                None => Wildcard::One(text.strip_prefix('$')?),
            },
        };
        Some((token.range(), wildcard))
    })
}

pub(super) fn variables(code: &str) -> impl Iterator<Item = &str> {
    let names = wildcards(code).map(|(_, Wildcard::One(name) | Wildcard::Run(name))| name);
    names.filter(|name| !matches!(*name, "" | "_"))
}

/// Parses the lines. The error is the index of the line that has the syntax error.
pub(super) fn parse(language: &'static Language, lines: &[&Line]) -> Result<Fragment, usize> {
    let indent = |line: &&Line| line.text.len() - line.text.trim_start_matches([' ', '\t']).len();
    let margin =
        lines.iter().filter(|it| !it.text.trim().is_empty()).map(indent).min().unwrap_or(0);
    let texts: Vec<_> = lines.iter().map(|line| line.text.get(margin..).unwrap_or("")).collect();
    let code = texts.join("\n");
    parse_code(language, &code).or_else(|line| match with_plain_quotes(&code) {
        plain if plain != code => parse_code(language, &plain),
        _ => Err(line),
    })
}

fn parse_code(language: &'static Language, code: &str) -> Result<Fragment, usize> {
    let slots: Vec<_> = wildcards(code)
        .map(|(span, wildcard)| (spellings(code, &span, &wildcard, language.sigil()), span))
        .collect();
    let spell = |choice: &dyn Fn(usize) -> usize| {
        let mut text = String::new();
        let mut from = 0;
        for (slot, (spellings, span)) in slots.iter().enumerate() {
            text.extend([
                &code[from..span.start],
                &spellings[choice(slot).min(spellings.len() - 1)],
            ]);
            from = span.end;
        }
        text + &code[from..]
    };
    // First try the usual spelling of all wildcards, then vary one at a time, and then all at once.
    let one_differs = slots.iter().enumerate().flat_map(|(odd, (spellings, _))| {
        (1..spellings.len()).map(move |other| spell(&|slot| if slot == odd { other } else { 0 }))
    });
    let all_differ = (1..3).filter(|_| slots.len() > 1).map(|other| spell(&|_| other));
    let mut furthest = 0;
    for text in [spell(&|_| 0)].into_iter().chain(one_differs).chain(all_differ) {
        match Fragment::parse(language, &text) {
            Ok(fragment) => return Ok(fragment),
            Err(line) => furthest = furthest.max(line - 1),
        }
    }
    Err(furthest)
}

/// The ways to spell a wildcard, likeliest first. Depending on its position, it must parse as a
/// statement, an expression, a parameter or a member.
fn spellings(code: &str, span: &Range<usize>, wildcard: &Wildcard, sigil: &str) -> Vec<String> {
    let before = code[..span.start].trim_end_matches(' ');
    let after = code[span.end..].trim_start_matches(' ');
    let stands_alone = (before.is_empty() || before.ends_with(['\n', '{', '}', ';']))
        && (after.is_empty()
            || after.starts_with(['\n', '}'])
            || after.starts_with(|next| is_word(next) || next == '$')
                && matches!(wildcard, Wildcard::Run(_)));
    // A wildcard before `||` or `&&` is not a statement. Rust would accept `a; || b`, but as a
    // statement followed by a closure.
    let stands_alone =
        stands_alone && !["||", "&&"].iter().any(|it| after.trim_start().starts_with(it));
    let is_loop_head = after.starts_with(')')
        && before.strip_suffix('(').is_some_and(|it| it.trim_end().ends_with("for"));
    let (prefix, name, forms): (_, _, &[&str]) = match (wildcard, stands_alone) {
        (Wildcard::One(name), true) => (ONE, name, &["%;", "%"]),
        (Wildcard::One(name), false) => (ONE, name, &["%"]),
        (Wildcard::Run(name), true) => (RUN, name, &["%();", "%", "% %;"]),
        (Wildcard::Run(name), false) if is_loop_head => (RUN, name, &["%;%;%"]),
        (Wildcard::Run(name), false) => (RUN, name, &["%", "% %", "%: %", "%();"]),
    };
    forms.iter().map(|form| form.replace('%', &format!("{sigil}{prefix}{name}"))).collect()
}

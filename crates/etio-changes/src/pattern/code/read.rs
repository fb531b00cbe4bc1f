//! Parses the text of a code-like pattern into its settings and hunks.

use etio_syntax::Language;
use wildmatch::WildMatch;

use super::clause::Clause;
use super::code_pattern::{CodePattern, Hunk};
use super::template::HunkParses;
use super::wildcards::{self, Line, Mark};
use crate::pattern::count::Count;
use crate::pattern::definition::Definition;
use crate::pattern::error::{ParseError, check_version, spans_files, unknown};

const KEYS: [&str; 7] = ["name", "about", "syntax", "where", "scope", "dissection", "version"];

type Numbered<'a> = (usize, &'a str);

pub(in crate::pattern) fn read(
    text: &str,
    default_name: &str,
) -> Result<Vec<Definition<CodePattern>>, ParseError> {
    let lines: Vec<Numbered> =
        (1..).zip(text.lines()).filter(|it| !is_comment_or_blank(it.1)).collect();
    if lines.is_empty() {
        return Err(ParseError::new(1, "there is no pattern here"));
    }
    // A setting that follows code starts the next pattern.
    let is_known = |line: &str| setting(line).is_some_and(|(key, _)| KEYS.contains(&&*key));
    let patterns = lines.chunk_by(|a, b| setting(a.1).is_some() || !is_known(b.1));
    patterns.map(|lines| pattern(lines, default_name)).collect()
}

fn is_comment_or_blank(line: &str) -> bool {
    line.trim().is_empty() || line.starts_with('#')
}

/// Splits a `key: value` line into its key and its value.
fn setting(line: &str) -> Option<(String, &str)> {
    let (key, value) = line.split_once(':')?;
    let is_key = !key.is_empty() && key.chars().all(|letter| letter.is_ascii_alphabetic());
    let is_setting = is_key && !value.trim().is_empty() && !value.starts_with(':');
    is_setting.then(|| (key.to_lowercase(), value.trim()))
}

fn pattern(lines: &[Numbered], default_name: &str) -> Result<Definition<CodePattern>, ParseError> {
    let settings: Vec<_> =
        lines.iter().map_while(|&(at, line)| Some((at, setting(line)?))).collect();
    let body = &lines[settings.len()..];
    let mut variables = Vec::new();
    for name in body.iter().flat_map(|(_, line)| wildcards::variables(line)) {
        if !variables.iter().any(|known| known == name) {
            variables.push(name.to_owned());
        }
    }

    let mut name = default_name;
    let mut about = "";
    let mut dissection = None;
    let mut syntax = None;
    let mut clauses = Vec::new();
    let mut spans_commit = false;
    for (line, (key, value)) in settings {
        match key.as_str() {
            "name" => name = value,
            "about" => about = value,
            "dissection" => dissection = Some(value.to_owned()),
            "syntax" => syntax = Some(language(value, line)?),
            "where" => clauses.push(Clause::read(value, &variables, line)?),
            "scope" => spans_commit = spans_files(value, line)?,
            "version" => check_version(value, line)?,
            _ => return Err(ParseError::new(line, unknown("setting", &key, KEYS))),
        }
    }

    let hunks = body.chunk_by(|_, next| !next.1.starts_with("@@"));
    let hunks: Vec<_> = hunks.map(|it| hunk(it, syntax, &variables)).collect::<Result<_, _>>()?;
    if hunks.first().is_none_or(|first| *first.count.end() == 0) {
        let line = body.first().unwrap_or(&lines[0]).0;
        return Err(ParseError::new(
            line,
            "a pattern must start with `-` or `+` lines that are to be found",
        ));
    }
    Ok(Definition {
        name: name.to_owned(),
        about: about.to_owned(),
        dissection,
        warnings: Vec::new(),
        spans_files: spans_commit,
        body: CodePattern { hunks, variables, clauses },
    })
}

fn language(name: &str, line: usize) -> Result<&'static Language, ParseError> {
    let names = Language::all().iter().map(Language::name);
    Language::named(name).ok_or_else(|| ParseError::new(line, unknown("language", name, names)))
}

fn hunk(
    lines: &[Numbered],
    syntax: Option<&'static Language>,
    variables: &[String],
) -> Result<Hunk, ParseError> {
    let (start, first) = lines[0];
    let mut files = None;
    let mut count = 1..=usize::MAX;
    let heading = first.strip_prefix("@@");
    let mut words =
        heading.unwrap_or_default().trim_end().trim_end_matches("@@").split_whitespace();
    while let Some(word) = words.next() {
        let mut value = || {
            words.next().ok_or_else(|| ParseError::new(start, format!("`{word}` needs a value")))
        };
        match word {
            "in" => files = Some(WildMatch::new(value()?)),
            "count" => count = range(value()?, start)?,
            "none" => count = 0..=0,
            _ => {
                return Err(ParseError::new(
                    start,
                    unknown("option", word, ["in", "count", "none"]),
                ));
            }
        }
    }

    let lines = &lines[usize::from(heading.is_some())..];
    let is_marked = |text: &str| text.starts_with(['-', '+']);
    if !lines.iter().any(|(_, text)| is_marked(text)) {
        return Err(ParseError::new(
            start,
            "no line starts with `-` or `+`, so this describes no change",
        ));
    }
    // Context lines may be indented to line up with the code after a `-` or `+`, or may have no
    // such margin.
    let has_margin = lines.iter().all(|(_, text)| text.starts_with(['-', '+', ' ', '\t']));
    let line = |&(number, text): &Numbered| {
        let (mark, rest) = match text.split_at_checked(1) {
            Some(("-", rest)) => (Mark::Removed, rest),
            Some(("+", rest)) => (Mark::Added, rest),
            _ => return Line { number, mark: Mark::Context, text: text.to_owned() },
        };
        let bare = || rest.strip_prefix(' ').unwrap_or(rest).to_owned();
        Line { number, mark, text: if has_margin { format!(" {rest}") } else { bare() } }
    };
    let parses = HunkParses::new(lines.iter().map(line).collect(), syntax, variables)?;
    Ok(Hunk { parses, files, count })
}

/// Parses a count such as `3`, `2..`, `..4` or `2..4`. Both ends are inclusive.
fn range(text: &str, line: usize) -> Result<Count, ParseError> {
    let (min, max) = text.split_once("..").unwrap_or((text, text));
    let end = |text: &str, open| if text.is_empty() { Some(open) } else { text.parse().ok() };
    let count = end(min, 0).zip(end(max, usize::MAX)).map(|(min, max)| min..=max);
    count.filter(|count| !count.is_empty()).ok_or_else(|| {
        ParseError::new(
            line,
            format!("a count is written `3`, `2..`, `..4` or `2..4`, not `{text}`"),
        )
    })
}

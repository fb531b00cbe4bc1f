//! Errors in the text of a pattern, and the checks that both written forms share.

use std::io;

use regex::Regex;

#[derive(Debug, thiserror::Error)]
pub enum PatternError {
    #[error("cannot read the pattern {origin}: {cause}")]
    Unreadable { origin: String, cause: io::Error },
    #[error("{origin}:{line}: {problem}")]
    Faulty { origin: String, line: usize, problem: String },
}

/// A problem at a line of a pattern's text. The caller adds the name of the file.
pub(super) struct ParseError {
    pub line: usize,
    pub problem: String,
}

impl ParseError {
    pub(super) fn new(line: usize, problem: impl Into<String>) -> Self {
        Self { line, problem: problem.into() }
    }

    pub(super) fn in_file(self, origin: &str) -> PatternError {
        PatternError::Faulty { origin: origin.to_owned(), line: self.line, problem: self.problem }
    }
}

/// Builds the message for an unknown word, and suggests the known word that was probably meant.
pub(super) fn unknown<'a>(
    what: &str,
    word: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> String {
    let known: Vec<_> = known.into_iter().collect();
    let starts_alike = |name: &&str| {
        let shared = word.len().min(name.len()).min(5);
        shared >= 3 && word.as_bytes()[..shared].eq_ignore_ascii_case(&name.as_bytes()[..shared])
    };
    let alike: Vec<_> = known.iter().copied().filter(starts_alike).collect();
    let nearest = etio_text::nearest(word, alike.iter().copied())
        .or(alike.first().copied())
        .or_else(|| etio_text::nearest(word, known.iter().copied()));
    match nearest {
        Some(name) => format!("unknown {what} `{word}`; did you mean `{name}`?"),
        None => format!("unknown {what} `{word}`; it can be {}", known.join(", ")),
    }
}

pub(super) fn regex(text: &str, line: usize) -> Result<Regex, ParseError> {
    Regex::new(text).map_err(|error| {
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        ParseError::new(line, format!("`{text}` is not a regular expression: {cause}"))
    })
}

/// Rejects any version but 1, which is so far the only version of either written form.
pub(super) fn check_version(version: &str, line: usize) -> Result<(), ParseError> {
    match version.trim() {
        "1" => Ok(()),
        other => {
            Err(ParseError::new(line, format!("patterns of version {other} need a newer etio")))
        }
    }
}

/// Parses a `scope` setting. Returns whether the pattern's parts may lie in different files.
pub(super) fn spans_files(scope: &str, line: usize) -> Result<bool, ParseError> {
    match scope.trim().to_lowercase().as_str() {
        "file" => Ok(false),
        "commit" => Ok(true),
        _ => Err(ParseError::new(line, unknown("scope", scope, ["file", "commit"]))),
    }
}

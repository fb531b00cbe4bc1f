//! A file of cases: the runs of a program that has no test runner.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::{Map, Value};

const KEYS: [&str; 7] =
    ["name", "command", "stdin", "stdin_file", "expect_stdout", "expect_file", "expect_status"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Case {
    pub name: String,
    /// The program and its arguments. Never empty.
    pub command: Vec<String>,
    pub stdin: Option<Content>,
    pub expected_stdout: Option<Content>,
    pub expected_status: Option<i32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    Text(String),
    /// Found from the working directory, or else from the directory of the cases.
    File(PathBuf),
}

#[derive(Debug, thiserror::Error)]
pub enum CasesError {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{}:{line}: {problem}", path.display())]
    Malformed { path: PathBuf, line: usize, problem: String },
    #[error(r#"{} has no case; each line is one, as in {{"name": "empty", "command": ["./sort"]}}"#, .0.display())]
    Empty(PathBuf),
}

impl Content {
    pub fn bytes(&self) -> io::Result<Vec<u8>> {
        match self {
            Self::Text(text) => Ok(text.clone().into_bytes()),
            Self::File(path) => fs::read(path),
        }
    }
}

/// Reads a JSON object for each case: one on each line, spread over lines, or all in an array.
pub fn read_cases(path: &Path) -> Result<Vec<Case>, CasesError> {
    let unreadable = |cause| CasesError::Unreadable { path: path.to_owned(), cause };
    let malformed = |line, problem| CasesError::Malformed { path: path.to_owned(), line, problem };
    let text = etio_text::read(path).map_err(unreadable)?;
    let mut cases = Vec::new();
    let mut names = HashSet::new();
    let mut values = serde_json::Deserializer::from_str(&text).into_iter::<Value>();
    let mut line = 1;
    let mut counted = 0;
    while let Some(value) = values.next() {
        let value = value.map_err(|error| {
            let is_pasted = text.lines().nth(error.line().max(1) - 1).unwrap_or("").contains('“');
            let hint = if is_pasted { "; use straight quotes" } else { "" };
            malformed(error.line(), format!("this is not JSON ({error}){hint}"))
        })?;
        line += text[counted..values.byte_offset()].matches('\n').count();
        counted = values.byte_offset();
        for value in if let Value::Array(all) = value { all } else { vec![value] } {
            let case =
                Case::read(value, cases.len() + 1, path).map_err(|it| malformed(line, it))?;
            if !names.insert(case.name.clone()) {
                return Err(malformed(line, format!("an earlier case is named `{}`", case.name)));
            }
            cases.push(case);
        }
    }
    if cases.is_empty() { Err(CasesError::Empty(path.to_owned())) } else { Ok(cases) }
}

impl Case {
    fn read(value: Value, number: usize, path: &Path) -> Result<Self, String> {
        let Value::Object(fields) = value else {
            return Err("a case is an object with a `command`".to_owned());
        };
        let fields: Map<_, _> = (fields.into_iter().filter(|(_, value)| !value.is_null()))
            .map(|(key, value)| (key.trim().to_lowercase().replace('-', "_"), value))
            .collect();
        // Other keys are the user's own notes, unless they look like a typing mistake.
        for key in fields.keys().filter(|key| !KEYS.contains(&key.as_str())) {
            if let Some(nearest) = etio_text::nearest(key, KEYS) {
                return Err(format!("a case has no `{key}`; did you mean `{nearest}`?"));
            }
        }
        let argv = fields.get("command").and_then(Value::as_array).filter(|it| !it.is_empty());
        let command = argv.and_then(|argv| argv.iter().map(as_text).collect());
        let status = fields.get("expect_status").map(|status| {
            status.as_u64().filter(|&it| it < 256).ok_or("`expect_status` is from 0 to 255")
        });
        Ok(Self {
            name: fields.get("name").and_then(as_text).unwrap_or_else(|| format!("case {number}")),
            command: command.ok_or(r#"`command` is a list of words, as in ["./sort", "-n"]"#)?,
            stdin: content(&fields, "stdin", "stdin_file", path)?,
            expected_stdout: content(&fields, "expect_stdout", "expect_file", path)?,
            expected_status: status.transpose()?.map(|status| status as i32),
        })
    }
}

fn as_text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned).or_else(|| value.as_number().map(ToString::to_string))
}

fn content(
    fields: &Map<String, Value>,
    text_key: &str,
    file_key: &str,
    cases: &Path,
) -> Result<Option<Content>, String> {
    let text = |key: &str| {
        fields.get(key).map(|it| it.as_str().ok_or_else(|| format!("`{key}` is text"))).transpose()
    };
    match (text(text_key)?, text(file_key)?) {
        (None, None) => Ok(None),
        (Some(text), None) => Ok(Some(Content::Text(text.to_owned()))),
        (None, Some(file)) => {
            let places = [PathBuf::from(file), cases.with_file_name(file)];
            let found = places.into_iter().find(|place| place.exists() && !place.is_dir());
            found.map(|it| Some(Content::File(it))).ok_or(format!("there is no file {file}"))
        }
        (Some(_), Some(_)) => Err(format!("give `{text_key}` or `{file_key}`, not both")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ScratchDir;

    fn read(text: &str) -> Result<Vec<Case>, String> {
        let dir = ScratchDir::new().unwrap();
        let path = dir.path().join("cases");
        fs::write(&path, text).unwrap();
        read_cases(&path).map_err(|error| error.to_string().replace(path.to_str().unwrap(), ""))
    }

    #[test]
    fn lines_and_an_array_give_the_same_cases() {
        let (a, b) =
            (r#"{"name": "a", "command": ["p", 1]}"#, r#"{"Command": ["p"], "stdin": "x"}"#);
        let cases = read(&format!("\u{feff}{a}\r\n\r\n{b}")).unwrap();
        assert_eq!(read(&format!("[\n{a},\n{b}\n]")).unwrap(), cases);
        assert_eq!((&*cases[0].command[1], &*cases[1].name), ("1", "case 2"));
    }

    #[test]
    fn null_is_the_same_as_a_missing_key() {
        let with_null = r#"{"command": ["p"], "expect_status": null, "stdin": null}"#;
        assert_eq!(read(with_null).unwrap(), read(r#"{"command": ["p"]}"#).unwrap());
    }

    #[test]
    fn a_fault_is_named_with_its_line() {
        for (second, expected) in [
            (r#"{"command": "p -n"}"#, ":2: `command` is a list"),
            (r#"{"command": ["p"], "expect_stdot": ""}"#, ":2: a case has no `expect_stdot`; did"),
            (r#"{"command": ["p"], "stdin_file": "gone"}"#, ":2: there is no file gone"),
            (r#"{"name": "a", "command": ["p"]}"#, ":2: an earlier case is named `a`"),
            ("{“name”: 1}", ":2: this is not JSON"),
        ] {
            let error = read(&format!("{}\n{second}\n", r#"{"name": "a", "command": ["p"]}"#));
            assert!(error.clone().unwrap_err().starts_with(expected), "{error:?}");
        }
    }
}

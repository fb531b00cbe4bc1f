//! The user's command template for running one test, as given with `--run-one`.

use std::ffi::OsString;
use std::path::Path;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

const PLACEHOLDERS: [&str; 5] = ["name", "name_regex", "class", "class_regex", "file"];
const SHELLS: [&str; 7] = ["ash", "bash", "dash", "fish", "ksh", "sh", "zsh"];
/// Programs that paste their arguments into a shell command line.
const SHELL_CALLERS: [&str; 4] = ["gmake", "just", "make", "ssh"];
const SHELL_OPERATORS: [&str; 8] = ["&&", "||", "|", ";", "<", ">", ">>", "2>&1"];
const USE_A_SHELL: &str = r#"write `sh -c 'runner "$1"' sh {name}`"#;

/// Also matches `${name}`, so that a shell variable can be told from a placeholder.
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$?\{([A-Za-z_-]+)\}").expect("the pattern is valid"));

/// The template is split into words before its placeholders are filled, so a test's name is never
/// parsed.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Template {
    words: Vec<String>,
}

/// The values of the placeholders. An empty value is unknown.
pub(crate) struct Values<'a> {
    pub(crate) name: &'a str,
    pub(crate) class: &'a str,
    pub(crate) file: &'a str,
}

/// The range and the name of each placeholder in a word.
fn placeholders(word: &str) -> impl Iterator<Item = (std::ops::Range<usize>, &str)> {
    let found = PLACEHOLDER.find_iter(word).filter(|it| !it.as_str().starts_with('$'));
    found.map(|it| (it.range(), it.as_str().trim_matches(['{', '}'])))
}

fn has_placeholder(word: &str) -> bool {
    placeholders(word).next().is_some()
}

impl FromStr for Template {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let words = shlex::split(text).ok_or("a quote in it is not closed")?;
        let names = Vec::from_iter(words.iter().flat_map(|word| placeholders(word)).map(|it| it.1));
        if let Some(unknown) = names.iter().find(|name| !PLACEHOLDERS.contains(name)) {
            return Err(match etio_text::nearest(unknown, PLACEHOLDERS) {
                Some(nearest) => {
                    format!("{{{unknown}}} is not a placeholder; did you mean {{{nearest}}}?")
                }
                None => format!(
                    "{{{unknown}}} is not one of the placeholders {{{}}}",
                    PLACEHOLDERS.join("}, {")
                ),
            });
        }
        if names.is_empty() {
            return Err("it needs {name}, {class} or {file} to tell which test to run".to_owned());
        }
        if let Some(operator) = words.iter().find(|word| SHELL_OPERATORS.contains(&word.as_str())) {
            return Err(format!("no shell runs it, so `{operator}` has no effect; {USE_A_SHELL}"));
        }
        if let Some(program) = program_that_parses_names(&words) {
            return Err(format!("{program} would run a test's name as shell code; {USE_A_SHELL}"));
        }
        Ok(Self { words })
    }
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

fn program_that_parses_names(words: &[String]) -> Option<&str> {
    let is_script_option =
        |word: &String| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
    words.iter().enumerate().find_map(|(at, word)| {
        let program = Path::new(word).file_name()?.to_str()?;
        let arguments = &words[at + 1..];
        let is_parsed = if SHELLS.contains(&program) {
            let mut after_option = arguments.iter().skip_while(|word| !is_script_option(word));
            after_option.find(|word| !word.starts_with('-')).is_some_and(|it| has_placeholder(it))
        } else {
            SHELL_CALLERS.contains(&program) && arguments.iter().any(|it| has_placeholder(it))
        };
        is_parsed.then_some(program)
    })
}

impl Template {
    /// Fails with the name of a placeholder that has no value, or whose value would look like an
    /// option.
    pub(crate) fn fill(&self, values: &Values) -> Result<Vec<OsString>, &str> {
        self.words.iter().map(|word| fill_word(word, values)).collect()
    }
}

fn fill_word<'w>(word: &'w str, values: &Values) -> Result<OsString, &'w str> {
    let mut filled = String::new();
    let mut end = 0;
    for (range, name) in placeholders(word) {
        let value = match name.trim_end_matches("_regex") {
            "name" => values.name,
            "class" => values.class,
            _ => values.file,
        };
        if value.is_empty() || value.contains('\0') || range.start == 0 && value.starts_with('-') {
            return Err(name);
        }
        filled += &word[end..range.start];
        filled += &if name.ends_with("_regex") { escaped(value) } else { value.to_owned() };
        end = range.end;
    }
    Ok((filled + &word[end..]).into())
}

/// Escapes text for POSIX extended and Perl regular expressions, also when they stand between
/// slashes.
fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        escaped.extend(r"\.+*?()|[]{}^$/".contains(character).then_some('\\'));
        escaped.push(character);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_within_its_word() {
        let text = r#"sh -c 'run "${name}" "$1"' sh {name} '/^{class_regex}$/' --in={file}"#;
        let template: Template = text.parse().unwrap();
        let values = Values { name: "it's $(a) {file}", class: r"Shop\Cart(1)", file: "-a b" };
        assert_eq!(
            template.fill(&values).unwrap()[2..],
            [
                r#"run "${name}" "$1""#,
                "sh",
                "it's $(a) {file}",
                r"/^Shop\\Cart\(1\)$/",
                "--in=-a b"
            ]
        );
        assert_eq!(template.fill(&Values { file: "", ..values }), Err("file"));
        assert_eq!(template.fill(&Values { name: "--help", ..values }), Err("name"));
    }

    #[test]
    fn a_template_that_cannot_work_is_refused() {
        for (text, expected) in [
            ("run '{name}", "not closed"),
            ("", "it needs {name}"),
            ("run {nmae}", "did you mean {name}?"),
            ("build && run {name}", "`&&` has no effect"),
            ("env A=1 /bin/bash -e -lc 'run \"{name}\"'", "bash would run"),
            ("make test ONLY={name}", "make would run"),
        ] {
            let error = text.parse::<Template>().unwrap_err();
            assert!(error.contains(expected), "{text}: {error}");
        }
    }
}

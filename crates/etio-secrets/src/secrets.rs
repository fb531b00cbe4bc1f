//! Collects secrets from variables, command lines and files, and masks them in text.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::path::Path;

use crate::assignments::{Assignment, assignments};
use crate::escapes::spellings;
use crate::fields::{Field, cells, scalars};
use crate::file_names::{
    has_extension, is_private_path, is_settings_path, is_source, is_source_or_config, is_table,
};
use crate::matcher::Matcher;
use crate::names::is_secret_name;
use crate::values::{is_distinctive, is_maskable, looks_random};
use crate::{MASK, urls};

/// A shorter line, such as `import os`, could come from any file.
const MIN_LINE_LENGTH: usize = 12;

#[derive(Clone, Default)]
pub struct Secrets {
    /// Passwords, tokens and keys, in each of their spellings.
    values: Matcher,
    /// Other content of private files. It is not masked in source code, which may contain the same
    /// text by chance.
    content: Matcher,
}

impl fmt::Debug for Secrets {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Secrets").finish_non_exhaustive()
    }
}

impl Secrets {
    /// Learns the whole value if the name looks secret, and in any case the credentials inside the
    /// value.
    pub fn add_variable(&mut self, name: &str, value: &str) {
        if is_secret_name(name) {
            self.add_secret(value);
        }
        self.add_command_line(value);
    }

    /// Learns a value whose name says that it is secret.
    pub fn add_secret(&mut self, value: &str) {
        self.add_value(value);
        self.add_if_random(value);
    }

    /// Learns the parts that look like a password or a key, as in `Bearer abc123` or a list of
    /// keys.
    pub fn add_if_random(&mut self, value: &str) {
        let parts = value.split([' ', ',', ':']);
        parts.filter(|part| looks_random(part)).for_each(|part| self.add_value(part));
    }

    /// Learns the secrets in `TOKEN=x`, `--password x` and URLs.
    pub fn add_command_line(&mut self, text: &str) {
        self.add_urls(text);
        if text.contains(['=', '"']) || text.contains("--") {
            let assignments = assignments(text).into_iter();
            // Without quotes, a value ends with the word.
            let assignments = assignments.filter(|it| it.is_quoted || !it.value.contains(' '));
            assignments
                .filter(|it| is_secret_name(it.name))
                .for_each(|it| self.add_value(it.value));
        }
    }

    /// Learns the secrets of a file that must not be shown. Also learns its lines, because a
    /// traceback or a compiler may quote them. The path is relative to the project's root.
    pub fn add_file(&mut self, path: &Path, text: &str) {
        let fields = fields(path, text);
        self.add_secrets_of_file(path, text, &fields);
        if is_private_path(path) && !needs_quotes(path) && !is_table(path) {
            // A bare word is a token in a file of its own, or one line of a key.
            let words = text.lines().map(str::trim).filter(|line| is_bare_word(line));
            words.for_each(|word| self.add_value(word));
        }
        let holds_settings = is_private_path(path) || is_settings_path(path) || !needs_quotes(path);
        for Field { value, .. } in fields.iter().filter(|_| holds_settings) {
            // In source code, a multi-line string is usually documentation and not a secret.
            if is_table(path) || value.contains('\n') && !is_source(path) {
                let lines = value.lines().map(str::trim).filter(|line| is_distinctive(line));
                lines.for_each(|line| self.content.add(line.to_owned()));
            } else if looks_random(value) {
                self.content.add(value.clone());
            }
        }
        for line in text.lines().map(str::trim) {
            // A line without a value may be a test's id or command, as in a script or a saved
            // report.
            let has_value = is_source_or_config(path) && line.contains(['=', '"', '\'']);
            if line.len() >= MIN_LINE_LENGTH && (has_value || is_private_path(path)) {
                self.content.add(line.to_owned());
            }
        }
        if looks_random(text.trim()) {
            self.content.add(text.trim().to_owned());
        }
    }

    /// Learns only the secrets of a tool's configuration file. Its other lines name public things,
    /// such as a registry or a region. The path is relative to the home directory.
    pub fn add_credentials(&mut self, path: &Path, text: &str) {
        self.add_secrets_of_file(path, text, &fields(path, text));
        if is_bare_word(text.trim()) {
            self.add_value(text);
        }
    }

    fn add_secrets_of_file(&mut self, path: &Path, text: &str, fields: &[Field]) {
        self.add_urls(text);
        for Field { name, value } in fields {
            if is_secret_name(name) || value.contains("PRIVATE KEY-----\n") {
                self.add_value(value);
            }
        }
        passwords_by_position(path, text).into_iter().for_each(|value| self.add_value(value));
    }

    fn add_urls(&mut self, text: &str) {
        for credential in urls::credentials(text) {
            self.add_value(&text[credential.secret]);
        }
    }

    fn add_value(&mut self, value: &str) {
        let value = value.trim();
        if !is_maskable(value) {
            return;
        }
        for spelling in spellings(value) {
            // Output is masked line by line, and a key may have many lines.
            let lines = spelling.lines().map(str::trim).filter(|line| looks_random(line));
            lines.for_each(|line| self.values.add(line.to_owned()));
            if is_maskable(&spelling) {
                self.values.add(spelling);
            }
        }
    }

    /// Masks a message, a test's id or a program's output.
    pub fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let mut ranges = self.values.values_and_parts(text);
        ranges.extend(self.content.whole_values(text));
        ranges.extend(urls::credentials(text).into_iter().map(|credential| credential.whole));
        masked(text, ranges)
    }

    /// Masks source code that may be shown. Only whole secrets are replaced, and line numbers stay
    /// the same.
    pub fn mask_source<'t>(&self, text: &'t str) -> Cow<'t, str> {
        masked(text, self.values.whole_values(text))
    }
}

/// Whether this kind of file quotes its strings, so that an unquoted value is an expression.
fn needs_quotes(path: &Path) -> bool {
    is_source(path) || has_extension(path, "json")
}

/// The named values of a file. YAML is also read line by line, since a template does not parse.
fn fields(path: &Path, text: &str) -> Vec<Field> {
    if is_table(path) {
        return cells(text);
    }
    let needs_quotes = needs_quotes(path);
    let literals = assignments(text).into_iter().filter(|it| it.is_quoted || !needs_quotes);
    let field = |it: Assignment| Field { name: it.name.to_owned(), value: it.value.to_owned() };
    literals.map(field).chain(scalars(path, text)).collect()
}

/// The secrets of a file whose format has no `name = value`.
fn passwords_by_position<'a>(path: &Path, text: &'a str) -> Vec<&'a str> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if name.ends_with("netrc") {
        let words = Vec::from_iter(text.split_whitespace());
        words.windows(2).filter(|pair| pair[0] == "password").map(|pair| pair[1]).collect()
    } else if name.ends_with("pgpass") {
        text.lines().filter_map(|line| line.splitn(5, ':').nth(4)).collect()
    } else {
        Vec::new()
    }
}

/// Whether a text is neither an assignment, a heading nor a comment. Base64 may end in `=`.
fn is_bare_word(text: &str) -> bool {
    let is_syntax = |letter: char| letter.is_whitespace() || "=:[<".contains(letter);
    !text.trim_end_matches('=').contains(is_syntax) && !text.starts_with('#')
}

fn masked(text: &str, mut ranges: Vec<Range<usize>>) -> Cow<'_, str> {
    if ranges.is_empty() {
        return Cow::Borrowed(text);
    }
    ranges.sort_by_key(|range| range.start);
    let mut result = String::new();
    let mut done = 0;
    for range in ranges {
        if range.start > done || result.is_empty() {
            result += &text[done..range.start];
            result += MASK;
        }
        let hidden = &text[range.start.max(done)..range.end.max(done)];
        result.extend(hidden.matches('\n'));
        done = done.max(range.end);
    }
    Cow::Owned(result + &text[done..])
}

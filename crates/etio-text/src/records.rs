//! Reads a table from CSV with any separator, from JSON or JSON lines, or from a plain list.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// A title, a date or a blank row may stand above the header.
const MAX_ROWS_ABOVE_HEADER: usize = 20;

#[derive(Debug, thiserror::Error)]
pub enum TableError {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{}: {problem}", path.display())]
    Malformed { path: PathBuf, problem: String },
}

/// One row of a table. Column names match regardless of letter case, spaces and punctuation.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// Where the row is in its file, for messages: `line 3` or `item 3`.
    pub place: String,
    cells: BTreeMap<String, Vec<String>>,
}

/// The column that every row must have, under any of these names. Messages ask for the first name.
#[derive(Clone, Copy)]
pub enum Key<'a> {
    /// The file must have a header with this column.
    Column(&'a [&'a str]),
    /// The file may also be a list without a header. The first word of each line is then the key.
    ColumnOrList(&'a [&'a str]),
    /// The file may also be a list in which each whole line is the key, since a path may have
    /// spaces.
    ColumnOrLines(&'a [&'a str]),
}

impl Record {
    /// The values of the first of these columns that has any. There are several if the cell is a
    /// JSON array, or if columns share a name.
    pub fn all(&self, names: &[&str]) -> &[String] {
        names
            .iter()
            .find_map(|name| self.cells.get(&normalized_name(name)))
            .map_or(&[], Vec::as_slice)
    }

    pub fn get(&self, names: &[&str]) -> Option<&str> {
        self.all(names).first().map(String::as_str)
    }

    /// Like [`Self::all`], but also splits each cell at spaces, commas, quotes and brackets.
    pub fn words(&self, names: &[&str]) -> Vec<&str> {
        let is_separator = |c: char| c.is_whitespace() || ",;|[]'\"".contains(c);
        let words = self.all(names).iter().flat_map(|cell| cell.split(is_separator));
        words.filter(|word| !word.is_empty()).collect()
    }

    fn add(&mut self, name: &str, cell: &str) {
        let cell = cell.trim();
        if cell.is_empty() {
            return;
        }
        // pandas writes the integer 12 as `12.0` if its column has empty cells.
        let integer = cell.strip_suffix(".0").filter(|it| it.parse::<u64>().is_ok());
        self.cells
            .entry(normalized_name(name))
            .or_default()
            .push(integer.unwrap_or(cell).to_owned());
    }

    /// Issue trackers export labels and types as objects, so an object counts as its `name`. Jira
    /// nests all columns in `fields`.
    fn add_json(&mut self, name: &str, value: &Value) {
        match value {
            Value::Null => {}
            Value::String(text) => self.add(name, text),
            Value::Array(items) => items.iter().for_each(|item| self.add_json(name, item)),
            Value::Object(fields) if name.is_empty() || name == "fields" => {
                fields.iter().for_each(|(name, value)| self.add_json(name, value));
            }
            Value::Object(fields) => {
                self.add(name, fields.get("name").and_then(Value::as_str).unwrap_or("{}"))
            }
            other => self.add(name, &other.to_string()),
        }
    }
}

/// Reads the rows of a file, and checks that each has the key. `-` is standard input.
pub fn read_records(path: &Path, key: Key) -> Result<Vec<Record>, TableError> {
    let text = crate::read(path)
        .map_err(|cause| TableError::Unreadable { path: path.to_owned(), cause })?;
    records(&text, key).map_err(|problem| TableError::Malformed { path: path.to_owned(), problem })
}

fn records(text: &str, key: Key) -> Result<Vec<Record>, String> {
    let (Key::Column(names) | Key::ColumnOrList(names) | Key::ColumnOrLines(names)) = key;
    let records = if text.trim_start().starts_with(['[', '{']) {
        from_json(text, names)?
    } else if let Some((_, records)) = SEPARATORS
        .iter()
        .filter_map(|&it| from_csv(text, it, names))
        .max_by_key(|(columns, _)| *columns)
    {
        records?
    } else {
        match key {
            Key::Column(_) => return Err(format!("the table has no column `{}`", names[0])),
            Key::ColumnOrList(_) => from_list(text, names[0], first_word)?,
            Key::ColumnOrLines(_) => from_list(text, names[0], without_comment)?,
        }
    };
    match records.iter().find(|record| record.get(names).is_none()) {
        Some(record) => Err(format!("{} has no `{}`", record.place, names[0])),
        None if records.is_empty() => Err("the table has no rows".to_owned()),
        None => Ok(records),
    }
}

/// Reads any sequence of arrays, objects and pages of an API's response.
fn from_json(text: &str, names: &[&str]) -> Result<Vec<Record>, String> {
    let values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let hint = if text.contains(['“', '”']) { "; use straight quotes" } else { "" };
    let mut pending =
        values.collect::<Result<Vec<_>, _>>().map_err(|error| format!("{error}{hint}"))?;
    pending.reverse();
    let mut records = Vec::new();
    while let Some(value) = pending.pop() {
        let mut record =
            Record { place: format!("item {}", records.len() + 1), ..Record::default() };
        let holds_rows = |value: &&Value| value.get(0).is_some_and(Value::is_object);
        let is_empty_page = |(name, value): (&String, &Value)| {
            ["issues", "bugs", "items"].contains(&&**name)
                && value.as_array().is_some_and(Vec::is_empty)
        };
        match value {
            Value::Array(items) => pending.extend(items.into_iter().rev()),
            Value::Object(ref fields) => {
                record.add_json("", &value);
                match fields.values().find(holds_rows).filter(|_| record.get(names).is_none()) {
                    Some(rows) => pending.push(rows.clone()),
                    None if fields.iter().any(is_empty_page) => {}
                    None => records.push(record),
                }
            }
            _ => {
                record.add_json(names[0], &value);
                records.push(record);
            }
        }
    }
    Ok(records)
}

/// Returns the number of columns and the rows, or `None` if this separator gives no header near the
/// top.
fn from_csv(
    text: &str,
    separator: u8,
    names: &[&str],
) -> Option<(usize, Result<Vec<Record>, String>)> {
    let mut reader = csv::ReaderBuilder::new();
    let reader =
        reader.delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let mut rows = reader.into_records().map_while(Result::ok);
    // A cell such as `./repo` is an item of a plain list, and not the header `repo`.
    let is_key = |cell: &str| {
        !cell.contains('/')
            && names.iter().any(|name| normalized_name(name) == normalized_name(cell))
    };
    let header = rows.by_ref().take(MAX_ROWS_ABOVE_HEADER).find(|row| row.iter().any(is_key))?;
    let is_filled = |cell: &str| !cell.trim().is_empty();
    let record = |row: csv::StringRecord| {
        let place = format!("line {}", row.position().map_or(0, csv::Position::line));
        if row.iter().skip(header.len()).any(is_filled) {
            return Err(format!(
                "{place} has more cells than the header; put quotes around any cell that contains \
                 the separator"
            ));
        }
        let mut record = Record { place, ..Record::default() };
        header.iter().zip(&row).for_each(|(name, cell)| record.add(name, cell));
        Ok(record)
    };
    let rows = rows.filter(|row| row.iter().any(is_filled) && *row != header);
    Some((header.len(), rows.map(record).collect()))
}

/// A line that starts with `#` is a comment, unless a digit follows: `#412` names a pull request.
fn from_list(text: &str, name: &str, item: fn(&str) -> &str) -> Result<Vec<Record>, String> {
    let is_comment =
        |line: &str| line.starts_with('#') && !line[1..].starts_with(|c: char| c.is_ascii_digit());
    let lines = (1..)
        .zip(text.lines().map(str::trim))
        .filter(|(_, line)| !line.is_empty() && !is_comment(line));
    let record = |(number, line): (usize, &str)| {
        let word = item(line);
        if word.contains([',', ';']) && !word.contains('/') {
            return Err(format!(
                "the table has no column `{name}`, and line {number} is not a single list item"
            ));
        }
        let mut record = Record { place: format!("line {number}"), ..Record::default() };
        record.add(name, word.trim_matches('"'));
        Ok(record)
    };
    lines.map(record).collect()
}

fn first_word(line: &str) -> &str {
    line.split_whitespace().next().unwrap_or_default()
}

fn without_comment(line: &str) -> &str {
    line.split_once(" # ").map_or(line, |(item, _)| item)
}

fn normalized_name(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIX: Key = Key::ColumnOrList(&["fix", "fix_commit_hash"]);

    #[test]
    fn every_form_gives_the_same_rows() {
        for text in [
            "a1\n# a remark\n\nb2 and its subject\n",
            "note,fix\nx,a1\n,\n\"y, z\",b2",
            "Fixes of March\r\n\r\nNote;FIX\r\nx;a1\r\ny, z; b2 \r\n",
            "Fix Commit Hash\tnote\ra1\tx\rb2\ty\r",
            r#"["a1", "b2"]"#,
            "{\"fix\": \"a1\"}\n\n{\"Fix\": \"b2\"}\n",
            r#"{"total": 2, "items": [{"fix": "a1"}]} [{"fields": {"fix": {"name": "b2"}}}] {"items": []}"#,
        ] {
            let rows = records(&crate::decode_with_unix_newlines(text.as_bytes()), FIX).unwrap();
            let fixes: Vec<_> =
                rows.iter().flat_map(|row| row.words(&["fix", "fix_commit_hash"])).collect();
            assert_eq!(fixes, ["a1", "b2"], "{text}");
        }
    }

    #[test]
    fn an_error_names_its_line() {
        for (text, expected) in [
            ("fix,note\na1,x\n,y\n", "line 3 has no `fix`"),
            ("fix,note\na1,x,y\n", "line 2 has more cells"),
            ("hash,note\na1,x\n", "no column `fix`"),
            ("[{\"fix\": \"a1\"},\n{\"fix\"", "line 2"),
            ("\n", "no rows"),
        ] {
            let problem = records(text, FIX).unwrap_err();
            assert!(problem.contains(expected), "{problem}");
        }
    }
}

//! Reads named values from tables and YAML, where a name may be on another line than its value.

use std::path::Path;

use yaml_rust2::parser::{Event, Parser};

use crate::file_names::has_extension;
use crate::names::is_secret_name;

/// The header is among this many rows. A title, Excel's `sep=;` or PowerShell's `#TYPE` may be above
/// it.
const TOP_ROWS: usize = 10;

pub(crate) struct Field {
    /// The column's heading, or the nearest key. It may be empty.
    pub(crate) name: String,
    pub(crate) value: String,
}

/// The cells of a CSV or TSV file. The first row is included, because the file may have no header.
pub(crate) fn cells(text: &str) -> Vec<Field> {
    let first_line = text.lines().next().unwrap_or_default();
    // A decimal comma or a comma in a title is rarer within its line than the real delimiter.
    let count = |&delimiter: &u8| {
        let in_line = |line: &str| line.matches(char::from(delimiter)).count();
        let counts = Vec::from_iter(text.lines().take(TOP_ROWS).map(in_line).filter(|&it| it > 0));
        (counts.len(), counts.iter().copied().min(), in_line(first_line))
    };
    let delimiter = b"|;\t,".iter().copied().max_by_key(count).unwrap_or(b',');
    let mut format = csv::ReaderBuilder::new();
    format.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
    let rows = Vec::from_iter(format.from_reader(text.as_bytes()).into_records().flatten());
    // The header is the first row that is about as full as any. pandas leaves one heading empty.
    let filled = |row: &csv::StringRecord| row.iter().filter(|cell| !cell.is_empty()).count();
    let fullest = rows.iter().take(TOP_ROWS).map(filled).max().unwrap_or(0);
    let is_header = |row| filled(row) + 1 >= fullest && filled(row) >= fullest.min(2);
    let header = rows.iter().position(is_header).unwrap_or(0);
    let mut found = Vec::new();
    for (number, row) in rows.iter().enumerate() {
        for (column, value) in row.iter().enumerate() {
            let headings = rows[..number.min(header + 1)].iter().filter_map(|it| it.get(column));
            let name = headings.max_by_key(|it| is_secret_name(it)).unwrap_or_default();
            found.push(Field { name: name.to_owned(), value: value.to_owned() });
        }
    }
    found
}

/// A YAML mapping or list that the parser is currently inside.
enum Collection {
    /// Holds the key whose value comes next.
    Mapping(Option<String>),
    /// Holds the key of the list, which serves as the name of each item.
    List(String),
}

/// The parsed scalars of a YAML file, up to its first syntax error. Other files have none.
pub(crate) fn scalars(path: &Path, text: &str) -> Vec<Field> {
    let mut found = Vec::new();
    if !has_extension(path, "yaml yml") {
        return found;
    }
    let mut parser = Parser::new_from_str(text);
    let mut open = Vec::new();
    while let Ok((event, _)) = parser.next_token() {
        match (event, open.last_mut()) {
            (Event::StreamEnd, _) => break,
            (Event::MappingEnd | Event::SequenceEnd, _) => drop(open.pop()),
            (Event::Scalar(text, ..), Some(Collection::Mapping(key @ None))) => *key = Some(text),
            (event, parent) => {
                let name = match parent {
                    Some(Collection::Mapping(key)) => key.take().unwrap_or_default(),
                    Some(Collection::List(name)) => name.clone(),
                    None => String::new(),
                };
                match event {
                    Event::Scalar(value, ..) => found.push(Field { name, value }),
                    Event::MappingStart(..) => open.push(Collection::Mapping(None)),
                    Event::SequenceStart(..) => open.push(Collection::List(name)),
                    _ => {}
                }
            }
        }
    }
    found
}

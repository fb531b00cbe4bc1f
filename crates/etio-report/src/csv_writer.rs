//! CSV that a spreadsheet opens as text and numbers, never as formulas.

use std::io::{self, Write};

pub(crate) struct CsvWriter<'a>(csv::Writer<&'a mut dyn Write>);

impl<'a> CsvWriter<'a> {
    pub(crate) fn new(header: &[&str], out: &'a mut dyn Write) -> io::Result<Self> {
        let mut table = Self::without_header(out);
        table.row(header)?;
        Ok(table)
    }

    /// Appends rows to a table whose header is already written.
    pub(crate) fn without_header(out: &'a mut dyn Write) -> Self {
        Self(csv::Writer::from_writer(out))
    }

    pub(crate) fn row(&mut self, cells: &[&str]) -> io::Result<()> {
        self.0.write_record(cells.iter().map(|cell| escaped_cell(cell))).map_err(|error| {
            match error.into_kind() {
                // The error keeps its kind, so that the caller can recognise a closed pipe.
                csv::ErrorKind::Io(error) => error,
                other => io::Error::other(format!("{other:?}")),
            }
        })
    }

    pub(crate) fn finish(mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Puts a quote before what a spreadsheet would take for a formula, and escapes control characters.
fn escaped_cell(cell: &str) -> String {
    let is_formula =
        cell.starts_with(['=', '+', '-', '@', '\t', '\r']) && cell.parse::<f64>().is_err();
    let mut safe = String::from(if is_formula { "'" } else { "" });
    for character in cell.chars() {
        // CSV is often printed to a terminal, which control characters could manipulate.
        if character.is_control() && !"\t\n\r".contains(character) {
            safe.extend(character.escape_default())
        } else {
            safe.push(character)
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_formula_becomes_text_and_a_number_stays() {
        assert_eq!(
            ["=1+1", "@x", "-0.5", "a=b"].map(escaped_cell),
            ["'=1+1", "'@x", "-0.5", "a=b"]
        );
    }

    #[test]
    fn a_terminal_escape_is_escaped_and_a_line_break_stays() {
        assert_eq!(escaped_cell("\u{1b}[2J\n"), "\\u{1b}[2J\n");
    }
}

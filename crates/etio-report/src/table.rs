//! CSV that a spreadsheet opens as text and numbers, never as formulas.

use std::io::{self, Write};

pub(crate) struct Table<'a>(csv::Writer<&'a mut dyn Write>);

impl<'a> Table<'a> {
    pub(crate) fn new(header: &[&str], out: &'a mut dyn Write) -> io::Result<Self> {
        let mut table = Self::continuing(out);
        table.row(header)?;
        Ok(table)
    }

    /// For more rows under a header that is written already.
    pub(crate) fn continuing(out: &'a mut dyn Write) -> Self {
        Self(csv::Writer::from_writer(out))
    }

    pub(crate) fn row(&mut self, cells: &[&str]) -> io::Result<()> {
        self.0.write_record(cells.iter().map(|cell| inert(cell))).map_err(|error| {
            match error.into_kind() {
                // Kept as it is, so that a closed pipe is known for one.
                csv::ErrorKind::Io(error) => error,
                other => io::Error::other(format!("{other:?}")),
            }
        })
    }

    pub(crate) fn finish(mut self) -> io::Result<()> {
        self.0.flush()
    }
}

fn inert(cell: &str) -> String {
    let is_formula =
        cell.starts_with(['=', '+', '-', '@', '\t', '\r']) && cell.parse::<f64>().is_err();
    let mut safe = String::from(if is_formula { "'" } else { "" });
    for sign in cell.chars() {
        // A table often goes to a terminal.
        if sign.is_control() && !"\t\n\r".contains(sign) {
            safe.extend(sign.escape_default())
        } else {
            safe.push(sign)
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_formula_becomes_text_and_a_number_stays() {
        assert_eq!(["=1+1", "@x", "-0.5", "a=b"].map(inert), ["'=1+1", "'@x", "-0.5", "a=b"]);
    }

    #[test]
    fn a_terminal_escape_is_spelt_out_and_a_line_break_stays() {
        assert_eq!(inert("\u{1b}[2J\n"), "\\u{1b}[2J\n");
    }
}

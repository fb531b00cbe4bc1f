//! The tables of figures that `etio eval` makes, as text and CSV.

use std::io::{self, Write};

use etio_eval::{Study, StudyTable};
use serde_json::Value;

use crate::csv_writer::CsvWriter;
use crate::terminal::{FAINT, STRONG, escaped};

/// The text only names a longer table, and refers to JSON for it.
const MAX_SHOWN_ROWS: usize = 100;

pub fn text(study: &Study, out: &mut dyn Write) -> io::Result<()> {
    for (number, table) in study.tables.iter().enumerate() {
        writeln!(out, "{}{STRONG}{}{STRONG:#}", if number == 0 { "" } else { "\n" }, table.title)?;
        if table.rows.len() > MAX_SHOWN_ROWS {
            writeln!(out, "{FAINT}--format json has its {} rows.{FAINT:#}", table.rows.len())?;
            continue;
        }
        let rows: Vec<Vec<_>> =
            table.rows.iter().map(|row| row.iter().map(cell_text).collect()).collect();
        let line = |cells: &[String]| {
            let pad = |(column, cell): (usize, &String)| {
                let width = rows
                    .iter()
                    .chain([&table.columns])
                    .map(|row| row[column].chars().count())
                    .max()
                    .unwrap_or(0);
                let is_label = table.rows.first().is_some_and(|row| row[column].is_string());
                if is_label { format!("{cell:width$}") } else { format!("{cell:>width$}") }
            };
            Vec::from_iter(cells.iter().enumerate().map(pad)).join("  ")
        };
        writeln!(out, "{FAINT}{}{FAINT:#}", line(&table.columns))?;
        rows.iter().try_for_each(|row| writeln!(out, "{}", line(row)))?;
    }
    Ok(())
}

pub fn csv(table: &StudyTable, out: &mut dyn Write) -> io::Result<()> {
    let mut writer =
        CsvWriter::new(&Vec::from_iter(table.columns.iter().map(String::as_str)), out)?;
    let written = |cell: &Value| match cell {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    for row in &table.rows {
        let cells: Vec<_> = row.iter().map(written).collect();
        writer.row(&Vec::from_iter(cells.iter().map(String::as_str)))?;
    }
    writer.finish()
}

fn cell_text(cell: &Value) -> String {
    match (cell, cell.as_f64().filter(|_| cell.is_f64())) {
        (_, Some(figure)) => format!("{figure:.3}"),
        (Value::Null, _) => "-".to_owned(),
        (Value::String(text), _) => escaped(text),
        (other, _) => other.to_string(),
    }
}

//! Renders a page as text for a terminal. `etio report` uses this for the kinds of saved result
//! that their own module cannot write as text.

use std::io::{self, Write};

use crate::page::{Block, Line, Page, Span, Table};
use crate::terminal::{BAD, FAINT, GOOD, PLACE, STRONG, clipped, escaped, escaped_lines};

const MAX_ROWS: usize = 20;
const MAX_CELL_LENGTH: usize = 60;

pub(crate) fn render(page: &Page, out: &mut dyn Write) -> io::Result<()> {
    page.blocks.iter().try_for_each(|it| block(it, out))
}

fn block(block: &Block, out: &mut dyn Write) -> io::Result<()> {
    match block {
        Block::Verdict(_, answer, lines) => {
            writeln!(out, "{STRONG}{}{STRONG:#}", line(answer))?;
            lines.iter().try_for_each(|it| writeln!(out, "{}", line(it)))
        }
        Block::Section(title) => writeln!(out, "\n{STRONG}{}{STRONG:#}", escaped(title)),
        Block::Heading(title) => writeln!(out, "{PLACE}{}{PLACE:#}", line(title)),
        Block::Text(text) => writeln!(out, "{}", line(text)),
        Block::List(lines) | Block::Steps(lines) => {
            lines.iter().take(MAX_ROWS).try_for_each(|it| writeln!(out, "  {}", line(it)))?;
            count_hidden_rows(lines.len(), out)
        }
        Block::Verbatim(caption, text) | Block::Patch(caption, text) => {
            writeln!(out, "{}:\n{}", escaped(caption), escaped_lines(text))
        }
        Block::Table(rows) => table(rows, out),
        Block::Listing(listing) => listing.lines.iter().try_for_each(|(number, text, _)| {
            let mark = if *number == listing.marked { '>' } else { ' ' };
            writeln!(out, "{FAINT}{number:>5}{FAINT:#} {mark} {}", escaped(text))
        }),
        Block::Diff(diff) => diff.lines.iter().try_for_each(|it| {
            let style = match it.sign() {
                '+' => GOOD,
                '-' => BAD,
                _ => anstyle::Style::new(),
            };
            let text = escaped(it.text().trim_end_matches('\r'));
            writeln!(out, "  {style}{} {text}{style:#}", it.sign())
        }),
        _ => block.as_table().map_or(Ok(()), |rows| table(&rows, out)),
    }
}

fn line(spans: &[Span]) -> String {
    spans.iter().map(|span| escaped(span.text())).collect()
}

fn table(Table { columns, rows }: &Table, out: &mut dyn Write) -> io::Result<()> {
    let last = columns.len().saturating_sub(1);
    let cells = |row: &Line| {
        let cell = |(column, span): (usize, &Span)| match column == last {
            true => escaped(span.text()),
            false => clipped(span.text(), MAX_CELL_LENGTH),
        };
        Vec::from_iter(row.iter().enumerate().map(cell))
    };
    let head = Vec::from_iter(columns.iter().map(|title| escaped(title)));
    let body = Vec::from_iter(rows.iter().take(MAX_ROWS).map(cells));
    let width = |column: usize| {
        let cells = body.iter().chain([&head]).filter_map(|row| row.get(column));
        cells.map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    let widths = Vec::from_iter((0..columns.len()).map(width));
    let padded = |row: &[String]| {
        let cells = row.iter().zip(&widths).map(|(cell, &width)| format!("  {cell:width$}"));
        String::from_iter(cells).trim_end().to_owned()
    };
    writeln!(out, "{FAINT}{}{FAINT:#}", padded(&head))?;
    body.iter().try_for_each(|row| writeln!(out, "{}", padded(row)))?;
    count_hidden_rows(rows.len(), out)
}

fn count_hidden_rows(all: usize, out: &mut dyn Write) -> io::Result<()> {
    match all.saturating_sub(MAX_ROWS) {
        0 => Ok(()),
        more => writeln!(out, "  {FAINT}and {more} more; --format html shows them{FAINT:#}"),
    }
}

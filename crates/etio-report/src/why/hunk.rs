//! A hunk of the culprit, as a small diff.

use std::io::{self, Write};

use anstyle::Style;
use etio_why::Hunk;

use crate::suspects::SOURCE_WIDTH;
use crate::terminal::{BAD, FAINT, GOOD, PLACE, clipped, escaped};

const SHOWN_LINES: usize = 12;

pub(super) fn write(hunk: &Hunk, out: &mut dyn Write) -> io::Result<()> {
    write!(out, "\n  {PLACE}{}:{}{PLACE:#}", escaped(&hunk.file), hunk.line)?;
    if let Some(function) = &hunk.function {
        write!(out, ", in {}", escaped(function))?;
    }
    if let Some(change) = &hunk.file_change {
        write!(out, ", file {}", escaped(change))?;
    }
    if let Some(today) =
        hunk.today.as_ref().filter(|t| (&t.file, t.line) != (&hunk.file, hunk.line))
    {
        write!(out, " (now {PLACE}{}:{}{PLACE:#})", escaped(&today.file), today.line)?;
    }
    writeln!(out)?;
    write_lines(&hunk.before, ' ', FAINT, out)?;
    write_lines(&hunk.removed, '-', BAD, out)?;
    write_lines(&hunk.added, '+', GOOD, out)?;
    let after =
        hunk.after.iter().rposition(|line| !line.trim().is_empty()).map_or(0, |last| last + 1);
    write_lines(&hunk.after[..after], ' ', FAINT, out)
}

fn write_lines(lines: &[String], mark: char, style: Style, out: &mut dyn Write) -> io::Result<()> {
    let shown = if lines.len() > SHOWN_LINES + 1 { SHOWN_LINES } else { lines.len() };
    for line in &lines[..shown] {
        let line = format!("    {mark} {}", clipped(line, SOURCE_WIDTH));
        writeln!(out, "{style}{}{style:#}", line.trim_end())?;
    }
    if shown < lines.len() {
        writeln!(
            out,
            "{style}    {mark}{style:#} {FAINT}... {} more lines{FAINT:#}",
            lines.len() - shown
        )?;
    }
    Ok(())
}

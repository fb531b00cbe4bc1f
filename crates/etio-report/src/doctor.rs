//! The result of `etio doctor`: what works on this machine, and how to fix the rest.

use std::io::{self, Write};

use etio_core::Check;

use crate::terminal::{BAD, GOOD, escaped};

pub fn text(checks: &[Check], out: &mut dyn Write) -> io::Result<()> {
    let width = checks.iter().map(|check| check.subject.len()).max().unwrap_or(0);
    for Check { subject, works, detail, hint } in checks {
        let (style, word) = if *works { (GOOD, "works  ") } else { (BAD, "missing") };
        let mut lines = detail.lines().map(escaped);
        writeln!(
            out,
            "{style}{word}{style:#}  {subject:width$}  {}",
            lines.next().unwrap_or_default()
        )?;
        for line in lines.chain(hint.iter().map(|hint| format!("To fix this: {hint}."))) {
            writeln!(out, "         {:width$}  {line}", "")?;
        }
    }
    Ok(())
}

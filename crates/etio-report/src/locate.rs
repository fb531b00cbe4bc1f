//! The result of `etio locate` as text, CSV and DOT.

use std::io::{self, Write};

use etio_core::counted;
use etio_locate::{CallEdge, SuspectCall};
use etio_why::{Located, Totals};

use crate::csv_writer::CsvWriter;
use crate::dot::quoted;
use crate::suspects;
use crate::terminal::STRONG;

const SUSPECTS_WITH_SOURCE: usize = 3;

pub fn text(located: &Located, top: usize, out: &mut dyn Write) -> io::Result<()> {
    if located.tests.is_empty() {
        return nothing_fails(located.totals, out);
    }
    let failing = counted(located.tests.len(), "failing test");
    writeln!(out, "{STRONG}{failing}, compared with {} passing{STRONG:#}", located.totals.passed)?;
    if !located.suspects.is_empty() {
        writeln!(out, "Read the suspects from the top, or run `etio why` to look for the commit.")?;
    }
    writeln!(out)?;
    suspects::write(&located.suspects, top, SUSPECTS_WITH_SOURCE, out)
}

pub fn csv(located: &Located, out: &mut dyn Write) -> io::Result<()> {
    let mut table =
        CsvWriter::new(&["rank", "function", "file", "line", "score", "evidence"], out)?;
    for suspect in &located.suspects {
        let rank = suspect.rank.to_string();
        let line = suspect.line.to_string();
        let score = suspect.score.to_string();
        let reasons = suspects::reasons(suspect);
        table.row(&[&rank, &suspect.function, &suspect.file, &line, &score, &reasons])?;
    }
    table.finish()
}

/// Draws a cluster for each suspect call, in which that call is red. The label of an edge has the
/// number of calls in failing runs, a bar, and the number in passing runs.
pub fn dot(located: &Located, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "digraph calls {{\n  node [shape=box]")?;
    if located.calls.is_empty() {
        writeln!(out, "  label=\"No call count distinguishes the failing runs\"")?;
    }
    for (number, SuspectCall { text, subgraph, .. }) in located.calls.iter().enumerate() {
        writeln!(out, "  subgraph cluster_{number} {{\n    label={}", quoted(text))?;
        for (vertex, function) in subgraph.functions.iter().enumerate() {
            writeln!(out, "    v{number}_{vertex} [label={}]", quoted(function))?;
        }
        for (index, CallEdge { from, to, failing, passing }) in subgraph.edges.iter().enumerate() {
            let label = quoted(&format!("{} | {}", failing.times(), passing.times()));
            let style = if index == 0 { " color=red penwidth=2" } else { "" };
            writeln!(out, "    v{number}_{from} -> v{number}_{to} [label={label}{style}]")?;
        }
        writeln!(out, "  }}")?;
    }
    writeln!(out, "}}")
}

/// The totals in words, as in "12 passed, 1 failed".
pub fn tally(totals: Totals) -> String {
    let Totals { passed, failed, skipped } = totals;
    let others = [(failed, "failed"), (skipped, "skipped")].into_iter().filter(|&(n, _)| n > 0);
    others.fold(format!("{passed} passed"), |text, (count, word)| format!("{text}, {count} {word}"))
}

pub(crate) fn nothing_fails(totals: Totals, out: &mut dyn Write) -> io::Result<()> {
    let among = if totals.failed > 0 { " among those selected" } else { "" };
    writeln!(out, "No failing test{among} ({}), so there is nothing to explain.", tally(totals))
}

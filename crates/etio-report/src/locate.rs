//! The result of `etio locate`.

use std::io::{self, Write};

use etio_core::counted;
use etio_locate::{CallEdge, SuspectCall};
use etio_why::{Located, Totals};

use crate::dot::quoted;
use crate::suspects;
use crate::table::Table;
use crate::terminal::STRONG;

const WITH_SOURCE: usize = 3;

pub fn text(located: &Located, top: usize, out: &mut dyn Write) -> io::Result<()> {
    if located.tests.is_empty() {
        return nothing_fails(located.totals, out);
    }
    let failing = counted(located.tests.len(), "failing test");
    writeln!(out, "{STRONG}{failing}, against {} passing{STRONG:#}\n", located.totals.passed)?;
    suspects::write(&located.suspects, top, WITH_SOURCE, out)
}

pub fn csv(located: &Located, out: &mut dyn Write) -> io::Result<()> {
    let mut table = Table::new(&["rank", "function", "file", "line", "score", "evidence"], out)?;
    for suspect in &located.suspects {
        let (rank, line) = (suspect.rank.to_string(), suspect.line.to_string());
        let (score, reasons) = (suspect.score.to_string(), suspects::reasons(suspect));
        table.row(&[&rank, &suspect.function, &suspect.file, &line, &score, &reasons])?;
    }
    table.finish()
}

/// A cluster for each suspect call, which is red in its subgraph. Edges tell failing | passing counts.
pub fn dot(located: &Located, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "digraph calls {{\n  node [shape=box]")?;
    if located.calls.is_empty() {
        writeln!(out, "  label=\"No count of calls sets the failing runs apart\"")?;
    }
    for (number, SuspectCall { text, subgraph, .. }) in located.calls.iter().enumerate() {
        writeln!(out, "  subgraph cluster_{number} {{\n    label={}", quoted(text))?;
        for (vertex, function) in subgraph.functions.iter().enumerate() {
            writeln!(out, "    v{number}_{vertex} [label={}]", quoted(function))?;
        }
        for (place, CallEdge { from, to, failing, passing }) in subgraph.edges.iter().enumerate() {
            let label = quoted(&format!("{} | {}", failing.times(), passing.times()));
            let style = if place == 0 { " color=red penwidth=2" } else { "" };
            writeln!(out, "    v{number}_{from} -> v{number}_{to} [label={label}{style}]")?;
        }
        writeln!(out, "  }}")?;
    }
    writeln!(out, "}}")
}

/// As "12 passed, 1 failed".
pub fn tally(totals: Totals) -> String {
    let Totals { passed, failed, skipped } = totals;
    let others = [(failed, "failed"), (skipped, "skipped")].into_iter().filter(|&(n, _)| n > 0);
    others.fold(format!("{passed} passed"), |text, (count, word)| format!("{text}, {count} {word}"))
}

pub(crate) fn nothing_fails(totals: Totals, out: &mut dyn Write) -> io::Result<()> {
    let among = if totals.failed > 0 { " among those chosen" } else { "" };
    writeln!(out, "No failing test{among} ({}), so there is nothing to explain.", tally(totals))
}

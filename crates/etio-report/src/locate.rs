//! The result of `etio locate`.

use std::io::{self, Write};

use etio_core::counted;
use etio_why::{Located, Totals};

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
        let reasons: Vec<_> = suspect.evidence.iter().map(|reason| &*reason.text).collect();
        let (rank, line) = (suspect.rank.to_string(), suspect.line.to_string());
        let (score, reasons) = (suspect.score.to_string(), reasons.join("; "));
        table.row(&[&rank, &suspect.function, &suspect.file, &line, &score, &reasons])?;
    }
    table.finish()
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

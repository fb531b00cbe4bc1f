//! The result of `etio isolate`.

use std::io::{self, Write};

use etio_core::counted;
use etio_isolate::{Counts, Isolation, Outcome, Place, QuotedPlace, StageCounts, SuspectLine};

use crate::suspects::{reasons, write_source};
use crate::table::Table;
use crate::terminal::{BAD, FAINT, GOOD, NOTICE, PLACE, STRONG, escaped};

const IN_FULL: usize = 3;
const SHOWN_FRAMES: usize = 3;

pub fn text(found: &Isolation, top: usize, out: &mut dyn Write) -> io::Result<()> {
    let passing = counted(found.passing_runs as usize, "passing run");
    let Some(failure) = &found.failure else {
        return writeln!(out, "The invariants are saved. They now hold for {passing}.");
    };
    writeln!(
        out,
        "{STRONG}{}{STRONG:#} {BAD}{}{BAD:#}",
        escaped(&failure.run),
        escaped(&failure.text)
    )?;
    for Place { function, file, line } in
        failure.stack.iter().take(SHOWN_FRAMES).map(|it| &it.place)
    {
        writeln!(out, "  {FAINT}in {}, {}{FAINT:#}", escaped(function), at(file, *line))?;
    }
    writeln!(out, "\n{STRONG}{}{STRONG:#}", verdict(found))?;
    for reservation in reservations(found) {
        writeln!(out, "{reservation}")?;
    }
    writeln!(out)?;
    for (index, suspect) in found.suspects.iter().enumerate().take(top) {
        write_suspect(suspect, index < IN_FULL, out)?;
    }
    if let Some(hidden @ 1..) = found.suspects.len().checked_sub(top) {
        writeln!(out, "      {FAINT}and {hidden} more; --top shows them{FAINT:#}")?;
    }
    write_counts(&found.counts, out)?;
    let (slice, experiments) =
        (counted(found.counts.slice, "line"), counted(found.counts.experiments, "time"));
    writeln!(out, "\nLearned from {passing}. The whole slice of the failure has {slice}.")?;
    writeln!(out, "The program was run {experiments} in altered states, in scratch copies.")
}

pub(crate) fn verdict(found: &Isolation) -> &'static str {
    let is_checked = found.failure.as_ref().is_some_and(|it| it.output_checked);
    match found.suspects.first().map(|it| it.outcome) {
        None => "No suspects: none of the program's own code is anomalous or leads to the failure.",
        Some(Some(Outcome::Success)) if is_checked && found.is_confirmed() => {
            "Confirmed: nullifying the first suspect makes the run pass."
        }
        Some(Some(Outcome::Success)) if is_checked => {
            "Not confirmed: nullifying the first suspect makes the run pass."
        }
        Some(Some(Outcome::Success)) if !found.is_confirmed() => {
            "Not confirmed: with the first suspect nullified, the run gets past the failure and finishes."
        }
        Some(Some(Outcome::Success)) => {
            "Confirmed: with the first suspect nullified, the run gets past the failure and finishes."
        }
        Some(_) if found.successes() > 0 => {
            "Not confirmed: the first suspect corrupts memory, but only nullifying other lines is a success."
        }
        Some(_) if found.suspects.iter().any(|it| it.outcome == Some(Outcome::NoCrash)) => {
            "Not confirmed: nullifying changes the failure, but never makes the run pass."
        }
        Some(_) => "Not confirmed: the suspects are only ranked.",
    }
}

/// What a success leaves open.
pub(crate) fn reservations(found: &Isolation) -> Vec<String> {
    let successes = found.successes();
    let mut reservations = Vec::new();
    let first = found.suspects.first().and_then(|it| it.outcome);
    if first != Some(Outcome::Success) {
        return reservations;
    }
    if successes > 1 {
        let others = counted(successes - 1, "other line");
        reservations.push(format!("The same holds for {others}, so the fault may be elsewhere."));
    }
    if successes == 1 && found.counts.untried > 0 && !found.is_confirmed() {
        let untried = counted(found.counts.untried, "other line");
        reservations
            .push(format!("That leaves {untried} untried; --experiments allows more runs."));
    }
    if found.failure.as_ref().is_some_and(|it| !it.output_checked) {
        reservations
            .push("Its further output is not judged; --expect or --check does that.".into());
    }
    reservations
}

fn at(file: &str, line: u32) -> String {
    if line == 0 { escaped(file) } else { format!("{}:{line}", escaped(file)) }
}

pub(crate) fn write_suspect(
    line: &SuspectLine,
    is_in_full: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let suspect = &line.suspect;
    let (function, place) = (escaped(&suspect.function), at(&suspect.file, suspect.line));
    let style = if line.outcome == Some(Outcome::Success) { GOOD } else { NOTICE };
    let outcome = line.outcome.map_or("not tried", Outcome::name);
    writeln!(
        out,
        "{:>4}  {STRONG}{function}{STRONG:#}  {PLACE}{place}{PLACE:#}  {style}{outcome}{style:#}",
        suspect.rank
    )?;
    if !is_in_full {
        return Ok(());
    }
    write_source(suspect, out)?;
    for reason in &suspect.evidence {
        writeln!(out, "      {FAINT}{}{FAINT:#}", escaped(&reason.text))?;
    }
    let step = |QuotedPlace { place, skipped, .. }: &QuotedPlace| {
        let gap = if *skipped > 0 { format!("({skipped} more) > ") } else { String::new() };
        gap + &if place.line == 0 { escaped(&place.function) } else { at(&place.file, place.line) }
    };
    let path: Vec<_> = line.path.iter().map(step).collect();
    if !path.is_empty() {
        writeln!(out, "      {FAINT}path: {}{FAINT:#}", path.join(" > "))?;
    }
    writeln!(out)
}

fn write_counts(counts: &Counts, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "\n{STRONG}Anomalies   initial  isolated  validated{STRONG:#}")?;
    let rows = counts.detectors.iter().map(|(detector, stages)| (detector.name(), stages));
    for (name, StageCounts { initial, isolated, validated }) in rows.chain([("all", &counts.all)]) {
        writeln!(out, "  {name:9} {initial:7} {isolated:9} {validated:10}")?;
    }
    Ok(())
}

pub fn csv(found: &Isolation, out: &mut dyn Write) -> io::Result<()> {
    let mut table =
        Table::new(&["rank", "function", "file", "line", "address", "outcome", "evidence"], out)?;
    for SuspectLine { suspect, address, outcome, .. } in &found.suspects {
        let (rank, line) = (suspect.rank.to_string(), suspect.line.to_string());
        let outcome = outcome.map_or("", Outcome::name);
        table.row(&[
            &rank,
            &suspect.function,
            &suspect.file,
            &line,
            address,
            outcome,
            &reasons(suspect),
        ])?;
    }
    table.finish()
}

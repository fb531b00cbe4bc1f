//! The result of `etio isolate` as text and CSV, and the sentences that its page shares.

use std::io::{self, Write};

use etio_core::counted;
use etio_isolate::{
    Counts, Detector, Isolation, Outcome, Place, QuotedPlace, StageCounts, SuspectLine,
};

use crate::csv_writer::CsvWriter;
use crate::suspects::{reasons, write_source};
use crate::terminal::{BAD, FAINT, GOOD, NOTICE, PLACE, STRONG, escaped};

/// This many suspects are shown with their source, evidence and path to the failure.
pub(crate) const SUSPECTS_IN_FULL: usize = 3;
const SHOWN_FRAMES: usize = 3;

pub fn text(isolation: &Isolation, top: usize, out: &mut dyn Write) -> io::Result<()> {
    let passing = counted(isolation.passing_runs as usize, "passing run");
    let Some(failure) = &isolation.failure else {
        return writeln!(out, "The invariants are saved. They now hold for {passing}.");
    };
    let [run, outcome] = [&failure.run, &failure.text].map(|text| escaped(text));
    writeln!(out, "{STRONG}{run}{STRONG:#} {BAD}{outcome}{BAD:#}")?;
    for frame in failure.stack.iter().take(SHOWN_FRAMES) {
        let Place { function, file, line } = &frame.place;
        writeln!(out, "  {FAINT}in {}, {}{FAINT:#}", escaped(function), at(file, *line))?;
    }
    writeln!(out, "\n{STRONG}{}{STRONG:#}", verdict(isolation))?;
    for caveat in caveats(isolation) {
        writeln!(out, "{caveat}")?;
    }
    if !isolation.suspects.is_empty() {
        writeln!(
            out,
            "Next, read the suspects from the top. The bug may also be in earlier code."
        )?;
    }
    writeln!(out)?;
    for (index, suspect) in isolation.suspects.iter().enumerate().take(top) {
        write_suspect(suspect, index < SUSPECTS_IN_FULL, out)?;
    }
    if let Some(hidden @ 1..) = isolation.suspects.len().checked_sub(top) {
        writeln!(out, "      {FAINT}and {hidden} more; --top shows them{FAINT:#}")?;
    }
    write_anomaly_counts(&isolation.counts, out)?;
    let slice = counted(isolation.counts.slice, "line");
    let reruns = counted(isolation.counts.experiments, "time");
    writeln!(out, "\nAn anomaly is behaviour that was not seen in the {passing}.")?;
    writeln!(out, "The backward slice of the failure, which is all that affects it, has {slice}.")?;
    writeln!(out, "The program was rerun {reruns} with a suspect skipped, in scratch copies.")
}

pub(crate) fn verdict(isolation: &Isolation) -> String {
    let Some(first) = isolation.suspects.first() else {
        return "No suspects: none of the program's own code is unusual or leads to the failure."
            .to_owned();
    };
    let is_output_checked = isolation.failure.as_ref().is_some_and(|it| it.output_checked);
    let evidence = match first.outcome {
        Some(Outcome::Success) if is_output_checked => {
            "skipping the first suspect instruction makes the run pass"
        }
        Some(Outcome::Success) => {
            "with the first suspect instruction skipped, the run gets past the failure and finishes"
        }
        _ if isolation.successes() > 0 => {
            "the first suspect corrupts memory, but only skipping another line makes the run pass"
        }
        _ if isolation.suspects.iter().any(|it| it.outcome == Some(Outcome::NoCrash)) => {
            "skipping a suspect instruction changes the failure, but never makes the run pass"
        }
        _ => "the suspects are only ranked",
    };
    let certainty = if isolation.is_confirmed() { "Confirmed" } else { "Not confirmed" };
    format!("{certainty}: {evidence}.")
}

/// What remains uncertain although the run succeeds with the first suspect skipped.
pub(crate) fn caveats(isolation: &Isolation) -> Vec<String> {
    let mut caveats = Vec::new();
    if isolation.suspects.first().and_then(|it| it.outcome) != Some(Outcome::Success) {
        return caveats;
    }
    let successes = isolation.successes();
    if successes > 1 {
        let others = counted(successes - 1, "other line");
        caveats.push(if isolation.is_confirmed() {
            format!(
                "The run also succeeds without {others}. The first suspect stands out because it corrupts memory."
            )
        } else {
            format!("The same holds for {others}, so the fault may be elsewhere.")
        });
    }
    if successes == 1 && isolation.counts.untried > 0 && !isolation.is_confirmed() {
        let untried = counted(isolation.counts.untried, "other line");
        caveats.push(format!("etio left {untried} untried. Raise --experiments to try more."));
    }
    if isolation.failure.as_ref().is_some_and(|it| !it.output_checked) {
        caveats.push(
            "The output of that run was not checked. Use --expect or --check for that.".into(),
        );
    }
    caveats
}

/// What the program does when a suspect instruction is skipped.
pub(crate) fn effect_of_skipping(outcome: Option<Outcome>) -> &'static str {
    match outcome {
        Some(Outcome::Success) => "succeeds",
        Some(Outcome::NoCrash) => "does better, but does not succeed",
        Some(Outcome::Unknown) => "fails in another way",
        Some(Outcome::SameFailure) => "fails as before",
        None => "not tried",
    }
}

/// What a detector flags, and then its name in the manual.
pub(crate) fn anomaly_kind(detector: Detector) -> String {
    let kind = match detector {
        Detector::Diduce => "unusual value",
        Detector::AccMon => "unusual memory access",
        Detector::LoopCount => "longer loop",
        Detector::Path => "new code path",
    };
    format!("{kind} ({})", detector.name())
}

/// Line 0 means that the program has no debug information for the place.
fn at(file: &str, line: u32) -> String {
    if line == 0 { escaped(file) } else { format!("{}:{line}", escaped(file)) }
}

pub(crate) fn write_suspect(
    line: &SuspectLine,
    is_in_full: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let suspect = &line.suspect;
    let function = escaped(&suspect.function);
    let place = at(&suspect.file, suspect.line);
    let style = if line.outcome == Some(Outcome::Success) { GOOD } else { NOTICE };
    let lead = if line.outcome.is_some() { "if skipped, the run " } else { "" };
    let outcome = format!("{lead}{}", effect_of_skipping(line.outcome));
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
        writeln!(out, "      {FAINT}path to the failure: {}{FAINT:#}", path.join(" > "))?;
    }
    writeln!(out)
}

fn write_anomaly_counts(counts: &Counts, out: &mut dyn Write) -> io::Result<()> {
    let title = "Anomalies";
    writeln!(out, "\n{STRONG}{title:32}  found  reach the failure  succeed if skipped{STRONG:#}")?;
    let rows = counts.detectors.iter().map(|(&detector, stages)| (anomaly_kind(detector), stages));
    for (kind, stages) in rows.chain([("all".to_owned(), &counts.all)]) {
        let StageCounts { initial, isolated, validated } = stages;
        writeln!(out, "  {kind:30} {initial:6} {isolated:18} {validated:19}")?;
    }
    Ok(())
}

pub fn csv(isolation: &Isolation, out: &mut dyn Write) -> io::Result<()> {
    let mut table = CsvWriter::new(
        &["rank", "function", "file", "line", "address", "outcome", "evidence"],
        out,
    )?;
    for SuspectLine { suspect, address, outcome, .. } in &isolation.suspects {
        let rank = suspect.rank.to_string();
        let line = suspect.line.to_string();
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

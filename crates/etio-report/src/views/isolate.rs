//! The page of `etio isolate`: the suspect instructions, and the path from each to the failure.

use etio_core::counted;
use etio_isolate::{Counts, Isolation, Place, QuotedPlace, SuspectLine};

use crate::isolate::{SUSPECTS_IN_FULL, anomaly_kind, caveats, effect_of_skipping, verdict};
use crate::page::{Block, Line, Listing, Page, Tone, Version, code, phrase, place};

pub(crate) fn isolate(isolation: &Isolation, page: &mut Page) {
    let passing = counted(isolation.passing_runs as usize, "passing run");
    let Some(failure) = &isolation.failure else {
        let answer = phrase![format!("The invariants hold for {passing}")];
        return page.add(Block::Verdict(Tone::Good, answer, Vec::new()));
    };
    let (tone, answer) = match isolation.suspects.first() {
        None => (Tone::Neutral, phrase!["No suspects"]),
        Some(SuspectLine { suspect, .. }) => {
            let (tone, start) = if isolation.is_confirmed() {
                (Tone::Bad, "Caused by ")
            } else {
                (Tone::Unsure, "Most suspect: ")
            };
            let at = place(&suspect.file, suspect.line);
            (tone, phrase![start, code(&suspect.function), " at ", at])
        }
    };
    let reruns = counted(isolation.counts.experiments, "rerun");
    let mut lines = vec![
        phrase![code(&failure.run), format!(" {}.", failure.text)],
        phrase![verdict(isolation)],
    ];
    lines.extend(caveats(isolation).into_iter().map(|it| phrase![it]));
    lines.push(phrase![format!("This comes from {passing}, and {reruns} with a suspect skipped.")]);
    page.add(Block::Verdict(tone, answer, lines));
    isolation.suspects.iter().take(SUSPECTS_IN_FULL).for_each(|it| suspect(it, page));
    if isolation.suspects.len() > SUSPECTS_IN_FULL {
        page.section("All suspects");
        let row = |SuspectLine { suspect: it, outcome, .. }: &SuspectLine| {
            let outcome = effect_of_skipping(*outcome);
            phrase![it.rank.to_string(), code(&it.function), place(&it.file, it.line), outcome]
        };
        page.table(
            &["Rank", "Function", "Place", "The run, if skipped"],
            isolation.suspects.iter().map(row),
        );
    }
    if !failure.stack.is_empty() {
        page.section("The stack at the failure");
        page.add(Block::List(failure.stack.iter().flat_map(steps).collect()));
    }
    anomaly_counts(&isolation.counts, page);
}

pub(super) fn suspect(SuspectLine { suspect, path, .. }: &SuspectLine, page: &mut Page) {
    let rank = format!("Rank {}: ", suspect.rank);
    let at = place(&suspect.file, suspect.line);
    page.add(Block::Heading(phrase![rank, code(&suspect.function), " in ", at]));
    if !suspect.source.is_empty() {
        let lines = suspect.source.iter().map(|it| (it.line, it.text.clone(), None)).collect();
        page.add(Block::Listing(Listing {
            version: Version::WorkingTree,
            file: suspect.file.clone(),
            marked: suspect.line,
            lines,
        }));
    }
    page.add(Block::List(suspect.evidence.iter().map(|reason| phrase![&reason.text]).collect()));
    if !path.is_empty() {
        page.add(Block::Text(phrase!["From there to the failure:"]));
        page.add(Block::Steps(path.iter().flat_map(steps).collect()));
    }
}

fn steps(QuotedPlace { place: at, source, skipped }: &QuotedPlace) -> Vec<Line> {
    let Place { function, file, line } = at;
    let mut step = phrase![code(function), " at ", place(file, *line)];
    step.extend(source.iter().flat_map(|it| phrase![": ", code(it.text.trim())]));
    let gap = (*skipped > 0).then(|| phrase![counted(*skipped, "further step")]);
    gap.into_iter().chain([step]).collect()
}

fn anomaly_counts(counts: &Counts, page: &mut Page) {
    page.section("Anomalies: behaviour that no passing run showed");
    let stages = counts.detectors.iter().map(|(&detector, it)| (anomaly_kind(detector), it));
    let rows = stages.chain([("all".to_owned(), &counts.all)]).map(|(name, it)| {
        phrase![name, it.initial.to_string(), it.isolated.to_string(), it.validated.to_string()]
    });
    page.table(&["Anomaly", "Found", "Reach the failure", "Succeed if skipped"], rows);
}

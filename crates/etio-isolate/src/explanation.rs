//! Builds the list of suspect lines, and describes the evidence for each.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use etio_core::{Evidence, SourceLine, Suspect, counted, rank};

use crate::answer::{Detector, Outcome, Place, QuotedPlace, SuspectLine};
use crate::candidates::Candidate;
use crate::invariants::{Learned, detector};
use crate::lines::{Instruction, Lines};
use crate::messages::{
    Action, Anomaly, AnomalyKind, Bits, EQUAL, FREED, GAP, OFFSET_BITS, RETURN_ADDRESS, Role,
};
use crate::program::Program;
use crate::signature::{FailureSignature, Termination};
use crate::tracing::Link;
use crate::validation::Experiment;
use crate::work::Shortfall;

const MAX_SUSPECTS: usize = 100;
const MAX_PATH_LENGTH: usize = 12;
const LINES_AROUND: u32 = 1;

/// Builds the ranked suspects. `scores` has an entry for each of the `lines`, in the same order.
/// `failure` is where the run crashed, panicked or looped.
pub(crate) fn suspects(
    lines: &Lines,
    scores: &[f64],
    failure: Option<&Place>,
    program: &Program,
    dir: &Path,
) -> Vec<SuspectLine> {
    let bare = |(Place { function, file, line }, &score): (Place, &f64)| Suspect {
        rank: 0,
        function,
        file,
        line,
        score,
        evidence: Vec::new(),
        source: Vec::new(),
    };
    let mut ranked: Vec<_> = lines.keys().cloned().zip(scores).map(bare).collect();
    rank(&mut ranked);
    let explain = |mut suspect: Suspect| {
        let place = Place {
            function: suspect.function.clone(),
            file: suspect.file.clone(),
            line: suspect.line,
        };
        suspect.source = source(&place, dir);
        if failure.is_some_and(|it| it.function_key() == place.function_key()) {
            let text = "the run fails in this function".to_owned();
            suspect.evidence.push(Evidence::new("stack", text));
        }
        explain(suspect, &lines[&place], program, dir)
    };
    ranked.into_iter().take(MAX_SUSPECTS).map(explain).collect()
}

fn explain(
    mut suspect: Suspect,
    line: &[Instruction],
    program: &Program,
    dir: &Path,
) -> SuspectLine {
    let Instruction { candidate, experiment } = line[0];
    let mut reasons: BTreeMap<Detector, String> = BTreeMap::new();
    for Instruction { candidate, .. } in line {
        for anomaly in &candidate.anomalies {
            reasons.entry(detector(anomaly.anomaly_kind)).or_insert_with(|| {
                describe_anomaly(anomaly, candidate.stats.role, candidate.learned)
            });
        }
    }
    if candidate.learned.is_none() {
        reasons.insert(Detector::Path, "no passing run executes this line".to_owned());
    }
    let evidence = |(detector, text): (&Detector, &String)| {
        Evidence::new(detector.key(), format!("{}: {text}", detector.name()))
    };
    suspect.evidence.extend(reasons.iter().map(evidence));
    let link = match candidate.link {
        Link::Data => "its anomaly reaches the failure through data flow",
        Link::Branch => "its anomaly reaches the failure through a branch that it affects",
        Link::None if candidate.slice_entry.is_some() => {
            "the failure depends on it (it is in the backward slice)"
        }
        Link::None => "nothing that it computes reaches the failure",
    };
    suspect.evidence.push(Evidence::new("slice", link.to_owned()));
    suspect.evidence.extend(experiment.map(|it| {
        Evidence::new("experiment", describe_experiment(it, candidate.stats.executions))
    }));

    SuspectLine {
        suspect,
        address: format!("{:#x}", candidate.stats.site % (1 << OFFSET_BITS)),
        detectors: reasons.into_keys().collect(),
        outcome: experiment.map(|it| it.outcome),
        corrupts: candidate.corrupts(),
        path: path_to_failure(candidate, program, dir),
    }
}

/// Returns the dependence path from a candidate to the failure, with each line listed once. The
/// middle of a long path is left out.
fn path_to_failure(candidate: &Candidate, program: &Program, dir: &Path) -> Vec<QuotedPlace> {
    let start = program.place(candidate.stats.site);
    let mut seen = BTreeSet::from([start]);
    let mut path: Vec<_> =
        candidate.slice_entry.iter().flat_map(|it| &it.path).map(|&it| program.place(it)).collect();
    path.retain(|place| seen.insert(place.clone()));
    let skipped = path.len().saturating_sub(MAX_PATH_LENGTH);
    let middle = path.len().min(MAX_PATH_LENGTH / 2);
    path.drain(middle..middle + skipped);
    let step = |(number, place)| QuotedPlace {
        skipped: if number == middle { skipped } else { 0 },
        ..quoted(place, dir)
    };
    path.into_iter().enumerate().map(step).collect()
}

pub(crate) fn quoted(place: Place, dir: &Path) -> QuotedPlace {
    let mut source = source(&place, dir);
    source.retain(|it| it.line == place.line);
    QuotedPlace { place, source, skipped: 0 }
}

fn source(place: &Place, dir: &Path) -> Vec<SourceLine> {
    let bytes = (place.line > 0)
        .then(|| fs::read(dir.join(&place.file)).ok())
        .flatten()
        .unwrap_or_default();
    let text = etio_text::decode(&bytes);
    let near = (1_u32..).zip(text.lines()).filter(|it| it.0.abs_diff(place.line) <= LINES_AROUND);
    near.map(|(line, text)| SourceLine { line, text: text.to_owned() }).collect()
}

/// Says what the instruction did, and what it did in passing runs.
fn describe_anomaly(anomaly: &Anomaly, role: Role, learned: Option<&Learned>) -> String {
    let usual = learned.map(|it| it.invariant).unwrap_or_default();
    let witness = anomaly.witness;
    let (does, touches) = match role {
        Role::Load => ("loads", "reads"),
        Role::Store => ("stores", "writes"),
        Role::Compute => ("computes", "touches"),
        _ => ("calls", "calls a library that touches"),
    };
    let against = |what: &str| {
        format!(
            "{what} {}; in passing runs {}",
            number(witness),
            range(usual.bits[anomaly.anomaly_kind as usize])
        )
    };
    let repeated =
        |what: &str| format!("it {what} twice in a row, which never happens in passing runs");
    match anomaly.anomaly_kind {
        AnomalyKind::Value => against(&format!("it {does}")),
        AnomalyKind::ValueStep if witness == 0 => repeated(&format!("{does} the same value")),
        AnomalyKind::ValueStep => against(&format!("the value that it {does} changes by")),
        AnomalyKind::Address => against(&format!("it {touches} the address")),
        AnomalyKind::AddressStep if witness == 0 => {
            repeated(&format!("{touches} the same address"))
        }
        AnomalyKind::AddressStep => against(&format!("the address that it {touches} moves by")),
        AnomalyKind::Object => {
            format!("it {touches} an object that it never touches in passing runs")
        }
        AnomalyKind::InvalidAccess => {
            let what = match witness {
                GAP => "memory just outside a heap block",
                RETURN_ADDRESS => "a return address",
                FREED => "a block that was freed",
                _ => "memory past the end of its object",
            };
            format!("it {touches} {what}")
        }
        AnomalyKind::EarlyFree => "it frees a block that is used afterwards".to_owned(),
        AnomalyKind::Streak => {
            let usual = usual.longest[anomaly.bits as usize % 2];
            format!(
                "the branch goes the same way {witness} times in a row, but at most {usual} in passing runs"
            )
        }
        AnomalyKind::Volume => format!(
            "the call stores {witness} bytes, but at most {} in passing runs",
            usual.longest[0]
        ),
        AnomalyKind::Way if usual.ways >> (witness ^ EQUAL) & 1 != 0 => {
            let (now, before) =
                if witness & EQUAL != 0 { ("equal", "unequal") } else { ("unequal", "equal") };
            format!(
                "the branch compares {now} values, and goes the way that it goes only for {before} ones in passing runs"
            )
        }
        AnomalyKind::Way | AnomalyKind::Novelty => {
            "the branch goes a way that it never goes in passing runs".to_owned()
        }
    }
}

fn number(value: u64) -> String {
    const SMALL: i64 = 1 << 20;
    let signed = u32::try_from(value).map_or(value as i64, |it| (it as i32).into());
    if signed.unsigned_abs() < SMALL as u64 { signed.to_string() } else { format!("{value:#x}") }
}

/// Describes the values of passing runs. The invariant only records which bits varied, so at best
/// it gives bounds.
fn range(Bits { ones, zeros }: Bits) -> String {
    match ones & zeros {
        0 => format!("always {}", number(ones)),
        varying
            if (varying + u64::from(varying != u64::MAX)).is_power_of_two() && ones < 1 << 31 =>
        {
            format!("nothing below {} or above {}", number(!zeros), number(ones))
        }
        varying => format!("always {:#x}, apart from the bits {varying:#x}", !zeros),
    }
}

/// Says which mutation was made, and how the run then ended.
fn describe_experiment(experiment: &Experiment, executions: u64) -> String {
    let mutation = experiment.mutation;
    let mutated = experiment.mutated as usize;
    let change = match mutation.role {
        Role::Branch => "inverting the branch",
        Role::Call | Role::TailCall => "skipping the call",
        Role::Store => "skipping the store",
        Role::Load => "skipping the load",
        _ => "skipping the instruction",
    };
    let when = match mutation.action {
        Action::InvertIfEqual => {
            format!(" whenever it compares equal values ({})", counted(mutated, "time"))
        }
        _ if executions == 1 && mutated <= 1 => String::new(),
        _ if mutation.first == mutation.last => {
            format!(" at execution {} of {executions}", mutation.first)
        }
        _ => format!(
            " from execution {} of {executions} on ({})",
            mutation.first,
            counted(mutated, "time")
        ),
    };
    let shortfall = experiment.shortfall.map(|shortfall| match shortfall {
        Shortfall::StopsEarlier => "the run only stops earlier",
        Shortfall::LosesOutput => "the run ends, but lacks some of the failing run's output",
        Shortfall::SkipsWork => "the run ends, but skips code that the failing run executed",
        Shortfall::AvoidsFailure => "the run ends, but only by avoiding the place of the failure",
        Shortfall::LeavesLoop => "the run leaves the loop, but its result was not checked",
        Shortfall::HidesError => "the run reports no error, but its result was not checked",
    });
    let result = match (experiment.outcome, experiment.termination) {
        (Outcome::Success, _) => "the run passes".to_owned(),
        (Outcome::SameFailure, _) => "the run fails as before".to_owned(),
        (_, Termination::Endless) => "the run does not end".to_owned(),
        (_, Termination::Signal(signal)) => {
            format!("the run {} elsewhere", FailureSignature::Crash(signal))
        }
        (_, Termination::Exit(_)) if let Some(text) = shortfall => text.to_owned(),
        (_, Termination::Exit(_)) if experiment.gets_further => {
            "more of the output is right".to_owned()
        }
        (_, Termination::Exit(0)) => "the run ends with wrong output".to_owned(),
        (_, Termination::Exit(code)) => format!("the run {}", FailureSignature::Status(code)),
    };
    format!("after {change}{when}, {result}")
}

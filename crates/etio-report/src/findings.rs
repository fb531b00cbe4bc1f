//! Turns a result into findings: lines of source, each with a message. SARIF and the annotations
//! for CI are made from them.

use etio_changes::Instance;
use etio_core::Suspect;
use etio_isolate::Isolation;
use etio_why::{Answer, Cause, Located};

use crate::page::Span;
use crate::terminal::{clipped, short};
use crate::views::{SavedChanges, SavedDiff, SavedOrigins};
use crate::why::{sentences, slowdown};

const MAX_FAILURE_LENGTH: usize = 140;
/// Only a few suspects are reported, since each becomes an alert that somebody must close.
const SUSPECTS_AS_ALERTS: usize = 5;

pub(crate) struct Finding {
    pub(crate) rule: String,
    /// The description of the rule.
    pub(crate) description: &'static str,
    pub(crate) level: Level,
    pub(crate) file: String,
    pub(crate) line: u64,
    pub(crate) text: String,
}

#[derive(Clone, Copy)]
pub(crate) enum Level {
    Error,
    Warning,
    Note,
}

pub(crate) fn of_why(answer: &Answer) -> Vec<Finding> {
    answer.failures.iter().flat_map(cause).collect()
}

pub(crate) fn of_locate(located: &Located) -> Vec<Finding> {
    suspects(&located.suspects).collect()
}

pub(crate) fn of_isolate(isolation: &Isolation) -> Vec<Finding> {
    suspects(isolation.suspects.iter().map(|it| &it.suspect)).collect()
}

pub(crate) fn of_origin(saved: &SavedOrigins) -> Vec<Finding> {
    saved.fixes.iter().flat_map(origin).collect()
}

pub(crate) fn of_diff(saved: &SavedDiff) -> Vec<Finding> {
    saved.patterns.iter().map(instance).collect()
}

pub(crate) fn of_changes(saved: &SavedChanges) -> Vec<Finding> {
    let finding = |it| if saved.is_unfixed(it) { unfixed(it) } else { instance(it) };
    saved.instances.iter().map(finding).collect()
}

/// The culprit's hunks at their places in the working tree. If there are none, the place of the
/// failure and the suspects.
fn cause(cause: &Cause) -> Vec<Finding> {
    let test = cause.tests.first().map_or("A test", |id| id);
    let how = clipped(&slowdown::failure_or_slowdown(cause), MAX_FAILURE_LENGTH);
    let headline = String::from_iter(sentences::headline(cause).into_line().iter().map(Span::text));
    let notes =
        String::from_iter(cause.notes.iter().map(|it| format!(" {}", it.replace('\n', " "))));
    let (verb, rule, description) = match cause.slowdown {
        Some(_) => ("takes longer", "slowdown", "A change that slows a test down"),
        None => ("fails", "culprit", "A change that breaks a test"),
    };
    let text = format!("{test} {verb} ({how}). {headline}.{notes}");
    let finding = |rule: &str, description, level, at: &etio_why::Place| Finding {
        rule: rule.to_owned(),
        description,
        level,
        file: at.file.clone(),
        line: at.line.into(),
        text: text.clone(),
    };
    let hunks = cause.culprit.iter().flat_map(|culprit| &culprit.hunks);
    let places = hunks.filter_map(|hunk| hunk.working_tree.as_ref());
    let findings = Vec::from_iter(places.map(|at| finding(rule, description, Level::Error, at)));
    if !findings.is_empty() {
        return findings;
    }
    let failure = cause.failure.place.iter();
    let failure = failure.map(|at| finding("failure", "Where a test fails", Level::Warning, at));
    failure.chain(suspects(&cause.suspects)).collect()
}

fn suspects<'a>(suspects: impl IntoIterator<Item = &'a Suspect>) -> impl Iterator<Item = Finding> {
    suspects.into_iter().take(SUSPECTS_AS_ALERTS).map(|it| {
        let reasons = crate::suspects::reasons(it);
        Finding {
            rule: "suspect".to_owned(),
            description: "Code that may hold the cause of a failure",
            level: if it.rank == 1 { Level::Warning } else { Level::Note },
            file: it.file.clone(),
            line: it.line.into(),
            text: format!("{} is suspect number {}: {reasons}.", it.function, it.rank),
        }
    })
}

fn origin(fix: &etio_origin::Origin) -> impl Iterator<Item = Finding> {
    fix.causes().filter_map(|cause| {
        let reason = cause.reasons.iter().find(|it| it.file.is_some()).or(cause.reasons.first())?;
        let came = if cause.is_confirmed() { "came" } else { "most likely came" };
        let fix = short(&fix.fix);
        let commit = cause.commit.short();
        Some(Finding {
            rule: "origin".to_owned(),
            description: "A line that leads from a fix to the cause of its bug",
            level: Level::Note,
            file: reason.file.as_ref().or(cause.files.first())?.clone(),
            line: reason.line.unwrap_or(1) as u64,
            text: format!(
                "The bug that {fix} fixes {came} with {commit} “{}”: {}.",
                cause.subject, reason.text
            ),
        })
    })
}

fn unfixed(place: &Instance) -> Finding {
    let code = place.code();
    Finding {
        description: "Code that may need the same fix",
        level: Level::Warning,
        text: format!(
            "This looks like the code that the fix changed, and may need the same fix: {code}"
        ),
        ..instance(place)
    }
}

fn instance(instance: &Instance) -> Finding {
    let code = instance.code();
    let revision = if instance.revision.is_empty() {
        String::new()
    } else {
        format!(" in {}", short(&instance.revision))
    };
    Finding {
        rule: clipped(&instance.pattern, 200),
        description: "A kind of change",
        level: Level::Note,
        file: instance.file.clone(),
        line: instance.line as u64,
        text: format!("{}{revision}: {code}", instance.pattern),
    }
}

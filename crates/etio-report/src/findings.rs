//! A result as places in the source, each with a sentence, for the formats that annotate code.

use etio_changes::Instance;
use etio_core::Suspect;
use etio_isolate::Isolation;
use etio_why::{Answer, Cause, Located};

use crate::document::{Document, Fixes, Result};
use crate::page::Span;
use crate::terminal::{clipped, short};
use crate::views::{self, Changes, Comparison};

const MAX_FAILURE_LENGTH: usize = 140;
/// Each becomes an alert that somebody must close.
const SUSPECTS_AS_ALERTS: usize = 5;

pub(crate) struct Finding {
    pub(crate) rule: String,
    /// What the rule stands for.
    pub(crate) about: &'static str,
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

/// `format` names what was asked for, in case this kind of result has no places.
pub(crate) fn of(document: &Document, format: &'static str) -> Result<Vec<Finding>> {
    Ok(match &*document.kind {
        "why" => document.body::<Answer>()?.failures.iter().flat_map(cause).collect(),
        "locate" => suspects(&document.body::<Located>()?.suspects).collect(),
        "isolate" => {
            suspects(document.body::<Isolation>()?.suspects.iter().map(|it| &it.suspect)).collect()
        }
        "origin" => document.body::<Fixes>()?.fixes.iter().flat_map(origin).collect(),
        "diff" => document.body::<Comparison>()?.patterns.iter().map(instance).collect(),
        "changes" => {
            let changes = document.body::<Changes>()?;
            let finding = |it| if changes.is_unfixed(it) { unfixed(it) } else { instance(it) };
            changes.instances.iter().map(finding).collect()
        }
        _ => return Err(document.lacks(format)),
    })
}

/// The culprit's hunks where they stand today, or else the failure's place and the suspects.
fn cause(cause: &Cause) -> Vec<Finding> {
    let answer = String::from_iter(views::answer_of(cause).iter().map(Span::text));
    let (test, how) =
        (cause.tests.first().map_or("A test", |id| id), crate::why::slowdown::manner(cause));
    let notes =
        String::from_iter(cause.notes.iter().map(|it| format!(" {}", it.replace('\n', " "))));
    let (verb, about) = match cause.slowdown {
        Some(_) => ("takes longer", "A change that slows a test down"),
        None => ("fails", "A change that breaks a test"),
    };
    let rule = if cause.slowdown.is_some() { "slowdown" } else { "culprit" };
    let text = format!("{test} {verb} ({}). {answer}.{notes}", clipped(&how, MAX_FAILURE_LENGTH));
    let finding = |rule: &str, about, level, at: &etio_why::Place| Finding {
        rule: rule.to_owned(),
        about,
        level,
        file: at.file.clone(),
        line: at.line.into(),
        text: text.clone(),
    };
    let hunks = cause
        .culprit
        .iter()
        .flat_map(|culprit| &culprit.hunks)
        .filter_map(|hunk| hunk.working_tree.as_ref());
    let hunks = Vec::from_iter(hunks.map(|at| finding(rule, about, Level::Error, at)));
    if !hunks.is_empty() {
        return hunks;
    }
    let failure = cause
        .failure
        .place
        .iter()
        .map(|at| finding("failure", "Where a test fails", Level::Warning, at));
    failure.chain(suspects(&cause.suspects)).collect()
}

fn suspects<'a>(suspects: impl IntoIterator<Item = &'a Suspect>) -> impl Iterator<Item = Finding> {
    suspects.into_iter().take(SUSPECTS_AS_ALERTS).map(|it| {
        let reasons = crate::suspects::reasons(it);
        Finding {
            rule: "suspect".to_owned(),
            about: "Code that may hold the cause of a failure",
            level: if it.rank == 1 { Level::Warning } else { Level::Note },
            file: it.file.clone(),
            line: it.line.into(),
            text: format!("{} has rank {}: {reasons}.", it.function, it.rank),
        }
    })
}

fn origin(fix: &etio_origin::Origin) -> impl Iterator<Item = Finding> {
    fix.causes().filter_map(|cause| {
        let reason = cause.reasons.iter().find(|it| it.file.is_some()).or(cause.reasons.first())?;
        let came = if cause.is_confirmed() { "came" } else { "most likely came" };
        let (fix, commit) = (short(&fix.fix), cause.commit.short());
        Some(Finding {
            rule: "origin".to_owned(),
            about: "A line that leads from a fix to the cause of its bug",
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
        about: "Code that a fix changed elsewhere",
        level: Level::Warning,
        text: format!("This is as other code was before the fix: {code}"),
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
        about: "A kind of change",
        level: Level::Note,
        file: instance.file.clone(),
        line: instance.line as u64,
        text: format!("{}{revision}: {code}", instance.pattern),
    }
}

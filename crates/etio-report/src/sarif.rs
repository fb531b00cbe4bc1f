//! SARIF 2.1.0, for code scanning. Each finding is a place in the source, with a sentence.

use std::collections::BTreeMap;

use etio_changes::Instance;
use etio_core::Suspect;
use etio_isolate::Isolation;
use etio_why::{Answer, Cause, Located};
use serde_json::{Value, json};

use crate::document::{Document, Fixes, Result};
use crate::page::Span;
use crate::terminal::{clipped, short};
use crate::views::{self, Changes, Comparison};

/// GitHub shows no more results of one run.
const MOST_RESULTS: usize = 5000;
const LONGEST_FAILURE: usize = 140;
const LONGEST_MESSAGE: usize = 900;
/// Each becomes an alert that somebody must close.
const SUSPECTS_AS_ALERTS: usize = 5;

struct Finding {
    rule: String,
    about: &'static str,
    level: &'static str,
    file: String,
    line: u64,
    text: String,
}

pub(crate) fn render(document: &Document) -> Result<String> {
    let mut findings: Vec<Finding> = match &*document.kind {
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
        _ => return Err(document.lacks("SARIF")),
    };
    let mut warnings = document.warnings.clone();
    if findings.len() > MOST_RESULTS {
        warnings.insert(
            0,
            format!("only the first {MOST_RESULTS} of {} results are given", findings.len()),
        );
        findings.truncate(MOST_RESULTS);
    }
    let rules = BTreeMap::from_iter(findings.iter().map(|it| (&it.rule, it.about)));
    let rules = rules.into_iter().map(|(id, about)| {
        json!({"id": id, "shortDescription": {"text": about}, "fullDescription": {"text": about}, "help": {"text": about}})
    });
    let notifications = warnings
        .iter()
        .take(MOST_RESULTS)
        .map(|text| json!({"level": "warning", "message": message(text)}));
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "etio", "version": env!("CARGO_PKG_VERSION"), "rules": Vec::from_iter(rules)}},
            "automationDetails": {"id": format!("etio/{}/", document.kind)},
            "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": Vec::from_iter(notifications)}],
            "results": Vec::from_iter(findings.iter().map(result)),
        }],
    });
    Ok(serde_json::to_string_pretty(&log)? + "\n")
}

fn result(finding: &Finding) -> Value {
    let location = json!({"artifactLocation": {"uri": uri(&finding.file)}, "region": {"startLine": finding.line.max(1)}});
    json!({
        "ruleId": finding.rule,
        "level": finding.level,
        "message": message(&finding.text),
        "locations": [{"physicalLocation": location}],
    })
}

/// Brackets would make a link, and braces a placeholder.
fn message(text: &str) -> Value {
    let text =
        clipped(text, LONGEST_MESSAGE).replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}

fn uri(path: &str) -> String {
    let sign = |byte: u8| match byte {
        b'/' | b'-' | b'_' | b'.' | b'~' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    path.bytes().map(sign).collect()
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
    let text = format!("{test} {verb} ({}). {answer}.{notes}", clipped(&how, LONGEST_FAILURE));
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
        .filter_map(|hunk| hunk.today.as_ref());
    let hunks = Vec::from_iter(hunks.map(|at| finding(rule, about, "error", at)));
    if !hunks.is_empty() {
        return hunks;
    }
    let failure = cause
        .failure
        .place
        .iter()
        .map(|at| finding("failure", "Where a test fails", "warning", at));
    failure.chain(suspects(&cause.suspects)).collect()
}

fn suspects<'a>(suspects: impl IntoIterator<Item = &'a Suspect>) -> impl Iterator<Item = Finding> {
    suspects.into_iter().take(SUSPECTS_AS_ALERTS).map(|it| {
        let reasons = crate::suspects::reasons(it);
        Finding {
            rule: "suspect".to_owned(),
            about: "Code that may hold the cause of a failure",
            level: if it.rank == 1 { "warning" } else { "note" },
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
            level: "note",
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
        level: "warning",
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
        level: "note",
        file: instance.file.clone(),
        line: instance.line as u64,
        text: format!("{}{revision}: {code}", instance.pattern),
    }
}

//! SARIF 2.1.0, for code scanning.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::document::{Document, Result};
use crate::findings::{self, Finding, Level};
use crate::repository::uri_path;
use crate::terminal::clipped;

/// GitHub shows no more results of one run.
const MAX_RESULTS: usize = 5000;
const MAX_MESSAGE_LENGTH: usize = 900;

pub(crate) fn render(document: &Document) -> Result<String> {
    let mut findings = findings::of(document, "SARIF")?;
    let mut warnings = document.warnings.clone();
    if findings.len() > MAX_RESULTS {
        warnings.insert(
            0,
            format!("only the first {MAX_RESULTS} of {} results are given", findings.len()),
        );
        findings.truncate(MAX_RESULTS);
    }
    let rules = BTreeMap::from_iter(findings.iter().map(|it| (&it.rule, it.about)));
    let rules = rules.into_iter().map(|(id, about)| {
        json!({"id": id, "shortDescription": {"text": about}, "fullDescription": {"text": about}, "help": {"text": about}})
    });
    let notifications = warnings
        .iter()
        .take(MAX_RESULTS)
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
    let location = json!({"artifactLocation": {"uri": uri_path(&finding.file)}, "region": {"startLine": finding.line.max(1)}});
    let level = match finding.level {
        Level::Error => "error",
        Level::Warning => "warning",
        Level::Note => "note",
    };
    json!({
        "ruleId": finding.rule,
        "level": level,
        "message": message(&finding.text),
        "locations": [{"physicalLocation": location}],
    })
}

/// Brackets would make a link, and braces a placeholder.
fn message(text: &str) -> Value {
    let text = clipped(text, MAX_MESSAGE_LENGTH)
        .replace('\\', r"\\")
        .replace('[', r"\[")
        .replace(']', r"\]");
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}

//! Findings as SARIF 2.1.0, the format that code scanning services read.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::findings::{Finding, Level};
use crate::repository::uri_path;
use crate::terminal::clipped;

/// GitHub shows at most this many results of one run.
const MAX_RESULTS: usize = 5000;
const MAX_MESSAGE_LENGTH: usize = 900;

/// `command` is the one whose result the findings come from, such as `why`.
pub(crate) fn render(
    command: &str,
    mut findings: Vec<Finding>,
    mut warnings: Vec<String>,
) -> serde_json::Result<String> {
    if findings.len() > MAX_RESULTS {
        warnings.insert(
            0,
            format!("only the first {MAX_RESULTS} of {} results are given", findings.len()),
        );
        findings.truncate(MAX_RESULTS);
    }
    let rules = BTreeMap::from_iter(findings.iter().map(|it| (&it.rule, it.description)));
    let rules = rules.into_iter().map(|(id, description)| {
        let text = json!({"text": description});
        json!({"id": id, "shortDescription": text, "fullDescription": text, "help": text})
    });
    let notifications = warnings
        .iter()
        .take(MAX_RESULTS)
        .map(|text| json!({"level": "warning", "message": message(text)}));
    let invocation = json!({
        "executionSuccessful": true,
        "toolExecutionNotifications": Vec::from_iter(notifications),
    });
    let driver = json!({
        "name": "etio",
        "version": env!("CARGO_PKG_VERSION"),
        "rules": Vec::from_iter(rules),
    });
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": driver},
            "automationDetails": {"id": format!("etio/{command}/")},
            "invocations": [invocation],
            "results": Vec::from_iter(findings.iter().map(result)),
        }],
    });
    Ok(serde_json::to_string_pretty(&log)? + "\n")
}

fn result(finding: &Finding) -> Value {
    let location = json!({
        "artifactLocation": {"uri": uri_path(&finding.file)},
        "region": {"startLine": finding.line.max(1)},
    });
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

/// In a SARIF message, brackets make a link and braces a placeholder, so both are escaped.
fn message(text: &str) -> Value {
    let text = clipped(text, MAX_MESSAGE_LENGTH)
        .replace('\\', r"\\")
        .replace('[', r"\[")
        .replace(']', r"\]");
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}

//! Findings as GitHub workflow commands and as a GitLab Code Quality report. Both annotate the
//! lines of a pull request.

use etio_git::Id;
use serde_json::json;

use crate::findings::{Finding, Level};
use crate::terminal::{clipped, escaped};

/// GitHub silently drops a step's further annotations of the same level.
const MAX_PER_LEVEL: usize = 10;
const MAX_MESSAGE_LENGTH: usize = 900;

pub(crate) fn for_github(findings: &[Finding]) -> String {
    let mut counts = [0; 3];
    let mut commands = String::new();
    for finding in findings {
        counts[finding.level as usize] += 1;
        if counts[finding.level as usize] <= MAX_PER_LEVEL {
            commands += &workflow_command(finding);
        }
    }
    let left_out: usize = counts.iter().map(|count| count.saturating_sub(MAX_PER_LEVEL)).sum();
    if left_out > 0 {
        commands += &format!("{left_out} more findings are left out; `--format sarif` has them.\n");
    }
    commands
}

/// Line breaks in the finding are escaped, so its text cannot start a command of its own.
fn workflow_command(finding: &Finding) -> String {
    let name = match finding.level {
        Level::Error => "error",
        Level::Warning => "warning",
        Level::Note => "notice",
    };
    let property =
        |text: &str| escaped(text).replace('%', "%25").replace(':', "%3A").replace(',', "%2C");
    let file = property(&finding.file);
    let title = property(finding.description);
    let message = clipped(&finding.text, MAX_MESSAGE_LENGTH).replace('%', "%25");
    format!("::{name} file={file},line={},title={title}::{message}\n", finding.line.max(1))
}

pub(crate) fn for_gitlab(findings: &[Finding]) -> serde_json::Result<String> {
    let issue = |Finding { rule, level, file, line, text, .. }: &Finding| {
        let severity = match level {
            Level::Error => "critical",
            Level::Warning => "minor",
            Level::Note => "info",
        };
        let identity = format!("{rule} {file} {line} {text}");
        json!({
            "description": clipped(text, MAX_MESSAGE_LENGTH),
            "check_name": rule,
            "fingerprint": Id::of_content(identity.as_bytes()).map(|id| id.to_string()),
            "severity": severity,
            "location": {"path": file, "lines": {"begin": line.max(&1)}},
        })
    };
    let issues = Vec::from_iter(findings.iter().map(issue));
    Ok(serde_json::to_string_pretty(&issues)? + "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_from_outside_cannot_end_a_command_or_begin_one() {
        let finding = Finding {
            rule: "culprit".to_owned(),
            description: "A change",
            level: Level::Error,
            file: "a,line=9::b.py".to_owned(),
            line: 0,
            text: "100%0A\n::add-mask::x".to_owned(),
        };
        assert_eq!(
            workflow_command(&finding),
            "::error file=a%2Cline=9%3A%3Ab.py,line=1,title=A change::100%250A\\n::add-mask::x\n"
        );
    }
}

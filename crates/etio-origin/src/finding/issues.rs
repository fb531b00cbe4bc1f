//! Saved exports of GitHub, GitLab, Jira and Bugzilla, as JSON or CSV.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use etio_text::{Key, Record, TableError};
use regex::Regex;

use crate::fix::reported;

/// GitHub and GitLab have an `id` too, which no message ever names.
const KEYS: &[&str] = &["number", "iid", "key", "issue key", "bug_id", "issue id", "id"];
const DATES: &[&str] =
    &["created_at", "created at (utc)", "created", "creation_time", "opendate", "opened"];
const TYPES: &[&str] = &["issuetype", "bug_type", "type"];
const BUG_WORDS: [&str; 6] = ["bug", "bugs", "defect", "regression", "crash", "incident"];
/// Such a report was closed without a bug being found.
const DISMISSALS: [&str; 4] = ["invalid", "not a bug", "not a problem", "works as designed"];

/// `#12`, `GH-12`, `Bug 12` and links give a number. Anything else like `LANG-12` is Jira's.
const MENTION: &str = r"(?ix-u)
    (?: (?:^|[[:space:](\[,:])\# | \bgh- | \b(?:bug|bz|issue|bugzilla)[\ :\#]*\ ? | /issues/ | show_bug\.cgi\?id= ) (\d+) \b
  | \b ([a-z][a-z0-9_]+-\d+) \b";

#[derive(Clone, Debug)]
pub struct Issue {
    /// A number, or Jira's key.
    pub key: String,
    pub is_bug: bool,
    pub reported: Option<i64>,
    /// Bugzilla's: the issues whose changes caused this one.
    pub regressed_by: Vec<String>,
}

#[derive(Default)]
pub struct Issues(BTreeMap<String, Issue>);

impl Issues {
    /// Adds those of one file. `bug_labels` replace the usual words for a bug among types and labels.
    pub fn read(&mut self, path: &Path, bug_labels: &[String]) -> Result<(), TableError> {
        for record in etio_text::read_records(path, Key::Column(KEYS))? {
            // GitHub lists pull requests among its issues.
            if record.get(&["pull_request"]).is_none() {
                let issue = Issue {
                    key: record
                        .get(KEYS)
                        .unwrap_or_default()
                        .trim_start_matches('#')
                        .to_uppercase(),
                    is_bug: is_bug(&record, bug_labels),
                    reported: reported(&record, DATES, path)?,
                    regressed_by: record
                        .words(&["regressed_by"])
                        .into_iter()
                        .map(str::to_owned)
                        .collect(),
                };
                self.0.insert(issue.key.clone(), issue);
            }
        }
        Ok(())
    }

    pub fn all(&self) -> impl Iterator<Item = &Issue> {
        self.0.values()
    }

    /// The issues that a message names, of those that are known.
    pub fn named_in(&self, message: &str) -> Vec<&Issue> {
        let keys = Self::keys_in(if self.0.is_empty() { "" } else { message });
        keys.filter_map(|key| self.0.get(&key)).collect()
    }

    pub fn keys_in(message: &str) -> impl Iterator<Item = String> {
        static RULE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(MENTION).expect("the rule is sound"));
        RULE.captures_iter(message).map(|found| found.extract::<1>().1[0].to_uppercase())
    }

    /// When the first of the bugs that a message names was reported.
    pub fn reported(&self, message: &str) -> Option<i64> {
        self.named_in(message)
            .iter()
            .filter(|issue| issue.is_bug)
            .filter_map(|bug| bug.reported)
            .min()
    }
}

fn is_bug(record: &Record, bug_labels: &[String]) -> bool {
    let says_bug = |label: &str| match bug_labels {
        [] => {
            let label = label.to_lowercase();
            let words: Vec<_> = label.split(|c: char| !c.is_alphanumeric()).collect();
            words.iter().any(|word| BUG_WORDS.contains(word)) && !words.contains(&"not")
        }
        own => own.iter().any(|own| own.eq_ignore_ascii_case(label.trim())),
    };
    let is_dismissed =
        |resolution: &str| DISMISSALS.iter().any(|it| it.eq_ignore_ascii_case(resolution));
    // Bugzilla before it had types: all is a bug but for one severity.
    let by_severity =
        record.get(&["bug_severity", "severity"]).filter(|_| record.get(TYPES).is_none());
    let mut labels =
        record.all(TYPES).iter().chain(record.all(&["labels"])).flat_map(|cell| cell.split(','));
    let is_marked = labels.any(says_bug)
        || by_severity.is_some_and(|it| {
            !it.eq_ignore_ascii_case("enhancement") && !it.eq_ignore_ascii_case("unknown")
        });
    is_marked && !record.get(&["resolution"]).is_some_and(is_dismissed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_read_in_each_trackers_spelling() {
        let message = "Bug 1 - lang-2: mend (#3), GH-4\n\nhttps://example.org/a/b/issues/5 but not other/repo#6";
        assert_eq!(Vec::from_iter(Issues::keys_in(message)), ["1", "LANG-2", "3", "4", "5"]);
    }
}

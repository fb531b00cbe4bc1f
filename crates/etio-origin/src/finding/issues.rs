//! Reads exported issues of GitHub, GitLab, Jira and Bugzilla, as JSON or CSV.

use std::collections::BTreeMap;
use std::path::Path;

use etio_git::Remote;
use etio_text::{Key, Record, TableError};

use super::mentions::{Mention, mentions_in};
use crate::fix::reported;

/// The columns that may hold an issue's key, in order of preference. `id` comes last, because
/// GitHub and GitLab also export an internal `id` that messages never name.
const KEYS: &[&str] = &["number", "iid", "key", "issue key", "bug_id", "issue id", "id"];
const DATES: &[&str] =
    &["created_at", "created at (utc)", "created", "creation_time", "opendate", "opened"];
/// The columns that may hold the address of an issue's web page. `url` comes last, because in
/// GitHub's API it is the address of the issue's JSON.
const LINKS: &[&str] = &["html_url", "web_url", "url"];
const TITLES: &[&str] = &["title", "summary", "short_desc"];
const DESCRIPTIONS: &[&str] = &["body", "description"];
const TYPES: &[&str] = &["issuetype", "bug_type", "type"];
const BUG_WORDS: [&str; 6] = ["bug", "bugs", "defect", "regression", "crash", "incident"];
/// These resolutions mean that a report was closed without a bug being found.
const DISMISSALS: [&str; 4] = ["invalid", "not a bug", "not a problem", "works as designed"];

#[derive(Clone, Debug)]
pub struct Issue {
    /// The issue's number, or its key in Jira.
    pub key: String,
    pub is_bug: bool,
    pub reported: Option<i64>,
    /// The issues whose changes caused this one. Only Bugzilla has this field.
    pub regressed_by: Vec<String>,
    /// The title and the description.
    text: String,
    /// The issue's own link, if the export has one.
    link: Option<Mention>,
    /// Whether the issue is from GitHub or GitLab, where every link to an issue names the project.
    is_hosted: bool,
}

#[derive(Default)]
pub struct Issues {
    by_key: BTreeMap<String, Issue>,
    remotes: Vec<Remote>,
}

impl Issues {
    /// An empty collection for the repository that has these remotes.
    pub fn new(remotes: Vec<Remote>) -> Self {
        Self { by_key: BTreeMap::new(), remotes }
    }

    /// Adds the issues of one file. If `bug_labels` are given, they replace the usual types and
    /// labels that mark a bug.
    pub fn read(&mut self, path: &Path, bug_labels: &[String]) -> Result<(), TableError> {
        for record in etio_text::read_records(path, Key::Column(KEYS))? {
            // GitHub's exports include pull requests among the issues, so those are skipped.
            if record.get(&["pull_request"]).is_none() {
                let key =
                    record.get(KEYS).unwrap_or_default().trim_start_matches('#').to_uppercase();
                let issue = Issue {
                    is_bug: is_bug(&record, bug_labels),
                    reported: reported(&record, DATES, path)?,
                    regressed_by: record
                        .words(&["regressed_by"])
                        .into_iter()
                        .map(str::to_owned)
                        .collect(),
                    text: [TITLES, DESCRIPTIONS]
                        .map(|it| record.get(it).unwrap_or_default())
                        .join("\n\n"),
                    link: record.get(LINKS).and_then(own_link).filter(|link| link.key == key),
                    is_hosted: record.get(&["number", "iid"]).is_some(),
                    key,
                };
                self.by_key.insert(issue.key.clone(), issue);
            }
        }
        Ok(())
    }

    pub fn all(&self) -> impl Iterator<Item = &Issue> {
        self.by_key.values()
    }

    /// The known issues that a message names.
    pub fn named_in(&self, message: &str) -> Vec<&Issue> {
        if self.by_key.is_empty() {
            return Vec::new();
        }
        self.keys_in(message).filter_map(|key| self.by_key.get(&key)).collect()
    }

    /// The keys of the issues that a message names, except for issues of other projects.
    pub fn keys_in(&self, message: &str) -> impl Iterator<Item = String> {
        mentions_in(message).filter(|mention| self.is_own(mention)).map(|mention| mention.key)
    }

    /// Like [`Self::keys_in`], but skips a link to another tracker, such as Bugzilla, unless an
    /// export has that issue. On the code host, the same number would be an unrelated issue.
    pub fn keys_to_look_up(&self, message: &str) -> impl Iterator<Item = String> {
        let is_elsewhere = |it: &Mention| it.host.is_some() && it.project.is_none();
        let own = mentions_in(message).filter(|mention| self.is_own(mention));
        own.filter(move |it| !is_elsewhere(it) || self.by_key.contains_key(&it.key))
            .map(|it| it.key)
    }

    /// Whether a mention refers to this project's issue. The link in the export decides if there is
    /// one, and otherwise the remotes do.
    fn is_own(&self, mention: &Mention) -> bool {
        let issue = self.by_key.get(&mention.key);
        let exported = issue.and_then(|issue| issue.link.as_ref());
        match (exported, &mention.host, &mention.project) {
            (_, None, None) => true,
            (None, Some(_), None) => !issue.is_some_and(|issue| issue.is_hosted),
            (Some(link), None, project) => link.project == *project,
            (Some(link), Some(_), _) => link == mention,
            // With no remote to compare with, assume that a link is to this project, and that a
            // prefix such as `team/app#7` names another project.
            (None, host, Some(_)) if self.remotes.is_empty() => host.is_some(),
            // The host of a remote may be an alias or a mirror, so only its path counts.
            (None, _, Some(project)) => {
                self.remotes.iter().any(|remote| remote.path.eq_ignore_ascii_case(project))
            }
        }
    }

    /// The title and the description of the issue with this key, if an export has either.
    pub fn text_of(&self, key: &str) -> Option<String> {
        self.by_key.get(key).map(|issue| issue.text.clone()).filter(|text| !text.trim().is_empty())
    }

    /// Returns the earliest report time among the bugs that a message names.
    pub fn reported(&self, message: &str) -> Option<i64> {
        self.named_in(message)
            .iter()
            .filter(|issue| issue.is_bug)
            .filter_map(|bug| bug.reported)
            .min()
    }
}

/// Parses an issue's own link. An API address such as `/repos/team/app/issues/7` gives `None`,
/// because messages never use that form.
fn own_link(url: &str) -> Option<Mention> {
    mentions_in(url).find(|mention| mention.host.is_some()).filter(|_| !url.contains("/repos/"))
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
    // In old Bugzilla exports without types, every issue is a bug unless its severity says
    // otherwise.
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
    fn the_code_host_is_not_asked_for_the_number_of_another_tracker() {
        let message = "Fix #3, see https://bugs.example.org/show_bug.cgi?id=7";
        assert_eq!(Vec::from_iter(Issues::new(Vec::new()).keys_to_look_up(message)), ["3"]);
    }

    /// Whether a message names issue 7, which the export has with this link.
    fn names_issue(remotes: &[&str], link: &str, message: &str) -> bool {
        let export = tempfile::Builder::new().suffix(".csv").tempfile().unwrap();
        std::fs::write(&export, format!("iid,web_url\n7,{link}\n")).unwrap();
        let mut issues = Issues::new(remotes.iter().filter_map(|url| Remote::parse(url)).collect());
        issues.read(export.path(), &[]).unwrap();
        !issues.named_in(message).is_empty()
    }

    #[test]
    fn an_issue_of_another_repository_is_not_ours() {
        let remote = ["git@work:Team/app.git"];
        let link = "https://example.org/team/app/-/issues/7";
        for (message, is_ours) in [
            ("Fixes #7", true),
            ("Fixes team/app#7", true),
            ("Fixes other/lib#7", false),
            ("Closes https://example.org/team/app/-/work_items/7", true),
            ("See https://example.org/other/lib/issues/7", false),
            ("See https://example.org/big-team/app/issues/7", false),
            ("See [#7](https://example.org/other/lib/issues/7)", false),
            ("Bump lib ([#7](https://example.org/other/lib/pull/7))", false),
            ("See https://bugs.example.org/issue7", false),
            ("See https://bugs.example.org/issues/7", false),
            ("See https://bugs.example.org/show_bug.cgi?id=7", false),
        ] {
            assert_eq!(names_issue(&remote, "", message), is_ours, "{message}");
            assert_eq!(names_issue(&[], link, message), is_ours, "{message}");
        }
        assert!(!names_issue(&remote, link, "https://example.com/team/app/issues/7"));
        let tracker = "https://bugs.example.org/issues/7";
        assert!(names_issue(&remote, tracker, tracker));
        assert!(names_issue(&[], "", link));
    }
}

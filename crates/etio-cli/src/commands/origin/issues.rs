//! Fetches the text of the issues that a fix refers to. The default ranker uses that text together
//! with the commit message.

use anyhow::Result;
use etio_core::Watcher;
use etio_git::Repository;
use etio_origin::{Fix, GitHubError, History, Issues};

use crate::context::Context;

/// The number is limited because each issue may cost a request to GitHub.
const MAX_ISSUES_PER_FIX: usize = 3;

/// Looks each issue up in the exports first, and then on GitHub. A token may grant access to pull
/// requests but not to issues, so a refused request is only a warning.
pub(super) fn add_texts(
    fixes: &mut [Fix],
    exports: Option<&Issues>,
    mut history: Option<&History>,
    repository: &Repository,
    context: &Context,
) -> Result<()> {
    // Even without an export, the remotes are needed to recognise links to this project's issues.
    let no_exports = Issues::new(repository.remotes());
    let issues = exports.unwrap_or(&no_exports);
    let total = Some(fixes.len() as u64);
    context.console.stage("Reading the issues");
    for (done, fix) in fixes.iter_mut().enumerate() {
        context.console.check()?;
        context.console.progress(done as u64, total);
        for key in issue_keys(fix, issues, repository) {
            let text = match (issues.text_of(&key), history) {
                (None, Some(history)) => history.issue_text(&key, context.console),
                (exported, _) => Ok(exported),
            };
            match text {
                Err(error @ GitHubError::Refused { .. }) => {
                    context.console.warn(&[format!("cannot read GitHub's issues: {error}")]);
                    history = None;
                }
                text => fix.issue_texts.extend(text?),
            }
        }
    }
    Ok(())
}

fn issue_keys(fix: &Fix, issues: &Issues, repository: &Repository) -> Vec<String> {
    let mut keys = Vec::new();
    for commit in fix.commits.iter().filter_map(|&id| repository.commit(id).ok()) {
        let own_pull_request = commit.pull_request().map(|number| number.to_string());
        for key in issues.keys_to_look_up(&commit.message) {
            // A word such as `utf-8` looks like a Jira key, so such a key must be in an export.
            let may_exist = key.parse::<u64>().is_ok() || issues.text_of(&key).is_some();
            if may_exist && !keys.contains(&key) && own_pull_request.as_ref() != Some(&key) {
                keys.push(key);
            }
        }
    }
    keys.truncate(MAX_ISSUES_PER_FIX);
    keys
}

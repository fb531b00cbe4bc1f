//! The issues that a fix names, whose words the default ranker reads along with its message.

use anyhow::Result;
use etio_core::Watcher;
use etio_git::Repository;
use etio_origin::{Fix, GitHubError, History, Issues};

use crate::context::Context;

/// Each may cost a request to GitHub.
const MAX_ISSUES_OF_A_FIX: usize = 3;

/// An export is asked first, and then GitHub. A token may be good for pull requests alone, so a
/// refusal is only a warning.
pub(super) fn add_texts(
    fixes: &mut [Fix],
    exports: Option<&Issues>,
    mut history: Option<&History>,
    repository: &Repository,
    context: &Context,
) -> Result<()> {
    // Even with no export, the remotes tell which links are to this project's issues.
    let no_exports = Issues::new(repository.remotes());
    let issues = exports.unwrap_or(&no_exports);
    let total = Some(fixes.len() as u64);
    context.console.stage("Reading the issues");
    for (done, fix) in fixes.iter_mut().enumerate() {
        context.console.check()?;
        context.console.progress(done as u64, total);
        for key in keys_of(fix, issues, repository) {
            let text = match (issues.text_of(&key), history) {
                (None, Some(history)) => history.issue_text(&key, context.console),
                (exported, _) => Ok(exported),
            };
            match text {
                Err(error @ GitHubError::Refused { .. }) => {
                    context.console.warn(&[format!("GitHub's issues are not read: {error}")]);
                    history = None;
                }
                text => fix.issue_texts.extend(text?),
            }
        }
    }
    Ok(())
}

fn keys_of(fix: &Fix, issues: &Issues, repository: &Repository) -> Vec<String> {
    let mut keys = Vec::new();
    for commit in fix.commits.iter().filter_map(|&id| repository.commit(id).ok()) {
        let own_pull_request = commit.pull_request().map(|number| number.to_string());
        for key in issues.keys_to_look_up(&commit.message) {
            // A word such as `utf-8` looks like a key of Jira.
            let may_exist = key.parse::<u64>().is_ok() || issues.text_of(&key).is_some();
            if may_exist && !keys.contains(&key) && own_pull_request.as_ref() != Some(&key) {
                keys.push(key);
            }
        }
    }
    keys.truncate(MAX_ISSUES_OF_A_FIX);
    keys
}

//! Fetches pull requests from GitHub, for repositories whose history does not record them.

mod api;
mod certificates;
mod connection;

use std::cell::OnceCell;
use std::path::PathBuf;
use std::time::Duration;

use etio_core::Watcher;
use etio_git::Id;
use serde::Deserialize;
use serde_json::Value;

pub use self::api::GitHubError;
use self::api::{Api, Result};
pub use self::connection::Server;

/// GitHub lists at most this many commits of a pull request.
pub(crate) const MAX_LISTED_COMMITS: usize = 250;

/// How long to cache a response that may still change.
const SHORT_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

pub struct GitHub {
    api: Api,
    /// The repository's current `owner/name`, after any renaming.
    name: OnceCell<String>,
}

#[derive(Deserialize)]
pub(crate) struct PullRequest {
    pub(crate) number: u64,
    /// The merge commit, the squashed commit, or the last of the rebased commits.
    pub(crate) merge_commit_sha: Option<Id>,
    merged_at: Option<String>,
    /// The number of commits. GitHub leaves this out when it lists pull requests.
    commits: Option<usize>,
    base: Value,
}

/// A commit as it was in the pull request. A rebase may have given it another id since.
pub(crate) struct PullRequestCommit {
    pub(crate) id: Id,
    pub(crate) author: String,
    pub(crate) authored: i64,
    pub(crate) subject: String,
}

impl GitHub {
    /// `repository` has the form `owner/name`, and `cache` is a directory shared by all
    /// repositories.
    pub fn new(server: Server, repository: &str, cache: PathBuf) -> Self {
        Self { api: Api::new(server, repository, cache), name: OnceCell::new() }
    }

    /// The pull request that brought a commit in. GitHub also lists pull requests of forks that
    /// merged the commit later, which are ignored.
    pub(crate) fn pull_of(&self, commit: Id, watcher: &dyn Watcher) -> Result<Option<PullRequest>> {
        let name = self.name(watcher)?;
        let is_own =
            |pull: &PullRequest| pull.merged_at.is_some() && pull.base["repo"]["full_name"] == name;
        let lifetime = |pulls: &[PullRequest]| {
            if pulls.iter().any(is_own) { Duration::MAX } else { SHORT_LIFETIME }
        };
        let pulls =
            self.api.list(&format!("/commits/{commit}/pulls"), lifetime, watcher)?.into_iter();
        Ok(pulls.filter(is_own).min_by(|a, b| a.merged_at.cmp(&b.merged_at)))
    }

    pub(crate) fn pull(&self, number: u64, watcher: &dyn Watcher) -> Result<Option<PullRequest>> {
        self.name(watcher)?;
        let lifetime =
            |pulls: &[PullRequest]| pulls.first().map_or(Duration::ZERO, PullRequest::lifetime);
        Ok(self.api.list(&format!("/pulls/{number}"), lifetime, watcher)?.pop())
    }

    /// The title and the description of an issue. This endpoint also returns pull requests, which
    /// are ignored because they describe a change and not the bug.
    pub(crate) fn issue_text(&self, number: u64, watcher: &dyn Watcher) -> Result<Option<String>> {
        self.name(watcher)?;
        let found: Vec<Value> =
            self.api.list(&format!("/issues/{number}"), |_| SHORT_LIFETIME, watcher)?;
        let issue = found.first().filter(|issue| issue["pull_request"].is_null());
        let parts = |issue: &Value| {
            ["title", "body"].map(|key| issue[key].as_str().unwrap_or_default().to_owned())
        };
        Ok(issue.map(|issue| parts(issue).join("\n\n")))
    }

    /// The commits of a pull request, oldest first, up to [`MAX_LISTED_COMMITS`].
    pub(crate) fn commits_of(
        &self,
        pull: &PullRequest,
        watcher: &dyn Watcher,
    ) -> Result<Vec<PullRequestCommit>> {
        let proposed = |item: &Value| {
            let message = &item["commit"]["message"];
            let author = &item["commit"]["author"];
            let date = author["date"].as_str().and_then(|date| etio_git::period(date).ok());
            Some(PullRequestCommit {
                id: Id::from_hex(item["sha"].as_str()?.as_bytes())?,
                author: author["name"].as_str().unwrap_or_default().to_owned(),
                authored: date.map_or(0, |date| *date.start()),
                subject: message.as_str()?.lines().next().unwrap_or_default().trim().to_owned(),
            })
        };
        let commits = self.api.list(
            &format!("/pulls/{}/commits", pull.number),
            |_| pull.lifetime(),
            watcher,
        )?;
        Ok(commits.iter().filter_map(proposed).collect())
    }

    /// Returns the repository's current name. Other requests call this first, so that a wrong
    /// repository is reported as an error. Otherwise it would look like a missing pull request or
    /// issue.
    fn name(&self, watcher: &dyn Watcher) -> Result<&str> {
        if let Some(name) = self.name.get() {
            return Ok(name);
        }
        let found: Vec<Value> = self.api.list("", |_| SHORT_LIFETIME, watcher)?;
        let name = found.first().and_then(|found| found["full_name"].as_str());
        Ok(self.name.get_or_init(|| name.unwrap_or_default().to_owned()))
    }
}

impl PullRequest {
    /// Whether the pull request may have more commits than the `listed` ones.
    pub(crate) fn is_truncated(&self, listed: usize) -> bool {
        listed >= MAX_LISTED_COMMITS && self.commits != Some(listed)
    }

    /// How long to cache this pull request. A merged one no longer changes.
    fn lifetime(&self) -> Duration {
        if self.merged_at.is_some() { Duration::MAX } else { Duration::ZERO }
    }
}

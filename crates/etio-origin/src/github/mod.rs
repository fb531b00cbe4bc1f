//! Pull requests from GitHub, for histories that keep no trace of them.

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

/// GitHub lists no more commits of a pull request than this.
pub(crate) const MAX_LISTED_COMMITS: usize = 250;

/// For answers that may still change.
const A_WHILE: Duration = Duration::from_secs(24 * 60 * 60);

pub struct GitHub {
    api: Api,
    /// As `owner/name`, after any renaming.
    name: OnceCell<String>,
}

#[derive(Deserialize)]
pub(crate) struct Pull {
    pub(crate) number: u64,
    /// The merge, the squashed commit, or the last of the rebased ones.
    pub(crate) merge_commit_sha: Option<Id>,
    merged_at: Option<String>,
    /// How many it has. A list of pull requests leaves this out.
    commits: Option<usize>,
    base: Value,
}

/// A commit as it was proposed. A rebase gave it another id.
pub(crate) struct Proposed {
    pub(crate) id: Id,
    pub(crate) author: String,
    pub(crate) authored: i64,
    pub(crate) subject: String,
}

impl GitHub {
    /// `repository` is as `owner/name`, and `cache` is a directory for all repositories.
    pub fn new(server: Server, repository: &str, cache: PathBuf) -> Self {
        Self { api: Api::new(server, repository, cache), name: OnceCell::new() }
    }

    /// The pull request that brought a commit in. GitHub also lists those of forks that took it later.
    pub(crate) fn pull_of(&self, commit: Id, watcher: &dyn Watcher) -> Result<Option<Pull>> {
        let name = self.name(watcher)?;
        let is_own =
            |pull: &Pull| pull.merged_at.is_some() && pull.base["repo"]["full_name"] == name;
        let lasts = |pulls: &[Pull]| if pulls.iter().any(is_own) { Duration::MAX } else { A_WHILE };
        let pulls = self.api.list(&format!("/commits/{commit}/pulls"), lasts, watcher)?.into_iter();
        Ok(pulls.filter(is_own).min_by(|a, b| a.merged_at.cmp(&b.merged_at)))
    }

    pub(crate) fn pull(&self, number: u64, watcher: &dyn Watcher) -> Result<Option<Pull>> {
        self.name(watcher)?;
        let lasts = |pulls: &[Pull]| pulls.first().map_or(Duration::ZERO, Pull::lasts);
        Ok(self.api.list(&format!("/pulls/{number}"), lasts, watcher)?.pop())
    }

    /// The title and the description of an issue. GitHub gives pull requests here too, and those
    /// describe a change and not the bug.
    pub(crate) fn issue_text(&self, number: u64, watcher: &dyn Watcher) -> Result<Option<String>> {
        self.name(watcher)?;
        let found: Vec<Value> =
            self.api.list(&format!("/issues/{number}"), |_| A_WHILE, watcher)?;
        let issue = found.first().filter(|issue| issue["pull_request"].is_null());
        let parts = |issue: &Value| {
            ["title", "body"].map(|key| issue[key].as_str().unwrap_or_default().to_owned())
        };
        Ok(issue.map(|issue| parts(issue).join("\n\n")))
    }

    /// Oldest first, and [`MAX_LISTED_COMMITS`] at most.
    pub(crate) fn commits_of(&self, pull: &Pull, watcher: &dyn Watcher) -> Result<Vec<Proposed>> {
        let proposed = |item: &Value| {
            let (message, author) = (&item["commit"]["message"], &item["commit"]["author"]);
            let date = author["date"].as_str().and_then(|date| etio_git::period(date).ok());
            Some(Proposed {
                id: Id::from_hex(item["sha"].as_str()?.as_bytes())?,
                author: author["name"].as_str().unwrap_or_default().to_owned(),
                authored: date.map_or(0, |date| *date.start()),
                subject: message.as_str()?.lines().next().unwrap_or_default().trim().to_owned(),
            })
        };
        let commits =
            self.api.list(&format!("/pulls/{}/commits", pull.number), |_| pull.lasts(), watcher)?;
        Ok(commits.iter().filter_map(proposed).collect())
    }

    /// Asking for it also tells a wrong repository from a wrong number.
    fn name(&self, watcher: &dyn Watcher) -> Result<&str> {
        if let Some(name) = self.name.get() {
            return Ok(name);
        }
        let found: Vec<Value> = self.api.list("", |_| A_WHILE, watcher)?;
        let name = found.first().and_then(|found| found["full_name"].as_str());
        Ok(self.name.get_or_init(|| name.unwrap_or_default().to_owned()))
    }
}

impl Pull {
    /// Whether it may have more commits than the `listed` ones.
    pub(crate) fn is_cut(&self, listed: usize) -> bool {
        listed >= MAX_LISTED_COMMITS && self.commits != Some(listed)
    }

    /// How long what is known of it stays true.
    fn lasts(&self) -> Duration {
        if self.merged_at.is_some() { Duration::MAX } else { Duration::ZERO }
    }
}

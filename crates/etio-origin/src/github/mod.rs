//! Pull requests from GitHub, for histories that keep no trace of them.

mod api;

use std::cell::OnceCell;
use std::path::PathBuf;
use std::time::Duration;

use etio_core::Watcher;
use etio_git::Id;
use serde::Deserialize;
use serde_json::Value;

pub use self::api::GitHubError;
use self::api::{Api, Result};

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
    /// `cache` is a folder for all repositories.
    pub fn new(api: &str, repository: &str, token: Option<String>, cache: PathBuf) -> Self {
        Self { api: Api::new(api, repository, token, cache), name: OnceCell::new() }
    }

    /// `owner/name`, from that itself or from the URL of a remote.
    pub fn repository_in(url: &str) -> Option<String> {
        let mut parts = url.trim_end_matches('/').trim_end_matches(".git").rsplit(['/', ':']);
        let is_name = |part: &&str| {
            !part.trim_matches('.').is_empty()
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let (name, owner) = (parts.next().filter(is_name)?, parts.next().filter(is_name)?);
        Some(format!("{owner}/{name}"))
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

    /// Oldest first. GitHub lists 250 at most.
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
    /// How long what is known of it stays true.
    fn lasts(&self) -> Duration {
        if self.merged_at.is_some() { Duration::MAX } else { Duration::ZERO }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_repository_is_read_from_any_url() {
        for url in [
            "team/http",
            "git@example.org:team/http.git",
            "https://user:secret@example.org/team/http/",
        ] {
            assert_eq!(GitHub::repository_in(url).as_deref(), Some("team/http"));
        }
        assert_eq!(
            ["http", "../http", "team/http?x"].map(GitHub::repository_in),
            [None, None, None]
        );
    }
}

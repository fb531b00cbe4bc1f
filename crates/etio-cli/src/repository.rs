//! Describes the repository in a result, so that a report can name it and link to its web pages.

use std::env;
use std::path::Path;

use etio_git::{Remote, WorkTree};
use etio_report::{Forge, ForgeKind, Repository};
use etio_runs::Runs;

/// In a CI job these variables identify a self-hosted server, whose host name may be anything.
const SERVER_VARIABLES: [(&str, ForgeKind); 2] =
    [("GITHUB_SERVER_URL", ForgeKind::GitHub), ("CI_SERVER_URL", ForgeKind::GitLab)];

/// Describes the repository for a result about commits. `range` names them as the user did.
pub(crate) fn describe(
    repository: &etio_git::Repository,
    dir: &Path,
    range: Option<String>,
) -> Repository {
    let remote = repository.remote_url().and_then(|url| Remote::parse(&url));
    let dir_name = || {
        let root = dir.ancestors().find(|it| it.join(".git").exists()).unwrap_or(dir);
        root.file_name().unwrap_or_default().to_string_lossy().into_owned()
    };
    Repository {
        name: remote.as_ref().map_or_else(dir_name, |remote| remote.path.clone()),
        forge: remote.as_ref().and_then(|it| Some(Forge::new(forge_kind(&it.host)?, it))),
        head: repository.resolve("HEAD").ok().map(|id| id.to_string()),
        range,
    }
}

/// Describes the repository for a result about the working tree, if `dir` is in a repository.
pub(crate) fn describe_working_tree(dir: &Path) -> Option<Repository> {
    let repository = etio_git::Repository::discover(dir).ok()?;
    let head = WorkTree::discover(dir).ok()?.clean_head().map(|id| id.to_string());
    Some(Repository { head, ..describe(&repository, dir, None) })
}

/// Describes the repository for a result about recorded runs, if they were recorded at one of its
/// commits.
pub(crate) fn describe_recorded(dir: &Path, runs: &Runs) -> Option<Repository> {
    let repository = etio_git::Repository::discover(dir).ok()?;
    repository.resolve(runs.commit.as_ref()?).ok()?;
    Some(Repository { head: runs.commit.clone(), ..describe(&repository, dir, None) })
}

fn forge_kind(host: &str) -> Option<ForgeKind> {
    let points_to_host = |variable: &str| {
        let server = env::var(variable).ok().and_then(|url| Remote::parse(&format!("{url}/name")));
        server.is_some_and(|server| server.host == host)
    };
    let from_ci = SERVER_VARIABLES.into_iter().find(|(variable, _)| points_to_host(variable));
    from_ci.map(|(_, kind)| kind).or_else(|| ForgeKind::of_host(host))
}

//! What a result says of its repository, so that a report can name it and link to its forge.

use std::env;
use std::path::Path;

use etio_git::{Remote, WorkTree};
use etio_report::{Forge, ForgeKind, Repository};
use etio_runs::Runs;

/// In a job of CI these name the server, whatever it is called.
const SERVER_VARIABLES: [(&str, ForgeKind); 2] =
    [("GITHUB_SERVER_URL", ForgeKind::GitHub), ("CI_SERVER_URL", ForgeKind::GitLab)];

/// For a result about commits. `range` is how the user named them.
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
        forge: remote.as_ref().and_then(|it| Some(Forge::new(kind_of_forge(&it.host)?, it))),
        head: repository.resolve("HEAD").ok().map(|id| id.to_string()),
        range,
    }
}

/// For a result about the files as they are now. `None` outside a repository.
pub(crate) fn describe_working_tree(dir: &Path) -> Option<Repository> {
    let repository = etio_git::Repository::discover(dir).ok()?;
    let head = WorkTree::discover(dir).ok()?.clean_head().map(|id| id.to_string());
    Some(Repository { head, ..describe(&repository, dir, None) })
}

/// For a result about a recording. `None` unless that is of a commit in this repository.
pub(crate) fn describe_recorded(dir: &Path, runs: &Runs) -> Option<Repository> {
    let repository = etio_git::Repository::discover(dir).ok()?;
    repository.resolve(runs.commit.as_ref()?).ok()?;
    Some(Repository { head: runs.commit.clone(), ..describe(&repository, dir, None) })
}

fn kind_of_forge(host: &str) -> Option<ForgeKind> {
    let names_host = |variable: &str| {
        let server = env::var(variable).ok().and_then(|url| Remote::parse(&format!("{url}/name")));
        server.is_some_and(|server| server.host == host)
    };
    let of_job = SERVER_VARIABLES.into_iter().find(|(variable, _)| names_host(variable));
    of_job.map(|(_, kind)| kind).or_else(|| ForgeKind::of_host(host))
}

//! The repository that a result is about, and links to its forge, such as GitHub or GitLab.

use etio_git::{Remote, Transport};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::terminal::is_commit_id;

const RESERVED_IN_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Repository {
    /// Its path at the remote, as `team/app`, or else the name of its directory.
    pub name: String,
    /// The site that hosts the remote `upstream` or `origin`, if etio knows that kind of site.
    pub forge: Option<Forge>,
    /// HEAD, unless the result is about a working tree in which tracked files differed from it.
    pub head: Option<String>,
    /// The commits that were read, as the user named them.
    pub range: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Forge {
    pub kind: ForgeKind,
    /// The repository's front page.
    pub url: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ForgeKind {
    GitHub,
    GitLab,
    Bitbucket,
    /// Forgejo has the same addresses.
    Gitea,
}

impl ForgeKind {
    /// Recognises the usual host names, such as `github.com` or `gitlab.example.org`.
    pub fn of_host(host: &str) -> Option<Self> {
        // A browser cannot resolve an SSH alias such as `github.com-work`.
        let (name, top_level) = host.rsplit_once('.')?;
        if top_level.contains(['-', '_']) {
            return None;
        }
        match name.split('.').next()? {
            _ if host.ends_with(".ghe.com") => Some(Self::GitHub),
            "github" => Some(Self::GitHub),
            "gitlab" => Some(Self::GitLab),
            "bitbucket" if top_level == "org" => Some(Self::Bitbucket),
            "codeberg" | "gitea" | "forgejo" => Some(Self::Gitea),
            _ => None,
        }
    }
}

impl Forge {
    pub fn new(kind: ForgeKind, remote: &Remote) -> Self {
        let (scheme, port) = match remote.transport {
            Transport::Http { port } => ("http", port),
            Transport::Https { port } => ("https", port),
            Transport::Ssh | Transport::Other => ("https", None),
        };
        let port = port.map(|port| format!(":{port}")).unwrap_or_default();
        Self { kind, url: format!("{scheme}://{}{port}/{}", remote.host, uri_path(&remote.path)) }
    }

    pub(crate) fn commit(&self, id: &str) -> Option<String> {
        let dir = match self.kind {
            ForgeKind::GitHub | ForgeKind::Gitea => "commit",
            ForgeKind::GitLab => "-/commit",
            ForgeKind::Bitbucket => "commits",
        };
        self.page(&format!("{dir}/{id}")).filter(|_| is_commit_id(id))
    }

    pub(crate) fn pull_request(&self, number: u64) -> Option<String> {
        let dir = match self.kind {
            ForgeKind::GitHub => "pull",
            ForgeKind::GitLab => "-/merge_requests",
            ForgeKind::Bitbucket => "pull-requests",
            ForgeKind::Gitea => "pulls",
        };
        self.page(&format!("{dir}/{number}"))
    }

    /// Line 0 stands for the whole file.
    pub(crate) fn line(&self, commit: &str, file: &str, line: u64) -> Option<String> {
        let (dir, prefix) = match self.kind {
            ForgeKind::GitHub => ("blob", "L"),
            ForgeKind::GitLab => ("-/blob", "L"),
            ForgeKind::Bitbucket => ("src", "lines-"),
            ForgeKind::Gitea => ("src/commit", "L"),
        };
        let is_in_repository = !file.split('/').any(|part| part.is_empty() || part == "..");
        let fragment = if line == 0 { String::new() } else { format!("#{prefix}{line}") };
        self.page(&format!("{dir}/{commit}/{}{fragment}", uri_path(file)))
            .filter(|_| is_commit_id(commit) && is_in_repository)
    }

    /// A saved result is untrusted, so only a plain HTTP or HTTPS address in it is linked to.
    fn page(&self, path: &str) -> Option<String> {
        let rest = self.url.strip_prefix("https://").or(self.url.strip_prefix("http://"))?;
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "/-_.~:%".contains(it);
        rest.chars().all(is_plain).then(|| format!("{}/{path}", self.url))
    }
}

/// Percent-encodes a path, and keeps its slashes.
pub(crate) fn uri_path(path: &str) -> String {
    utf8_percent_encode(path, RESERVED_IN_PATH).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn forge(url: &str) -> Option<Forge> {
        let remote = Remote::parse(url)?;
        Some(Forge::new(ForgeKind::of_host(&remote.host)?, &remote))
    }

    #[test]
    fn each_forge_has_its_own_addresses_and_none_has_credentials() {
        let id = "a".repeat(40);
        for (remote, pull_request, line) in [
            ("git@github.com:team/app.git", "https://github.com/team/app/pull/7", "blob/"),
            (
                "https://me:secret@gitlab.example.org:8443/a/b/app",
                "https://gitlab.example.org:8443/a/b/app/-/merge_requests/7",
                "-/blob/",
            ),
            ("ssh://git@codeberg.org:2222/a/app", "https://codeberg.org/a/app/pulls/7", "commit/"),
        ] {
            let forge = forge(remote).unwrap();
            assert_eq!(forge.pull_request(7).unwrap(), pull_request);
            let url = forge.line(&id, "src/a (b).py", 3).unwrap();
            assert!(url.ends_with(&format!("{line}{id}/src/a%20%28b%29.py#L3")), "{url}");
        }
    }

    #[test]
    fn nothing_is_linked_on_a_guess() {
        for remote in ["git@work:a/b", "git@github.com-work:a/b", "https://git.example.org/a", "/a"]
        {
            assert_eq!(forge(remote), None, "{remote}");
        }
        let known = forge("https://github.com/a/b").unwrap();
        assert_eq!(known.commit("uncommitted"), None);
        assert_eq!(known.line(&"a".repeat(40), "/usr/include/stdio.h", 1), None);
        for url in ["javascript:alert(1)", "https://example.org/a) [b](c"] {
            assert_eq!(Forge { url: url.to_owned(), ..known.clone() }.pull_request(1), None);
        }
    }
}

//! Chooses the server that `--github` queries, and the token that is sent to it. The environment
//! variables are the same as those of GitHub's `gh` tool.

use std::collections::HashMap;
use std::process::{Command, Stdio};

use etio_git::{Remote, Transport};
use etio_origin::Server;

use crate::status::Usage;

const GITHUB: &str = "github.com";
/// GitHub Enterprise Cloud gives each customer a subdomain of this domain.
const CLOUD_SUFFIX: &str = ".ghe.com";

pub(super) struct Environment {
    variables: HashMap<String, String>,
    /// Returns the real host for an alias in the user's SSH configuration.
    resolve_alias: fn(&str) -> Option<String>,
}

/// A repository, and the URL of the API that serves it.
pub(super) struct Target {
    /// In the form `owner/name`.
    pub(super) repository: String,
    api: String,
    /// Whether the user gave `api` on the command line.
    is_api_given: bool,
}

impl Environment {
    pub(super) fn read() -> Self {
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Self { variables: variables.collect(), resolve_alias: resolve_ssh_alias }
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// The API of `GH_HOST`.
    fn default_api(&self) -> Option<String> {
        Some(self.api_of(&Remote::parse(&format!("https://{}/", self.get("GH_HOST")?))?))
    }

    /// Inside GitHub Actions, the API of the server that runs the workflow.
    fn workflow_api(&self) -> Option<&str> {
        self.get("GITHUB_API_URL").map(|url| url.trim_end_matches('/'))
    }

    fn api_of(&self, remote: &Remote) -> String {
        let is_known = [Some(GITHUB), self.get("GH_HOST")].contains(&Some(&remote.host));
        let is_alias = remote.transport == Transport::Ssh && !is_known;
        let host = is_alias.then(|| (self.resolve_alias)(&remote.host)).flatten();
        let host = host.as_deref().unwrap_or(&remote.host);
        // The subdomains include ssh.github.com and www.github.com.
        if host == GITHUB || host.ends_with(".github.com") {
            return format!("https://api.{GITHUB}");
        }
        if host.ends_with(CLOUD_SUFFIX) {
            return format!("https://api.{}", host.trim_start_matches("api."));
        }
        let (scheme, port) = match remote.transport {
            Transport::Https { port } => ("https", port),
            Transport::Http { port } => ("http", port),
            Transport::Ssh | Transport::Other => ("https", None),
        };
        match self.workflow_api() {
            Some(api) if Remote::parse(api).is_some_and(|it| it.host == host) => api.to_owned(),
            _ => {
                let port = port.map(|port| format!(":{port}")).unwrap_or_default();
                format!("{scheme}://{host}{port}/api/v3")
            }
        }
    }
}

impl Target {
    /// `given` is the value of `--github`: empty, `OWNER/NAME`, `HOST/OWNER/NAME` or a URL.
    pub(super) fn choose(
        given: &str,
        given_api: Option<&str>,
        remote_url: Option<&str>,
        environment: &Environment,
    ) -> Result<Self, Usage> {
        let address = if given.is_empty() { remote_url.unwrap_or_default() } else { given };
        // This form is tried first, because git would read `HOST:PORT/OWNER/NAME` as an SSH
        // address.
        let starts_with_host = given.trim_end_matches('/').split('/').count() == 3;
        let named = starts_with_host.then(|| Remote::parse(&format!("https://{given}"))).flatten();
        let named = named.or_else(|| Remote::parse(address));
        let repository = owner_and_name(named.as_ref().map_or(address, |remote| &remote.path))
            .ok_or_else(|| Usage("name the repository, as in --github=OWNER/NAME".to_owned()))?;

        let remote_api = || Some(environment.api_of(&Remote::parse(remote_url?)?));
        let api = given_api
            .map(|api| api.trim_end_matches('/').to_owned())
            .or_else(|| Some(environment.api_of(named.as_ref()?)))
            .or_else(|| environment.default_api())
            .or_else(remote_api)
            .or_else(|| environment.workflow_api().map(str::to_owned))
            .unwrap_or_else(|| format!("https://api.{GITHUB}"));
        Ok(Self { repository, api, is_api_given: given_api.is_some() })
    }

    /// Returns the server, with the first token in the environment that is meant for it.
    pub(super) fn server(&self, environment: &Environment) -> Server {
        let is_at = |api: &str| is_same_server(api, &self.api);
        let is_cloud = is_cloud(&self.api);
        let is_workflow_server = environment.workflow_api().is_some_and(is_at);
        // A remote can point to any server, so a token is sent only to one that the user or the
        // workflow named explicitly.
        let is_named = self.is_api_given
            || is_workflow_server
            || environment.default_api().is_some_and(|api| is_at(&api));
        let takes_enterprise_token = is_named && !is_cloud;
        let takes_github_token =
            if environment.workflow_api().is_some() { is_workflow_server } else { is_cloud };
        let candidates = [
            ("GH_ENTERPRISE_TOKEN", takes_enterprise_token),
            ("GITHUB_ENTERPRISE_TOKEN", takes_enterprise_token),
            ("GH_TOKEN", is_cloud),
            ("GITHUB_TOKEN", takes_github_token),
        ];
        let found = candidates
            .into_iter()
            .filter(|&(_, is_meant)| is_meant)
            .find_map(|(name, _)| Some((name, environment.get(name)?)));
        let token_hint = match found {
            Some((name, _)) => format!("the token came from {name}"),
            None if is_cloud => "no token was sent; set GH_TOKEN".to_owned(),
            None => "no token was sent; set GH_ENTERPRISE_TOKEN, and GH_HOST to the server's name"
                .to_owned(),
        };
        Server {
            api: self.api.clone(),
            token: found.map(|(_, token)| token.to_owned()),
            token_hint,
        }
    }
}

/// Whether GitHub itself runs this API.
fn is_cloud(api: &str) -> bool {
    Remote::parse(&format!("{api}/")).is_some_and(|it| {
        it.transport == Transport::Https { port: None }
            && (it.host == "api.github.com" || it.host.ends_with(CLOUD_SUFFIX))
    })
}

fn is_same_server(api: &str, other: &str) -> bool {
    let server = |url| Remote::parse(&format!("{url}/")).map(|it| (it.host, it.transport));
    server(api).is_some_and(|it| Some(it) == server(other))
}

/// The last two parts of a path, if they are names that GitHub allows.
fn owner_and_name(path: &str) -> Option<String> {
    let is_name = |part: &&str| {
        !part.trim_matches('.').is_empty()
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let mut parts = path.trim_end_matches('/').trim_end_matches(".git").rsplit('/');
    let name = parts.next().filter(is_name)?;
    let owner = parts.next().filter(is_name)?;
    Some(format!("{owner}/{name}"))
}

/// `ssh -G` prints the settings for a host, and does not connect to it.
fn resolve_ssh_alias(alias: &str) -> Option<String> {
    let output =
        Command::new("ssh").args(["-G", "--", alias]).stdin(Stdio::null()).output().ok()?;
    let settings = String::from_utf8(output.stdout).ok()?;
    settings.lines().find_map(|line| line.strip_prefix("hostname ")).map(str::to_lowercase)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLOUD: &str = "https://api.github.com";
    const COMPANY: &str = "https://git.example.org/api/v3";
    const ON_CLOUD: &str = "git@github.com:team/app.git";
    const ON_COMPANY: &str = "https://user:secret@Git.example.org/team/app/";

    /// A variable that is listed without `=` gets its own name as its value.
    fn environment(variables: &str) -> Environment {
        let variable = |word: &str| {
            let (name, value) = word.split_once('=').unwrap_or((word, word));
            (name.to_owned(), value.to_owned())
        };
        Environment {
            variables: variables.split_whitespace().map(variable).collect(),
            resolve_alias: |alias| (alias == "work").then(|| "ssh.github.com".to_owned()),
        }
    }

    #[test]
    fn the_server_is_that_of_the_repository() {
        let workflow = format!("GITHUB_API_URL={COMPANY}/");
        let with_port = "https://git.example.org:8443/api/v3";
        for (given, remote, variables, api) in [
            ("", Some(ON_CLOUD), "GH_HOST=git.example.org", CLOUD),
            ("", Some(ON_CLOUD), &workflow, CLOUD),
            ("", Some("work:team/app"), "", CLOUD),
            ("", Some("work:team/app"), "GH_HOST=work", "https://work/api/v3"),
            ("", Some(ON_COMPANY), "", COMPANY),
            ("", Some("ssh://git@git.example.org:2222/team/app.git"), "", COMPANY),
            ("", Some("https://git.example.org:8443/team/app"), "", with_port),
            ("", Some("acme@acme.ghe.com:team/app.git"), "", "https://api.acme.ghe.com"),
            ("", Some("/mirrors/team/app.git"), "", CLOUD),
            ("team/app", None, "", CLOUD),
            ("team/app", None, &workflow, COMPANY),
            ("team/app", Some(ON_COMPANY), "", COMPANY),
            ("team/app", Some(ON_CLOUD), "GH_HOST=git.example.org", COMPANY),
            ("github.com/team/app", Some(ON_COMPANY), "", CLOUD),
            ("git.example.org:8443/team/app", None, "", with_port),
            (ON_COMPANY, Some(ON_CLOUD), "", COMPANY),
        ] {
            let target = Target::choose(given, None, remote, &environment(variables)).unwrap();
            assert_eq!(
                (&*target.api, &*target.repository),
                (api, "team/app"),
                "{given} {remote:?}"
            );
        }
        for given in ["", "app", "../app", "team/app?x"] {
            assert!(Target::choose(given, None, None, &environment("")).is_err(), "{given}");
        }
    }

    #[test]
    fn a_token_goes_only_to_its_own_server() {
        let all = "GH_TOKEN GITHUB_TOKEN GH_ENTERPRISE_TOKEN";
        let named = format!("{all} GH_HOST=git.example.org");
        let workflow = format!("GITHUB_TOKEN GITHUB_API_URL={COMPANY}");
        let cloud_workflow = format!("GITHUB_TOKEN GITHUB_API_URL={CLOUD}");
        for (remote, given_api, variables, token) in [
            (ON_CLOUD, None, all, Some("GH_TOKEN")),
            (ON_CLOUD, None, "GITHUB_TOKEN GH_TOKEN=", Some("GITHUB_TOKEN")),
            (ON_CLOUD, None, "GH_ENTERPRISE_TOKEN GH_HOST=github.com", None),
            (ON_CLOUD, None, &workflow, None),
            (ON_CLOUD, None, &cloud_workflow, Some("GITHUB_TOKEN")),
            (ON_COMPANY, None, all, None),
            (ON_COMPANY, None, &named, Some("GH_ENTERPRISE_TOKEN")),
            (ON_COMPANY, None, "GITHUB_TOKEN GH_HOST=git.example.org", None),
            (ON_COMPANY, None, &workflow, Some("GITHUB_TOKEN")),
            (ON_COMPANY, None, &cloud_workflow, None),
            ("http://git.example.org/team/app", None, &named, None),
            ("https://git.example.org:8443/team/app", None, &named, None),
            ("https://github.com.example.org/team/app", None, &named, None),
            (ON_CLOUD, Some(COMPANY), all, Some("GH_ENTERPRISE_TOKEN")),
            (ON_CLOUD, Some(COMPANY), "GH_TOKEN GITHUB_TOKEN", None),
            (ON_CLOUD, Some(COMPANY), &format!("GH_TOKEN {workflow}"), Some("GITHUB_TOKEN")),
            (ON_COMPANY, Some(CLOUD), all, Some("GH_TOKEN")),
            (ON_CLOUD, Some(COMPANY), &cloud_workflow, None),
        ] {
            let environment = environment(variables);
            let target = Target::choose("", given_api, Some(remote), &environment).unwrap();
            assert_eq!(target.server(&environment).token.as_deref(), token, "{remote} {variables}");
        }
    }
}

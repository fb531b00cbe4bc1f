//! Where a repository is hosted.

use gix::url::Scheme;

use crate::Repository;

/// A repository on a server. The credentials in its URL are not kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remote {
    /// In lower case. With SSH it may be an alias from the user's SSH configuration.
    pub host: String,
    pub transport: Transport,
    /// The path on the server, such as `team/app`, without `.git`.
    pub path: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    Https { port: Option<u16> },
    Http { port: Option<u16> },
    Ssh,
    Other,
}

impl Remote {
    /// Parses a URL in any form that git accepts. A local path gives `None`.
    pub fn parse(url: &str) -> Option<Self> {
        let url = gix::url::parse(url).ok()?;
        let transport = match url.scheme {
            Scheme::File => return None,
            Scheme::Https => Transport::Https { port: url.port.filter(|&port| port != 443) },
            Scheme::Http => Transport::Http { port: url.port.filter(|&port| port != 80) },
            Scheme::Ssh => Transport::Ssh,
            _ => Transport::Other,
        };
        let path = url.path.to_string();
        let path = path.trim_matches('/').trim_end_matches(".git").to_owned();
        Some(Self { host: url.host()?.to_lowercase(), transport, path })
    }
}

impl Repository {
    /// The URL of `upstream`, or else of `origin`, after git's `insteadOf` rules.
    pub fn remote_url(&self) -> Option<String> {
        self.url_of("upstream").or_else(|| self.url_of("origin"))
    }

    /// All remotes that are on a server.
    pub fn remotes(&self) -> Vec<Remote> {
        let Ok(names) = self.git.run(&["remote"]) else { return Vec::new() };
        let names = String::from_utf8_lossy(names.bytes());
        names.lines().filter_map(|name| Remote::parse(&self.url_of(name)?)).collect()
    }

    fn url_of(&self, remote: &str) -> Option<String> {
        let url = self.git.run(&["remote", "get-url", "--", remote]).ok()?;
        Some(url.word().to_string_lossy().into_owned())
    }
}

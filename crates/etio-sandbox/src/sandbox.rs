//! The tiers, and which of them this machine allows.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use etio_process::ScratchDir;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::launch::{self, Launch};
use crate::{Access, copy, overlay};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Tier {
    /// The tree appears at the project's own path, over a copy-on-write view of the machine.
    #[default]
    Namespaces,
    /// A copy at another path, under Landlock and seccomp.
    Landlock,
    /// A copy at another path, where commands have the user's full rights.
    Unconfined,
}

/// What the user allows.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// The first tier to try. [`Tier::Unconfined`] is only ever taken if it is named here.
    pub tier: Tier,
    pub allows_network: bool,
    /// Files and directories that commands may really change. They are absolute and free of links.
    pub writable: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Network {
    /// Only what the command itself starts can be reached.
    #[default]
    Closed,
    /// Any address can be asked for a download. No Unix socket of the host can be reached.
    Downloads,
    Open,
}

#[derive(Clone, Debug)]
pub struct Sandbox {
    pub(crate) tier: Tier,
    pub(crate) policy: Policy,
    /// Why the best tier does not work here.
    obstacle: Option<String>,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("this machine allows no sandbox (namespaces: {namespaces}; Landlock: {landlock})")]
pub struct Unavailable {
    namespaces: String,
    landlock: String,
}

impl Unavailable {
    /// Whole sentences, of which the first begins in lower case.
    pub fn explain(&self) -> String {
        format!(
            "no experiment is made, since {self}. `etio doctor` tells how to get one. With \
             --no-sandbox, experiments run with your full rights."
        )
    }
}

impl Sandbox {
    /// Starts a shell under each tier in turn, since only that shows what the system's policies allow.
    pub fn detect(policy: Policy) -> Result<Self, Unavailable> {
        let best = Self { tier: policy.tier, policy, obstacle: None };
        match best.try_out() {
            Ok(()) => Ok(best),
            Err(error) if best.tier == Tier::Namespaces => best.without_namespaces(&error),
            Err(error) => {
                Err(Unavailable { namespaces: "not tried".to_owned(), landlock: error.to_string() })
            }
        }
    }

    pub(crate) fn without_namespaces(&self, cause: &io::Error) -> Result<Self, Unavailable> {
        let namespaces = cause.to_string();
        let second =
            Self { tier: Tier::Landlock, obstacle: Some(namespaces.clone()), ..self.clone() };
        match second.try_out() {
            Ok(()) => Ok(second),
            Err(error) => Err(Unavailable { namespaces, landlock: error.to_string() }),
        }
    }

    fn try_out(&self) -> io::Result<()> {
        match self.tier {
            Tier::Namespaces => overlay::try_out(self),
            Tier::Landlock => launch::try_out(|shell| self.confine(shell, &[])),
            Tier::Unconfined => Ok(()),
        }
    }

    pub fn tier(&self) -> Tier {
        self.tier
    }

    /// Why namespaces are not used, if they were tried.
    pub fn obstacle(&self) -> Option<&str> {
        self.obstacle.as_deref()
    }

    /// For a command that needs no workspace: it sees the machine as it is, and can change only the
    /// `shared` directories.
    pub fn confine(&self, command: &mut Command, shared: &[&Path]) -> io::Result<Launch> {
        let access = Access { shared, ..Access::default() };
        match self.tier {
            Tier::Namespaces => {
                let dir = ScratchDir::new()?;
                let plan = overlay::plan(self, dir.path(), Default::default(), access)?;
                Ok(Launch::prepare(command, plan)?.holding(dir))
            }
            Tier::Landlock => Launch::prepare(command, copy::plan(self, None, access)?),
            Tier::Unconfined => Ok(Launch::unconfined()),
        }
    }

    pub(crate) fn network(&self, needed: Network) -> Network {
        if self.policy.allows_network { Network::Open } else { needed }
    }
}

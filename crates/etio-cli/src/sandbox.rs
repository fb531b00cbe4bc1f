//! The flags of every command that runs something in the sandbox.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use etio_core::Check;
use etio_sandbox::{Policy, Sandbox, Tier};

use crate::status::Usage;

/// Names the first tier to try, so that each can be tested on one machine.
const TIER_VARIABLE: &str = "ETIO_SANDBOX";

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Sandbox")]
#[group(id = "sandbox")]
pub(crate) struct Options {
    /// Let sandboxed runs use the network and this machine's sockets
    #[arg(long)]
    pub(crate) allow_network: bool,
    /// Let sandboxed runs change this file or directory on your disk. Can be repeated
    #[arg(long, value_name = "PATH")]
    pub(crate) allow_write: Vec<PathBuf>,
    /// Use no sandbox, so that old and mutated code runs with your full rights
    #[arg(long)]
    pub(crate) no_sandbox: bool,
}

impl Options {
    /// These flags, together with those from the settings. A relative path starts from `dir`.
    pub(crate) fn policy<'a>(
        &'a self,
        settings: impl Iterator<Item = &'a Self>,
        dir: &Path,
    ) -> Result<Policy> {
        let all = Vec::from_iter(settings.chain([self]));
        let paths = all.iter().flat_map(|it| &it.allow_write).map(|path| dir.join(path));
        let real = |path: PathBuf| {
            let problem = |error| {
                Usage(format!("--allow-write {}: {error}; create it first", path.display()))
            };
            path.canonicalize().map_err(problem)
        };
        let is_unconfined = all.iter().any(|it| it.no_sandbox);
        Ok(Policy {
            tier: if is_unconfined { Tier::Unconfined } else { first_tier()? },
            allows_network: all.iter().any(|it| it.allow_network),
            writable: paths.map(real).collect::<Result<_, _>>()?,
        })
    }
}

fn first_tier() -> Result<Tier, Usage> {
    match env::var(TIER_VARIABLE).unwrap_or_default().as_str() {
        "" | "namespaces" => Ok(Tier::Namespaces),
        "landlock" => Ok(Tier::Landlock),
        "seatbelt" => Ok(Tier::Seatbelt),
        other => Err(Usage(format!(
            "{TIER_VARIABLE} is `namespaces`, `landlock` or `seatbelt`, not `{other}`"
        ))),
    }
}

/// For `etio doctor`.
pub(crate) fn check() -> Result<Check> {
    let subject = "A sandbox for test runs";
    Ok(match Sandbox::detect(Policy { tier: first_tier()?, ..Policy::default() }) {
        Ok(sandbox) if sandbox.tier() == Tier::Namespaces => {
            Check::new(subject, Ok("namespaces, at the project's own path".to_owned()), "")
        }
        Ok(sandbox) if sandbox.tier() == Tier::Seatbelt => {
            Check::new(subject, Ok("Seatbelt, in a copy of the project".to_owned()), "")
        }
        Ok(sandbox) => {
            let fallback_reason = match sandbox.fallback_reason() {
                Some(fallback_reason) => {
                    format!("they fail here ({fallback_reason}). To get them, {}", Sandbox::ADVICE)
                }
                None => format!("{TIER_VARIABLE} is set"),
            };
            let detail = format!(
                "Landlock and seccomp, in a copy of the project\nNamespaces would confirm more \
                 answers, but {fallback_reason}."
            );
            Check::new(subject, Ok(detail), "")
        }
        Err(error) => Check::new(subject, Err(error.to_string()), Sandbox::ADVICE),
    })
}

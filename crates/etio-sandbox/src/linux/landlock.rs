//! The second tier on Linux: commands run in a copy of the project, under Landlock and seccomp.

use std::io;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::process::Command;

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError,
    Scope, path_beneath_rules,
};

use super::launch::{self, Confinement};
use super::machine::{DEVICES, SHARED_MEMORY};
use super::rules::{FileRules, Rules};
use crate::backend::Backend;
use crate::launch::run_empty_shell;
use crate::policy::LaunchOptions;
use crate::{Access, Launch, Policy, WorkingCopy};

#[derive(Debug)]
pub(super) struct Landlock;

impl Landlock {
    pub(super) fn start(policy: &Policy) -> io::Result<Self> {
        let options = policy.launch_options(Access::default());
        run_empty_shell(|shell| Self.confine(shell, None, options))?;
        Ok(Self)
    }
}

impl Backend for Landlock {
    fn confine(
        &self,
        command: &mut Command,
        copy: Option<&WorkingCopy>,
        mut options: LaunchOptions,
    ) -> io::Result<Launch> {
        options.shared.extend(copy.map(|copy| copy.dir().to_owned()));
        let writable = [&options.shared[..], &options.writable].concat();
        let Ok(Some(ruleset)) = ruleset(&writable) else {
            return Err(io::Error::other("the kernel lacks it, or is older than 5.19"));
        };
        let files = FileRules::Paths { writable, mirror: copy.map(|copy| copy.mirror().clone()) };
        launch::prepare(command, Confinement::Landlock(ruleset), Rules::new(files, options))
    }
}

/// Builds the Landlock rules. On older kernels, the supervisor enforces the rules that they lack.
fn ruleset(writable: &[PathBuf]) -> Result<Option<OwnedFd>, RulesetError> {
    let writes = AccessFs::from_write(ABI::V3);
    let terminals = ["/dev/ptmx", "/dev/pts"];
    let ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(ABI::V2))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(writes)?
        .scope(Scope::Signal)?
        .create()?
        .add_rules(path_beneath_rules(writable, writes))?
        .add_rules(path_beneath_rules([SHARED_MEMORY], writes))?
        .add_rules(path_beneath_rules(DEVICES.iter().chain(&terminals), AccessFs::WriteFile))?;
    Ok(ruleset.into())
}

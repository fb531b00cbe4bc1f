//! Finds the best tier that this machine allows.

use std::io;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use crate::backend::Backend;
use crate::policy::LaunchOptions;
use crate::seatbelt::Seatbelt;
use crate::{Access, Launch, Policy, Tier, WorkingCopy, platform};

#[derive(Clone, Debug)]
pub struct Sandbox {
    pub(crate) tier: Tier,
    pub(crate) policy: Policy,
    pub(crate) backend: Arc<dyn Backend>,
    /// The better tiers that do not work here.
    rejected: Vec<RejectedTier>,
}

#[derive(Clone, Debug)]
struct RejectedTier {
    tier: Tier,
    reason: String,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("this machine allows no sandbox ({})", list_reasons(.0))]
pub struct Unavailable(Vec<RejectedTier>);

fn list_reasons(rejected: &[RejectedTier]) -> String {
    Vec::from_iter(rejected.iter().map(|it| format!("{}: {}", it.tier, it.reason))).join("; ")
}

impl Unavailable {
    /// Whole sentences, of which the first begins in lower case.
    pub fn explain(&self) -> String {
        format!(
            "nothing is rerun, since {self}. `etio doctor` tells how to get one. With \
             --no-sandbox, old and mutated code runs with your full rights."
        )
    }
}

impl Sandbox {
    /// What a user can do to get the best tier of this platform.
    pub const ADVICE: &str = platform::ADVICE;

    /// Starts a command under each tier in turn, since only that shows what the system allows.
    pub fn detect(policy: Policy) -> Result<Self, Unavailable> {
        let tiers = match platform::TIERS.iter().position(|&tier| tier == policy.tier) {
            Some(first) => &platform::TIERS[first..],
            None if matches!(policy.tier, Tier::Seatbelt | Tier::Unconfined) => &[policy.tier],
            None => platform::TIERS,
        };
        Self::first_working(tiers, policy.clone(), Vec::new())
    }

    /// Falls back to the next tier, because this one cannot hold the project for the given reason.
    pub(crate) fn next_best(&self, reason: &io::Error) -> Result<Self, Unavailable> {
        let position = platform::TIERS.iter().position(|&tier| tier == self.tier);
        let tiers = position.map_or(&[][..], |position| &platform::TIERS[position + 1..]);
        let mut rejected = self.rejected.clone();
        rejected.push(RejectedTier { tier: self.tier, reason: reason.to_string() });
        Self::first_working(tiers, self.policy.clone(), rejected)
    }

    fn first_working(
        tiers: &[Tier],
        policy: Policy,
        mut rejected: Vec<RejectedTier>,
    ) -> Result<Self, Unavailable> {
        for &tier in tiers {
            match start_backend(tier, &policy) {
                Ok(backend) => return Ok(Self { tier, policy, backend, rejected }),
                Err(error) => rejected.push(RejectedTier { tier, reason: error.to_string() }),
            }
        }
        Err(Unavailable(rejected))
    }

    pub fn tier(&self) -> Tier {
        self.tier
    }

    /// Why the sandbox fell back to a weaker tier. `None` if the first tier that was tried works.
    pub fn fallback_reason(&self) -> Option<&str> {
        self.rejected.first().map(|rejected| rejected.reason.as_str())
    }

    /// Confines a command that needs no workspace. It sees the host's files, and can change only
    /// the `shared` directories.
    pub fn confine(&self, command: &mut Command, shared: &[&Path]) -> io::Result<Launch> {
        let options = self.policy.launch_options(Access { shared, ..Access::default() });
        self.backend.confine(command, None, options)
    }
}

/// Fails unless the tier works on this machine.
fn start_backend(tier: Tier, policy: &Policy) -> io::Result<Arc<dyn Backend>> {
    match tier {
        Tier::Seatbelt => Ok(Arc::new(Seatbelt::start()?)),
        Tier::Unconfined => Ok(Arc::new(Unconfined)),
        Tier::Namespaces | Tier::Landlock => platform::start_backend(tier, policy),
    }
}

#[derive(Debug)]
struct Unconfined;

impl Backend for Unconfined {
    fn confine(
        &self,
        _: &mut Command,
        _: Option<&WorkingCopy>,
        _: LaunchOptions,
    ) -> io::Result<Launch> {
        Ok(platform::unconfined_launch())
    }
}

//! The place where experiments run: a snapshot of the user's working tree, and a sandbox around its
//! checkout.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use etio_git::{GitError, Id, Scratch, ScratchTemplate};
use etio_record::{Checkout, Rebuilds};
use etio_sandbox::{InitialState, Observed, Policy, Sandbox, Tier, Unavailable};

use super::suite::Suite;
use crate::error::{Result, WhyError};
use crate::state::TreeState;

/// Each correction costs a run and a new sandbox.
const MAX_CORRECTIONS: usize = 8;

pub(crate) struct TestWorkspace {
    /// Opened by the first experiment. It is declared first so that it is dropped before the
    /// scratch directory that it mounts.
    checkout: Option<Checkout>,
    pub(crate) scratch: Scratch,
    pub(crate) initial_state: Arc<InitialState>,
    /// The tree of the last build. At first that is the user's own build.
    built: Id,
    /// The temporary files of the user's that the tests turned out to need.
    temporary_inputs: BTreeSet<PathBuf>,
    /// How many [`Corrections`] have been applied.
    corrections: usize,
    /// The sandbox tier of the experiments so far, and the reason if it is not namespaces.
    tier: Option<(Tier, Option<String>)>,
    /// Runs in this workspace get other versions of packages.
    pub(super) installs_packages: bool,
    policy: Policy,
    sandbox: OnceCell<std::result::Result<Sandbox, Unavailable>>,
}

/// Fixes to the initial files of the sandbox, which runs have shown to be necessary.
#[derive(Clone, Default)]
pub(super) struct Corrections {
    /// How many runs have added a correction.
    count: usize,
    temporary_inputs: BTreeSet<PathBuf>,
    new_files: BTreeSet<PathBuf>,
}

/// Creates further workspaces, for experiments that run in parallel.
#[derive(Clone)]
pub(crate) struct WorkspaceTemplate {
    scratch: ScratchTemplate,
    initial_state: Arc<InitialState>,
    temporary_inputs: BTreeSet<PathBuf>,
    corrections: usize,
    policy: Policy,
    sandbox: OnceCell<std::result::Result<Sandbox, Unavailable>>,
}

impl WorkspaceTemplate {
    /// Runs in the new workspace do not see the `hidden` files.
    pub(super) fn instantiate(
        self,
        hidden: impl Iterator<Item = PathBuf>,
    ) -> Result<TestWorkspace> {
        let initial_state = self.initial_state.hiding(hidden);
        Ok(TestWorkspace {
            temporary_inputs: self.temporary_inputs,
            corrections: self.corrections,
            sandbox: self.sandbox,
            ..TestWorkspace::new(self.scratch.instantiate()?, initial_state, self.policy)
        })
    }
}

impl TestWorkspace {
    pub(crate) fn new(scratch: Scratch, initial_state: InitialState, policy: Policy) -> Self {
        Self {
            checkout: None,
            built: scratch.snapshot(),
            scratch,
            initial_state: Arc::new(initial_state),
            temporary_inputs: BTreeSet::new(),
            corrections: 0,
            tier: None,
            installs_packages: false,
            policy,
            sandbox: OnceCell::new(),
        }
    }

    pub(crate) fn sandbox(&self) -> Result<&Sandbox> {
        let sandbox = self.sandbox.get_or_init(|| Sandbox::detect(self.policy.clone()));
        sandbox.as_ref().map_err(|error| WhyError::NoSandbox(error.clone()))
    }

    /// The sandbox tier of the experiments so far, if there were any.
    pub(crate) fn tier(&self) -> Option<Tier> {
        self.tier.as_ref().map(|it| it.0)
    }

    /// Why this project could not use namespaces, although the machine supports them.
    pub(crate) fn fallback_reason(&self) -> Option<&str> {
        let is_allowed = self.sandbox().is_ok_and(|sandbox| sandbox.tier() == Tier::Namespaces);
        self.tier.as_ref()?.1.as_deref().filter(|_| is_allowed)
    }

    pub(super) fn allows_network(&self) -> bool {
        self.policy.allows_network
    }

    pub(crate) fn template(&self) -> WorkspaceTemplate {
        WorkspaceTemplate {
            scratch: self.scratch.template(),
            initial_state: self.initial_state.clone(),
            temporary_inputs: self.temporary_inputs.clone(),
            corrections: self.corrections,
            policy: self.policy.clone(),
            sandbox: self.sandbox.clone(),
        }
    }

    /// `None` for a state that is based on the working tree.
    pub(crate) fn real_commit(&self, state: TreeState) -> Option<Id> {
        Some(state.commit).filter(|&commit| commit != self.scratch.working_tree().id)
    }

    /// Makes the next run start from the user's own build.
    pub(crate) fn discard_builds(&mut self) {
        self.checkout = None;
        self.built = self.scratch.snapshot();
    }

    /// Checks out a state. Returns a description of anything that the user has but that this state
    /// lacks.
    pub(crate) fn check_out(
        &mut self,
        state: TreeState,
        rebuilds: Option<Rebuilds>,
    ) -> std::result::Result<Option<String>, GitError> {
        self.checkout.iter_mut().try_for_each(Checkout::end_trial)?;
        let mut is_renewed = None;
        if let Some(rebuilds) = &rebuilds {
            let changes =
                self.scratch.repository().changes_without_renames(self.built, state.tree)?;
            let affects_all = self.checkout.is_none() && rebuilds.needs_clean_build()
                || changes.iter().any(|change| rebuilds.affects_all(change.path()));
            is_renewed = affects_all.then_some(|path: &Path| rebuilds.is_compiled(path));
        }
        let working_tree = self.scratch.working_tree();
        let head =
            if state.commit == working_tree.id { working_tree.parents[0] } else { state.commit };
        let missing =
            self.scratch.check_out(head, state.tree, is_renewed.as_ref().map(|it| it as _))?;
        self.built = state.tree;
        Ok(missing)
    }

    /// Resets the sandbox for a run on the checked-out state. A run of the working tree also
    /// detects missing inputs.
    pub(crate) fn begin_run(
        &mut self,
        suite: &Suite,
        is_working_tree: bool,
    ) -> Result<&mut Checkout> {
        let checkout = match self.checkout.take() {
            Some(checkout) => checkout,
            None => {
                let Suite { command, recording, setup, .. } = *suite;
                let mut borrowed = self.scratch.borrowed_dirs();
                borrowed.extend(self.temporary_inputs.iter().cloned());
                let tree = (self.scratch.root(), borrowed);
                let state = self.initial_state.clone();
                let installs = self.installs_packages;
                Checkout::open(self.sandbox()?, state, tree, command, recording, setup, installs)
                    .map_err(GitError::from)?
            }
        };
        self.tier = Some((checkout.tier(), checkout.fallback_reason().map(str::to_owned)));
        let checkout = self.checkout.insert(checkout);
        checkout.reset(is_working_tree).map_err(GitError::from)?;
        Ok(checkout)
    }

    /// Returns whether the last run lacked temporary files that the user had, or saw files that
    /// only the user's own run had created. Such files are added to `corrections`.
    pub(super) fn find_corrections(
        &self,
        observed: &Observed,
        corrections: &mut Corrections,
    ) -> bool {
        let mut missing =
            self.checkout.as_ref().map_or(Vec::new(), |it| it.missing_inputs(observed));
        missing.retain(|path| !self.temporary_inputs.contains(path));
        if missing.is_empty() && observed.new_files.is_empty()
            || self.corrections == MAX_CORRECTIONS
        {
            return false;
        }
        corrections.count = MAX_CORRECTIONS.min(corrections.count.max(self.corrections) + 1);
        corrections.temporary_inputs.extend(missing);
        corrections.new_files.extend(observed.new_files.iter().cloned());
        true
    }

    /// Applies new corrections, so that later runs start from the right files.
    pub(super) fn correct_initial_state(&mut self, corrections: &Corrections) {
        if corrections.count > self.corrections {
            self.corrections = corrections.count;
            self.temporary_inputs.extend(corrections.temporary_inputs.iter().cloned());
            self.initial_state =
                Arc::new(self.initial_state.hiding(corrections.new_files.iter().cloned()));
            self.discard_builds();
        }
    }

    /// The checkout of the last run.
    pub(crate) fn checkout(&self) -> Result<&Checkout> {
        self.checkout.as_ref().ok_or_else(|| WhyError::Unprepared("has not run yet".to_owned()))
    }
}

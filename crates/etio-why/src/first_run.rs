//! The user's own run of their command, and the testbed for all that follows it.

use std::path::Path;

use etio_core::Watcher;
use etio_git::{GitError, Scratch, WorkTree};
use etio_record::{Generated, Recording, TestCommand, role_of};
use etio_sandbox::{Baseline, Tier};

use crate::Options;
use crate::error::Result;
use crate::executor::{Prepared, Sandboxed, Suite, Testbed};
use crate::history::State;

/// Without a repository there is none.
pub(crate) type MaybeTestbed = std::result::Result<Testbed, GitError>;

/// Runs the user's command in their own tree. This is the only run that is not confined.
pub(crate) fn first_run(
    command: &TestCommand,
    tree: std::result::Result<WorkTree, GitError>,
    options: &Options,
    watcher: &dyn Watcher,
) -> Result<(Recording, MaybeTestbed)> {
    // What the tests write must be taken neither for an uncommitted change nor for an input.
    let before = tree.and_then(|tree| {
        let mut generated = Generated::within(tree.root());
        let is_own = |path: &Path| options.own_files.iter().any(|own| path.starts_with(own));
        let scratch = Scratch::of(&tree, |path| is_own(path) || generated.includes(path))?;
        let baseline = Baseline::capture(tree.root(), &scratch.unversioned()?, role_of)?;
        Ok((scratch, baseline))
    });
    let recording = command.record(watcher)?;
    let testbed = before.and_then(|(scratch, baseline)| {
        let initial_state = baseline.settle(&scratch.unversioned()?)?;
        let mut policy = options.sandbox.clone();
        // A container's daemon is outside the namespaces, and would mount the user's own tree.
        if command.is_in_container() && policy.tier == Tier::Namespaces {
            policy.tier = Tier::Landlock;
        }
        Ok(Testbed::new(scratch, initial_state, policy))
    });
    match testbed {
        Ok(testbed)
            if command.further_attempt(1, &recording).is_some() && testbed.sandbox().is_ok() =>
        {
            let (recording, testbed) =
                record_until_it_fails(command, recording, testbed, options, watcher)?;
            Ok((recording, Ok(testbed)))
        }
        testbed => Ok((recording, testbed)),
    }
}

/// For a failure that a report tells of, and that did not show at once.
fn record_until_it_fails(
    command: &TestCommand,
    mut recording: Recording,
    mut testbed: Testbed,
    options: &Options,
    watcher: &dyn Watcher,
) -> Result<(Recording, Testbed)> {
    for attempt in 1.. {
        let Some(stage) = command.further_attempt(attempt, &recording) else { break };
        watcher.stage(stage);
        let suite = Suite::new(command, &recording, options, watcher);
        let today = State::of_working_tree(testbed.scratch.today(), &suite);
        let mut worker = Sandboxed::new(&suite, testbed);
        let (prepared, _) = worker.prepare(today)?;
        testbed = worker.testbed;
        let Prepared::Ready(_) = prepared else { break };
        match command.record_again(attempt, &recording, testbed.checkout()?, watcher)? {
            // A failure that the sandbox may have caused is not the one in the report.
            Some(again) if again.circumstances.observed.refusals.is_empty() => recording = again,
            _ => break,
        }
    }
    Ok((recording, testbed))
}

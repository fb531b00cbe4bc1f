//! The runtime for JavaScript and TypeScript on Node.js, under Jest, Vitest, Mocha and `node:test`.

mod builds;
mod copies;
mod dependencies;
mod info;
mod injection;
mod linters;
mod names;
mod packages;
mod scripts;
mod settings;
mod state;

use std::ffi::OsString;
use std::io;
use std::sync::LazyLock;

use etio_runs::Failure;
use regex::Regex;

use self::dependencies::Modules;
use self::info::{IMPORT_ERROR, INFO, SOURCE_EXTENSIONS};
use self::injection::NodeProbe;
use self::state::NodeState;
use crate::aggregator::Aggregator;
use crate::checkout::Checkout;
use crate::command::TestCommand;
use crate::launch::LaunchContext;
use crate::packages::PackageManager;
use crate::probe::Probe;
use crate::recording::Recording;
use crate::runtime::{JunitNameResolver, Runtime};
use crate::runtime_info::RuntimeInfo;

pub(super) struct Node;

impl Runtime for Node {
    fn info(&self) -> &'static RuntimeInfo {
        &INFO
    }

    fn probe(
        &self,
        context: &LaunchContext,
        _: &mut Aggregator,
    ) -> io::Result<Option<Box<dyn Probe>>> {
        if !context.may_run(&INFO, &SOURCE_EXTENSIONS) {
            return Ok(None);
        }
        Ok(Some(Box::new(NodeProbe::install(context)?)))
    }

    fn finish_recording(&self, command: &TestCommand, recording: &mut Recording) {
        if recording.has_runner_of(&INFO) {
            recording.runs.versions.extend(packages::versions(command));
        }
    }

    fn junit_name_resolver(&self, command: &TestCommand) -> Option<JunitNameResolver> {
        let dir = command.dir.clone();
        let root = command.root().to_owned();
        Some(Box::new(move |reported| names::find(reported, &dir, &root)))
    }

    fn build_commands(&self, earlier: &Recording, checkout: &Checkout) -> Vec<Vec<OsString>> {
        let Some(state) = earlier.runtime_state.get::<NodeState>() else { return Vec::new() };
        let copying = state.copies.iter().map(|copy| copy.command_line(checkout));
        copying.chain(builds::commands(&state.prebuilt, checkout)).collect()
    }

    fn backport_scripts(&self, working_tree: &str, older: &str) -> Option<String> {
        scripts::backport(working_tree, older)
    }

    fn may_have_own_coverage(&self, command: &TestCommand) -> bool {
        command.belongs_to(&INFO) || command.may_run_anything() && packages::is_in_package(command)
    }

    fn package_manager(
        &self,
        command: &TestCommand,
        recording: &Recording,
    ) -> Option<Box<dyn PackageManager>> {
        let has_run = recording.has_runner_of(&INFO);
        let may_have_run = recording.runtimes.is_empty() && command.may_run_anything();
        Some(Box::new((has_run || may_have_run).then(|| Modules::of(command, recording))??))
    }

    fn is_import_error(&self, failure: &Failure) -> bool {
        static PATTERN: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(IMPORT_ERROR).expect("the pattern is valid"));
        !failure.kind.contains("Assertion") && PATTERN.is_match(&failure.message)
    }

    fn is_use_of_absent_name(&self, failure: &Failure) -> bool {
        failure.kind == "AbsentAtThisRevision"
    }

    fn recording_advice(&self, command: &TestCommand) -> Option<&'static str> {
        command.belongs_to(&INFO).then_some(
            "etio supports Jest, Vitest, Mocha and node:test on Node.js 18 or later, if \
             NODE_OPTIONS reaches the tests and they do not run in a browser",
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_import_error_of_each_tool_is_recognised() {
        for (kind, message, expected) in [
            ("Error", "Cannot find module '../tax' from 'test/cart.test.js'", true),
            ("Error", "Failed to load url ../tax (resolved id: ../tax) in /p/a.test.ts", true),
            ("SyntaxError", "The module './cart.js' does not provide an export named 'tax'", true),
            ("TSError", "a.ts(1,10): error TS2305: Module has no exported member 'tax'.", true),
            ("AssertionError", "expected [Function] to throw 'Cannot find module'", false),
            ("TypeError", "Cannot read properties of undefined (reading 'tax')", false),
        ] {
            let failure = Failure { kind: kind.into(), message: message.into(), stack: Vec::new() };
            assert_eq!(Node.is_import_error(&failure), expected, "{message}");
        }
    }
}

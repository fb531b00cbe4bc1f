//! Makes CTest, Meson and GoogleTest run only the selected tests, and write their reports.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::process::Command;

use etio_runs::{Outcome, TestRun};

use super::build::{Build, dirs_of_run};
use super::info::INFO;
use super::{ctest, googletest, meson_test};
use crate::aggregator::Aggregator;
use crate::argv::program_name;
use crate::launch::{CommandExit, LaunchContext};
use crate::probe::Probe;
use crate::runtimes::native::Selector;
use crate::selection::JunitName;

/// An environment variable holds at most 128 KiB.
const MAX_FILTER_BYTES: usize = 100_000;

#[derive(Default)]
pub(super) struct CProbe {
    googletest_filter: Option<String>,
}

impl CProbe {
    /// After a GoogleTest program has crashed, selects the tests that had not yet run.
    fn select_remaining(
        &mut self,
        argv: &mut Vec<OsString>,
        context: &LaunchContext,
    ) -> Option<()> {
        let earlier = context.rerun?.earlier;
        let selector =
            |id: &str| Selector::recorded(earlier, id).filter(|it| it.googletest.is_some());
        let has_crashed =
            |test: &&TestRun| matches!(test.outcome, Outcome::Crashed | Outcome::TimedOut);
        let dead = Vec::from_iter(
            earlier.runs.tests.iter().filter(has_crashed).filter_map(|it| selector(&it.id)),
        );
        let launched = names(&dead, |test| test.launched.as_deref());
        let mut ended = Vec::from_iter(context.skipped.iter().filter_map(|it| selector(&it.id)));
        if let Some(launched) = &launched {
            ended.retain(|test| test.launched.as_deref().is_some_and(|it| launched.contains(it)));
            select_launched(argv, launched, context);
        }
        let all = names(&ended, |test| test.googletest.as_deref())?;
        // If the filter would be too long, only the crashed tests are skipped. The others may run
        // again, since their first outcome is kept.
        let fits = all.iter().map(|name| name.len() + 1).sum::<usize>() < MAX_FILTER_BYTES;
        let skipped = if fits { all } else { names(&dead, |test| test.googletest.as_deref())? };
        self.googletest_filter = googletest::skip(argv, &skipped);
        Some(())
    }
}

impl Probe for CProbe {
    fn select(&mut self, argv: &mut Vec<OsString>, context: &LaunchContext) {
        if program_name(&context.command.argv) == "ctest" {
            ctest::replace_absent_preset(argv, context);
        }
        if !context.skipped.is_empty() {
            self.select_remaining(argv, context);
            return;
        }
        let tests = Selector::of_selected(context, |JunitName { class, name }| Selector {
            launched: context.command.belongs_to(&INFO).then(|| name.clone()),
            googletest: context.command.may_run_anything().then(|| format!("{class}.{name}")),
            ..Selector::default()
        });
        let tests = Vec::from_iter(&tests);
        if let Some(names) = names(&tests, |test| test.launched.as_deref()) {
            select_launched(argv, &names, context);
        }
        if let Some(names) = names(&tests, |test| test.googletest.as_deref()) {
            self.googletest_filter = Some(googletest::select(argv, &names));
        }
    }

    fn inject(&mut self, command: &mut Command, context: &LaunchContext) {
        if context.command.cases.is_some() {
            return;
        }
        command.args(ctest::report_option(context).into_iter().flatten());
        command.args(ctest::timeout_option(context).into_iter().flatten());
        if context.command.may_run_anything()
            && context.roots.files(INFO.native_sources).next().is_some()
        {
            googletest::ask_for_reports(command, context);
        }
        if let Some(filter) = &self.googletest_filter {
            command.env("GTEST_FILTER", filter);
            if context.skipped.is_empty() {
                googletest::run_unsharded(command);
            }
        }
    }

    fn finish(
        self: Box<Self>,
        exit: CommandExit,
        context: &LaunchContext,
        aggregator: &mut Aggregator,
    ) {
        let build = match context.rerun {
            Some(rerun) => rerun.earlier.runtime_state.get::<Build>().cloned(),
            None => Build::of_run(context, exit.printed),
        };
        if let (Some(Build::Cmake(build)), Some(rerun)) = (&build, context.rerun) {
            build.learn_defaults(rerun.checkout);
        }
        build.into_iter().for_each(|build| aggregator.runtime_state.insert(build));
    }
}

/// The names of all the tests, or `None` if there are no tests or one of them has no such name.
fn names<'s>(
    tests: &[&'s Selector],
    name_of: fn(&Selector) -> Option<&str>,
) -> Option<BTreeSet<&'s str>> {
    let names = tests.iter().map(|test| name_of(test)).collect::<Option<BTreeSet<_>>>();
    names.filter(|names| !names.is_empty())
}

/// Selects tests of CTest or Meson. If another program starts the launcher, all of its tests run.
fn select_launched(argv: &mut Vec<OsString>, names: &BTreeSet<&str>, context: &LaunchContext) {
    match program_name(&context.command.argv) {
        "ctest" => ctest::select(argv, names),
        "meson" => {
            if let Some(dir) = dirs_of_run(context, "").pop() {
                meson_test::select(argv, names, &dir, context);
            }
        }
        _ => {}
    }
}

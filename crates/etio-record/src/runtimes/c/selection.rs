//! Has CTest, Meson and GoogleTest run only the chosen tests, and write their reports.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::process::Command;

use etio_runs::{Outcome, TestRun};

use super::build::Build;
use super::{C, FACTS, ctest, googletest, launchers, meson_test};
use crate::assembly::Assembly;
use crate::probe::{Exit, Probe, Setting};
use crate::runtimes::native::Selector;
use crate::selection::Reported;
use crate::words::program_name;

/// A variable holds at most 128 KiB.
const MAX_FILTER_BYTES: usize = 100_000;

#[derive(Default)]
pub(super) struct Selection {
    googletest_filter: Option<String>,
}

impl Selection {
    /// After a crash in a program of GoogleTest, only its later tests are left to run.
    fn select_remaining(&mut self, words: &mut Vec<OsString>, setting: &Setting) -> Option<()> {
        let earlier = setting.rerun?.earlier;
        let selector =
            |id: &str| Selector::recorded(earlier, id).filter(|it| it.googletest.is_some());
        let has_died =
            |test: &&TestRun| matches!(test.outcome, Outcome::Crashed | Outcome::TimedOut);
        let dead = Vec::from_iter(
            earlier.runs.tests.iter().filter(has_died).filter_map(|it| selector(&it.id)),
        );
        let launched = names(&dead, |test| test.launched.as_deref());
        let mut ended = Vec::from_iter(setting.skipped.iter().filter_map(|it| selector(&it.id)));
        if let Some(launched) = &launched {
            ended.retain(|test| test.launched.as_deref().is_some_and(|it| launched.contains(it)));
            select_launched(words, launched, setting);
        }
        let all = names(&ended, |test| test.googletest.as_deref())?;
        // What has ended well may run again, since its first outcome stands.
        let fits = all.iter().map(|name| name.len() + 1).sum::<usize>() < MAX_FILTER_BYTES;
        let skipped = if fits { all } else { names(&dead, |test| test.googletest.as_deref())? };
        self.googletest_filter = googletest::skip(words, &skipped);
        Some(())
    }
}

impl Probe for Selection {
    fn select(&mut self, words: &mut Vec<OsString>, setting: &Setting) {
        if program_name(&setting.command.words) == "ctest" {
            ctest::replace_absent_preset(words, setting);
        }
        if !setting.skipped.is_empty() {
            self.select_remaining(words, setting);
            return;
        }
        let tests = Selector::of_chosen(setting, |Reported { class, name }| Selector {
            launched: setting.command.is_of(&C).then(|| name.clone()),
            googletest: setting.command.may_run_anything().then(|| format!("{class}.{name}")),
            ..Selector::default()
        });
        let tests = Vec::from_iter(&tests);
        if let Some(names) = names(&tests, |test| test.launched.as_deref()) {
            select_launched(words, &names, setting);
        }
        if let Some(names) = names(&tests, |test| test.googletest.as_deref()) {
            self.googletest_filter = Some(googletest::select(words, &names));
        }
    }

    fn equip(&mut self, command: &mut Command, setting: &Setting) {
        if setting.command.driver.is_some() {
            return;
        }
        command.args(ctest::report_option(setting).into_iter().flatten());
        command.args(ctest::timeout_option(setting).into_iter().flatten());
        if setting.command.may_run_anything()
            && setting.roots.files(FACTS.native_sources).next().is_some()
        {
            googletest::ask_for_reports(command, setting);
        }
        if let Some(filter) = &self.googletest_filter {
            command.env("GTEST_FILTER", filter);
            if setting.skipped.is_empty() {
                googletest::run_unsharded(command);
            }
        }
    }

    fn finish(self: Box<Self>, exit: Exit, setting: &Setting, assembly: &mut Assembly) {
        let build = match setting.rerun {
            Some(rerun) => rerun.earlier.memory.get::<Build>().cloned(),
            None => Build::of_run(setting, exit.printed),
        };
        if let (Some(Build::Cmake(build)), Some(rerun)) = (&build, setting.rerun) {
            build.learn_defaults(rerun.checkout);
        }
        build.into_iter().for_each(|build| assembly.memory.insert(build));
    }
}

/// `None` unless there are tests, and each has such a name.
fn names<'s>(
    tests: &[&'s Selector],
    name_of: fn(&Selector) -> Option<&str>,
) -> Option<BTreeSet<&'s str>> {
    let names = tests.iter().map(|test| name_of(test)).collect::<Option<BTreeSet<_>>>();
    names.filter(|names| !names.is_empty())
}

/// Behind another program, a launcher runs all its tests.
fn select_launched(words: &mut Vec<OsString>, names: &BTreeSet<&str>, setting: &Setting) {
    match program_name(&setting.command.words) {
        "ctest" => ctest::select(words, names),
        "meson" => {
            if let Some(dir) = launchers::dirs_of_run(setting, "").pop() {
                meson_test::select(words, names, &dir, setting);
            }
        }
        _ => {}
    }
}

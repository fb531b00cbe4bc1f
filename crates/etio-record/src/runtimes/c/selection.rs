//! Has CTest and GoogleTest run only the chosen tests.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::process::Command;

use super::{C, ctest};
use crate::probe::{Probe, Setting};
use crate::runtimes::native::Selector;
use crate::selection::Reported;

#[derive(Default)]
pub(super) struct Selection {
    googletest_filter: Option<String>,
}

impl Probe for Selection {
    fn select(&mut self, words: &mut Vec<OsString>, setting: &Setting) {
        let is_ctest = setting.command.is_of(&C);
        let tests = Selector::of_chosen(setting, |Reported { class, name }| Selector {
            ctest: is_ctest.then(|| name.clone()),
            googletest: setting.command.may_run_anything().then(|| format!("{class}.{name}")),
            ..Selector::default()
        });
        let names = |name_of: fn(&Selector) -> Option<&str>| {
            let names = tests.iter().map(name_of).collect::<Option<BTreeSet<_>>>();
            names.filter(|names| !names.is_empty())
        };
        if let Some(names) = names(|test| test.ctest.as_deref()).filter(|_| is_ctest) {
            words.extend(["-R".into(), ctest::pattern(names.into_iter()).into()]);
        }
        if let Some(names) = names(|test| test.googletest.as_deref()) {
            words.retain(|word| !word.as_encoded_bytes().starts_with(b"--gtest_filter="));
            self.googletest_filter = Some(Vec::from_iter(names).join(":"));
        }
    }

    fn equip(&mut self, command: &mut Command, _: &Setting) {
        command.envs(self.googletest_filter.iter().map(|filter| ("GTEST_FILTER", filter)));
    }
}

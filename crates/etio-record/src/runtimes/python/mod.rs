//! The runtime for pytest and unittest on CPython.

mod copy;
mod info;
mod injection;
mod names;
mod packages;
mod settings;
mod state;

use std::ffi::OsString;
use std::io;
use std::path::Path;

use etio_runs::{Failure, TestRun};

use self::info::INFO;
use self::injection::PythonProbe;
use self::names::PythonNames;
use crate::adjustments::Relocation;
use crate::aggregator::Aggregator;
use crate::argv::{before_separator, joined, program_name};
use crate::command::TestCommand;
use crate::launch::LaunchContext;
use crate::packages::PackageManager;
use crate::probe::Probe;
use crate::recording::Recording;
use crate::runtime::{JunitNameResolver, Runtime};
use crate::runtime_info::RuntimeInfo;

pub(super) struct Python;

impl Runtime for Python {
    fn info(&self) -> &'static RuntimeInfo {
        &INFO
    }

    fn probe(
        &self,
        context: &LaunchContext,
        _: &mut Aggregator,
    ) -> io::Result<Option<Box<dyn Probe>>> {
        // If there is a runner, even a run without instrumentation needs the probe to select the
        // tests.
        if context.rerun.is_some_and(|it| it.is_without_probe && it.earlier.lacks_per_test_data()) {
            return Ok(None);
        }
        Ok(Some(Box::new(PythonProbe::install(context)?)))
    }

    fn junit_name_resolver(&self, command: &TestCommand) -> Option<JunitNameResolver> {
        let names = (command.belongs_to(&INFO) || command.may_run_anything())
            .then(|| PythonNames::new(command))?;
        Some(Box::new(move |reported| names.find(reported)))
    }

    fn download_command(&self, argv: &[OsString], _: &Recording) -> Option<Vec<OsString>> {
        download_command(argv)
    }

    fn package_manager(
        &self,
        command: &TestCommand,
        recording: &Recording,
    ) -> Option<Box<dyn PackageManager>> {
        Some(Box::new(packages::Environment::of(command, recording)?))
    }

    fn relocate(&self, relocation: &mut Relocation) -> io::Result<()> {
        copy::adjust(relocation)
    }

    fn is_import_error(&self, failure: &Failure) -> bool {
        matches!(&*failure.kind, "ImportError" | "ModuleNotFoundError")
    }

    fn is_use_of_absent_name(&self, failure: &Failure) -> bool {
        failure.kind == "AbsentAtThisRevision" || failure.message.contains("AbsentName")
    }

    fn recording_advice(&self, command: &TestCommand) -> Option<&'static str> {
        command.belongs_to(&INFO).then_some(
            "etio supports pytest and unittest on Python 3.8 or later, if PYTHONPATH reaches \
             the tests and Python runs without -I, -E or -S",
        )
    }

    fn import_hint(&self, command: &TestCommand, test: &TestRun) -> Option<String> {
        let failure = test.failure.as_ref().filter(|it| it.kind == "ModuleNotFoundError")?;
        let module = failure.message.split('\'').nth(1)?;
        let is_in = |dir: &Path| {
            dir.join(module).join("__init__.py").exists()
                || dir.join(format!("{module}.py")).exists()
        };
        let other_way = if is_in(&command.dir) {
            "run `python -m pytest`".to_owned()
        } else {
            let dir = ["src", "lib"].into_iter().find(|it| is_in(&command.dir.join(it)))?;
            format!("set PYTHONPATH={dir}")
        };
        Some(format!(
            "The tests cannot import `{module}`, the project's own code. Install it with \
             `pip install -e .`, or {other_way}."
        ))
    }

    fn install_advice(&self, command: &TestCommand, path: &Path) -> Option<String> {
        let name = path.file_name()?.to_str()?;
        let pins = ["requirements", "constraints"].iter().any(|part| name.contains(part));
        if pins && name.ends_with(".txt") {
            let absolute = command.root().join(path);
            let path = absolute.strip_prefix(&command.dir).ok()?;
            return Some(format!("pip install -r {}", path.display()));
        }
        let is_respected = name == "uv.lock" && program_name(&command.argv) == "uv";
        INFO.install_command(path).filter(|_| !is_respected)
    }
}

fn download_command(argv: &[OsString]) -> Option<Vec<OsString>> {
    let tool = match argv {
        [_, flag, module, ..] if flag == "-m" => module.to_str()?,
        _ => program_name(argv),
    };
    match tool {
        "nox" => Some(joined(before_separator(argv), &["--install-only"])),
        "tox" => Some(joined(before_separator(argv), &["--notest"])),
        "uv" if argv.get(1).is_some_and(|it| it == "run") => {
            Some(joined(&argv[..1], &["sync", "--inexact"]))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::argv::split;

    #[test]
    fn only_a_wrapper_has_a_step_that_downloads() {
        for (command, expected) in [
            ("python -m tox -e py312 -- -k cart", Some("python -m tox -e py312 --notest")),
            ("uv run pytest", Some("uv sync --inexact")),
            ("make test", None),
            ("pytest", None),
        ] {
            assert_eq!(download_command(&split(command)), expected.map(split), "{command}");
        }
    }
}

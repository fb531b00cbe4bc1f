//! Opens a [`Checkout`], with the tools and environment variables that each runtime needs in it.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use etio_sandbox::{InitialState, Project, Sandbox, WorkingCopy, Workspace};

use crate::adjustments::{Adjustments, Relocation};
use crate::checkout::Checkout;
use crate::command::TestCommand;
use crate::paths::{on_path, without_dots};
use crate::recording::Recording;
use crate::runtimes::runtimes;

impl Checkout {
    /// Opens a checkout of `tree`, which holds the files under test. The `borrowed` directories are
    /// those that git reads when it runs there.
    pub fn open(
        sandbox: &Sandbox,
        state: Arc<InitialState>,
        (tree, mut borrowed): (&Path, Vec<PathBuf>),
        command: &TestCommand,
        recording: &Recording,
        setup: Option<&str>,
        installs_packages: bool,
    ) -> io::Result<Self> {
        let mut probe_build_tools = Vec::new();
        for runtime in runtimes().filter(|_| recording.metadata.has_probe_build) {
            probe_build_tools.extend(runtime.probe_build_tools()?);
        }
        borrowed.extend(etio_process::cache_dir().filter(|it| !it.starts_with(command.root())));
        let arguments = named_paths(command, recording, setup);
        let project = Project { state: state.clone(), tree: tree.to_owned(), borrowed, arguments };
        let mut workspace = Workspace::open(sandbox, project)?;
        let may_install = setup.is_some() || installs_packages;
        let mut adjustments = match workspace.working_copy() {
            Some(copy) => relocate(copy, command, recording, may_install)?,
            None => Adjustments::default(),
        };
        adjustments.programs.extend(probe_build_tools);
        Self::new(workspace, state, tree, command, adjustments)
    }
}

/// Lets each runtime adapt its tools to a copy of the project at another path.
fn relocate(
    copy: &mut WorkingCopy,
    command: &TestCommand,
    recording: &Recording,
    may_install: bool,
) -> io::Result<Adjustments> {
    let adjustments = Adjustments::default();
    let mut relocation = Relocation { copy, command, recording, may_install, adjustments };
    runtimes().try_for_each(|runtime| runtime.relocate(&mut relocation))?;
    Ok(relocation.adjustments)
}

/// Every argument that may name a path which the tests need. Relative paths that lead out of the
/// project are added in absolute form.
fn named_paths(command: &TestCommand, recording: &Recording, setup: Option<&str>) -> Vec<OsString> {
    let cases = command.cases.iter().flat_map(|cases| &cases.cases);
    let mut argv = command.argv.clone();
    argv.extend(
        cases.flat_map(|case| &case.command).map(String::as_str).chain(setup).map(OsString::from),
    );
    let relative = argv.iter().filter(|arg| arg.as_encoded_bytes().starts_with(b".."));
    let mut paths = Vec::from_iter(relative.map(|arg| without_dots(&command.dir.join(arg))));
    paths.extend(command.argv[0].to_str().and_then(on_path));
    paths.extend(recording.metadata.interpreter.clone());
    paths.extend(recording.metadata.class_path.iter().cloned());
    argv.extend(paths.into_iter().map(OsString::from));
    argv
}

//! A project with a neighbour, and a workspace on it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use etio_core::Unwatched;
use etio_process::{Ended, ScratchDir};
use etio_sandbox::{
    Access, BuildLayout, FileRole, FileSnapshot, Network, Observed, Policy, Project, Sandbox, Tier,
    View, Workspace,
};

const NOBODY: u32 = 65534;

/// Runs a test under each tier. The superuser then runs all of it again as an ordinary user.
pub(crate) fn under_each_tier(test: impl Fn(Tier)) {
    test(Tier::Namespaces);
    test(Tier::Landlock);
    if !rustix::process::geteuid().is_root() {
        return;
    }
    // That user may not be able to reach the directory that this program is in.
    let home = ScratchDir::new().unwrap();
    let program = home.path().join("tests");
    assert!(
        Command::new("cp")
            .arg(std::env::current_exe().unwrap())
            .arg(&program)
            .status()
            .unwrap()
            .success()
    );
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    std::os::unix::fs::chown(home.path(), Some(NOBODY), Some(NOBODY)).unwrap();
    let mut again = Command::new(program);
    again.args(["--exact", std::thread::current().name().unwrap()]).uid(NOBODY).gid(NOBODY);
    again.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", home.path()).current_dir("/");
    let output = again.output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains("1 passed"), "as an ordinary user: {printed}");
}

pub(crate) fn sandbox(policy: Policy) -> Sandbox {
    let sandbox = Sandbox::detect(policy.clone()).unwrap();
    assert_eq!(sandbox.tier(), policy.tier, "{:?}", sandbox.fallback_reason());
    sandbox
}

fn classify(path: &Path, _: &View) -> FileRole {
    match (path.file_name().and_then(|it| it.to_str()), path.extension().and_then(|it| it.to_str()))
    {
        (Some("build"), _) => FileRole::BuildOutput { is_relocatable: true },
        (Some("target"), _) => {
            FileRole::BuildDir(&BuildLayout { output: &["*.o"], disposable: &["log"] })
        }
        (Some("packages"), _) => FileRole::Packages { is_relocatable: true },
        (_, Some("c")) => FileRole::BuildOutput { is_relocatable: true },
        (_, Some("pyc")) => FileRole::Bytecode { source: Some(path.with_extension("py")) },
        _ => FileRole::State,
    }
}

/// Has `project`, its neighbour `outside`, and `tree` with the files under trial.
pub(crate) struct Machine(ScratchDir);

impl Machine {
    pub(crate) fn new() -> Self {
        let machine = Self(ScratchDir::new().unwrap());
        machine.run("mkdir project outside tree");
        machine
    }

    pub(crate) fn path(&self, inner: &str) -> PathBuf {
        self.0.path().join(inner)
    }

    /// Outside the sandbox.
    #[track_caller]
    pub(crate) fn run(&self, script: &str) -> String {
        let output =
            Command::new("sh").args(["-ec", script]).current_dir(self.0.path()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// `users_command` is their own first run, in the project. A name with `versioned` in it is in git.
    pub(crate) fn workspace(&self, policy: Policy, users_command: &str) -> Workspace {
        let unversioned = || {
            let listed = self.run("ls -A project");
            Vec::from_iter(listed.lines().filter(|it| !it.contains("versioned")).map(PathBuf::from))
        };
        let snapshot =
            FileSnapshot::capture(&self.path("project"), &unversioned(), classify).unwrap();
        self.run(&format!("cd project; {users_command}"));
        let state = Arc::new(snapshot.settle(&unversioned()).unwrap());
        let project =
            Project { state, tree: self.path("tree"), borrowed: Vec::new(), arguments: Vec::new() };
        let mut workspace = Workspace::open(&sandbox(policy.clone()), project).unwrap();
        assert_eq!(workspace.tier(), policy.tier);
        workspace.reset().unwrap();
        workspace
    }

    pub(crate) fn launch(
        &self,
        workspace: &Workspace,
        words: &[&str],
        network: Network,
    ) -> (Ended, Observed) {
        let mut command = workspace.command(words, &self.path("project"));
        let launch =
            workspace.confine(&mut command, Access { network, ..Access::default() }).unwrap();
        let ended = launch.spawn(command).unwrap().wait(&Unwatched).unwrap();
        (ended, workspace.finish(launch))
    }

    /// Begins a trial, and gives what its script printed, with spaces for line ends.
    #[track_caller]
    pub(crate) fn trial(&self, workspace: &mut Workspace, script: &str) -> String {
        workspace.reset().unwrap();
        let (ended, observed) = self.launch(workspace, &["sh", "-ec", script], Network::Closed);
        assert!(ended.status.success(), "{:?}: {ended:?} {observed:?}", workspace.tier());
        Vec::from_iter(ended.output.lines()).join(" ")
    }
}

pub(crate) fn policy(tier: Tier) -> Policy {
    Policy { tier, ..Policy::default() }
}

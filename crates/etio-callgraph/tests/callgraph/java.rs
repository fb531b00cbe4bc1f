//! Helpers that compile and analyse Java programs for the tests.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use etio_callgraph::{CallGraph, Edge, Request, analyse, parts};
use etio_core::Unwatched;
use tempfile::TempDir;

/// A temporary directory, and the JDK that is used in it.
pub(crate) struct Java {
    pub(crate) home: PathBuf,
    dir: TempDir,
}

impl Java {
    pub(crate) fn on(release: u16) -> Self {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../scripts/jdk");
        let home = run(Command::new(script).arg(release.to_string())).trim().into();
        Self { home, dir: TempDir::new().unwrap() }
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.dir.path().join(path)
    }

    pub(crate) fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    /// Runs a shell command in the temporary directory, with the JDK's tools on `PATH`.
    pub(crate) fn shell(&self, line: &str) {
        let path = format!("{}/bin:{}", self.home.display(), std::env::var("PATH").unwrap());
        let mut command = Command::new("sh");
        command
            .args(["-ec", line])
            .env("PATH", path)
            .env("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1");
        run(command.current_dir(self.dir.path()));
    }

    /// Writes each source to a file with the given name, and compiles them all into `out`.
    pub(crate) fn compile(&self, options: &str, sources: &[(&str, &str)]) {
        sources.iter().for_each(|(name, text)| self.write(name, text));
        let names = Vec::from_iter(sources.iter().map(|source| source.0)).join(" ");
        self.shell(&format!("mkdir -p out; javac -nowarn -proc:none -d out {options} {names}"));
    }

    pub(crate) fn request(&self, inputs: &[&str]) -> Request {
        Request::new(inputs.iter().map(|input| self.path(input)).collect(), self.home.clone())
    }
}

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub(crate) fn graph(request: &Request) -> CallGraph {
    analyse(request, &Unwatched).unwrap()
}

pub(crate) fn error_message(request: &Request) -> String {
    analyse(request, &Unwatched).unwrap_err().to_string()
}

/// Shortens a method name to `Inner.name`, or to `lambda` for the body of a lambda.
pub(crate) fn short(method: &str) -> String {
    match parts(method) {
        (_, name, _) if name.starts_with("lambda$") => "lambda".to_owned(),
        (class, name, _) => format!("{}.{name}", class.rsplit(['/', '$']).next().unwrap()),
    }
}

pub(crate) fn arrow(edge: &Edge) -> String {
    format!("{} > {}", short(&edge.from), short(&edge.to))
}

pub(crate) fn callbacks(graph: &CallGraph) -> Vec<String> {
    let arrows = graph.edges.iter().filter(|edge| edge.kind.is_callback()).map(arrow);
    BTreeSet::from_iter(arrows).into_iter().collect()
}

pub(crate) fn reaches(graph: &CallGraph, method: &str) -> bool {
    graph.find(method).next().unwrap_or_else(|| panic!("no {method}")).reachable
}

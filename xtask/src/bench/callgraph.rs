//! Callback pairs and cost on real programs, and soundness on the JCG suite.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use clap::Args;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::run::{measured, printed};

const VARIANTS: [&[&str]; 4] =
    [&["--plain", "--algorithm=walk"], &["--algorithm=walk"], &["--algorithm=datareach"], &[]];

#[derive(Args)]
pub(crate) struct Programs {
    /// Directories with a `subject.json` of `main` and `jars`, and maybe a recording named `runs`
    #[arg(required = true)]
    subjects: Vec<PathBuf>,
    #[arg(long)]
    jdk: PathBuf,
    /// The class path of a program `Pairs JDK MAIN JAR...` that prints a line for each of WALA's
    /// pairs
    #[arg(long)]
    wala: Option<OsString>,
    /// The same for Tai-e
    #[arg(long)]
    tai_e: Option<OsString>,
    /// Leave out the analysis with no models, which may not end
    #[arg(long)]
    no_plain: bool,
}

#[derive(Args)]
pub(crate) struct Suite {
    /// A directory for each case, with a `case.json` of `target`, `main`, `libraries` and `calls`
    cases: PathBuf,
    #[arg(long)]
    jdk: PathBuf,
}

#[derive(Deserialize)]
struct Subject {
    main: String,
    jars: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct Case {
    target: PathBuf,
    /// A library has none.
    main: Option<String>,
    #[serde(default)]
    libraries: Vec<PathBuf>,
    calls: Vec<Expected>,
}

/// One `@DirectCall` or `@IndirectCall`. Classes are spelt `Lp/C;`.
#[derive(Deserialize)]
struct Expected {
    from: String,
    direct: bool,
    line: i64,
    name: String,
    descriptor: String,
    resolved: Vec<String>,
    prohibited: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Graph {
    reachable_methods: Vec<Caller>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Caller {
    method: Method,
    call_sites: Vec<Site>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Site {
    declared_target: Method,
    line: i64,
    targets: Vec<Method>,
}

#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "camelCase")]
struct Method {
    declaring_class: String,
    name: String,
    parameter_types: Vec<String>,
    return_type: String,
}

pub(crate) fn programs(arguments: &Programs, etio: &Path) -> Result<()> {
    for dir in &arguments.subjects {
        let Subject { main, jars } = read(&dir.join("subject.json"))?;
        println!("{}", dir.display());
        for options in &VARIANTS[usize::from(arguments.no_plain)..] {
            let mut command = Command::new(etio);
            command
                .args(["callgraph", "-j1", "--top=0", "--whole-budget=100000", "--main", &main])
                .args(*options)
                .args(dir.join("runs").exists().then_some("--runs=runs"));
            let (out, cost) =
                measured(command.arg("--jdk").arg(&arguments.jdk).args(&jars).current_dir(dir))?;
            let pairs = out.split_once("callbacks join ").and_then(|it| it.1.split('.').next());
            let seen =
                out.split_once("run time, and ").and_then(|it| it.1.split(" callback").next());
            let variant = options.join(" ");
            let pairs = pairs.context("etio's answer gives no count of callback pairs")?;
            let seen = seen.unwrap_or("?");
            println!(
                "  {variant:26}{pairs:>8} pairs {:7.2} s {:5.0} MB  {seen} seen",
                cost.cpu, cost.megabytes
            );
        }
        for (peer, class_path) in [("WALA", &arguments.wala), ("Tai-e", &arguments.tai_e)] {
            let Some(class_path) = class_path else { continue };
            let mut command = Command::new("java");
            command
                .args(["-Xmx5g", "-XX:+UseSerialGC", "-cp"])
                .arg(class_path)
                .arg("Pairs")
                .arg(&arguments.jdk);
            let (out, cost) = measured(command.arg(&main).args(&jars).current_dir(dir))?;
            println!(
                "  {:26}{:>8} pairs {:7.2} s {:5.0} MB",
                peer,
                out.lines().count(),
                cost.cpu,
                cost.megabytes
            );
        }
    }
    Ok(())
}

pub(crate) fn suite(arguments: &Suite, etio: &Path) -> Result<()> {
    let mut verdicts = BTreeMap::<_, BTreeSet<_>>::new();
    for entry in std::fs::read_dir(&arguments.cases)? {
        let dir = entry?.path();
        let case: Case = read(&dir.join("case.json"))?;
        let mut command = Command::new(etio);
        command
            .args(["callgraph", "--format=jcg", "--jdk"])
            .arg(&arguments.jdk)
            .arg(dir.join(&case.target));
        command.arg(
            case.main.as_ref().map_or("--entry=public".into(), |main| format!("--main={main}")),
        );
        for library in &case.libraries {
            command.arg("--lib").arg(dir.join(library));
        }
        let verdict = match printed(&mut command) {
            _ if case.calls.is_empty() => "with nothing to check",
            Ok(out) => serde_json::from_str::<Graph>(&out)?.verdict(&case.calls),
            Err(_) => "failed",
        };
        let name = dir.file_name().unwrap_or_default().to_string_lossy().into_owned();
        verdicts.entry(verdict).or_default().insert(name);
    }
    for (verdict, names) in verdicts {
        println!("{} {verdict}: {}", names.len(), Vec::from_iter(names).join(", "));
    }
    Ok(())
}

impl Graph {
    fn verdict(&self, calls: &[Expected]) -> &'static str {
        let found = calls.iter().map(|call| Some((call, self.classes_called(call)?)));
        let Some(found) = found.collect::<Option<Vec<_>>>() else { return "unsound" };
        if !found.iter().all(|(call, classes)| call.resolved.iter().all(|it| classes.contains(it)))
        {
            "unsound"
        } else if found
            .iter()
            .any(|(call, classes)| call.prohibited.iter().any(|it| classes.contains(it)))
        {
            "sound but imprecise"
        } else {
            "sound"
        }
    }

    /// A direct call matches by line and name, and an indirect one by any path. `None` if a
    /// direct call has no site, which is unsound even if the case names no target.
    fn classes_called(&self, call: &Expected) -> Option<BTreeSet<&String>> {
        let sites = BTreeMap::from_iter(
            self.reachable_methods.iter().map(|it| (&it.method, &it.call_sites)),
        );
        let is_caller = |it: &&Method| {
            let class = it.declaring_class.trim_start_matches('L').trim_end_matches(';');
            format!("{class}.{}{}", it.name, it.descriptor()) == call.from
        };
        let mut open = Vec::from_iter(sites.keys().copied().filter(is_caller));
        if call.direct {
            let mut own = open.iter().flat_map(|caller| sites[caller]);
            let site =
                own.find(|site| site.line == call.line && site.declared_target.name == call.name);
            return Some(site?.targets.iter().map(|it| &it.declaring_class).collect());
        }
        let mut reached = BTreeSet::new();
        while let Some(caller) = open.pop() {
            let targets =
                sites.get(caller).into_iter().copied().flatten().flat_map(|site| &site.targets);
            open.extend(targets.filter(|&target| reached.insert(target)));
        }
        reached.retain(|it| it.name == call.name && it.descriptor() == call.descriptor);
        Some(reached.into_iter().map(|it| &it.declaring_class).collect())
    }
}

impl Method {
    fn descriptor(&self) -> String {
        format!("({}){}", self.parameter_types.concat(), self.return_type)
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let unreadable = || format!("cannot read {}", path.display());
    serde_json::from_slice(&std::fs::read(path).with_context(unreadable)?).with_context(unreadable)
}

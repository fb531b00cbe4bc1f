//! Analyses each program under `java/` on the JDK that its directory names, and on later JDKs.
//!
//! A comment at the end of a line lists the methods that the line is expected to call. `=>` lists
//! all its indirect calls, and `->` all its direct calls. Constructors that are called directly and
//! static initialisers are ignored unless they are listed. `~>` lists some calls of either kind.

use std::collections::BTreeSet;
use std::fs;

use etio_callgraph::{Algorithm, CallGraph, EdgeKind, Entries, Request};

use crate::java::{Java, callbacks, graph, short};

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/callgraph/java");

#[test]
fn on_jdk_8() {
    check_all(8);
}

#[test]
fn on_jdk_17() {
    check_all(17);
}

#[test]
fn on_jdk_25() {
    check_all(25);
}

fn check_all(release: u16) {
    let java = Java::on(release);
    let dirs = [8, 17, 25].into_iter().filter(|&least| least <= release);
    let files = dirs.flat_map(|dir| fs::read_dir(format!("{SOURCES}/{dir}")).unwrap());
    let files = BTreeSet::from_iter(files.map(|file| file.unwrap().path()));
    let names = Vec::from_iter(files.iter().map(|file| file.display().to_string())).join(" ");
    java.shell(&format!("mkdir out; cp -r {SOURCES}/META-INF out; javac -nowarn -d out {names}"));
    let mut faults = Vec::new();
    for file in files {
        let name = file.file_stem().unwrap().to_str().unwrap();
        let request =
            Request { entries: vec![Entries::MainOf(name.into())], ..java.request(&["out"]) };
        let refined = graph(&request);
        assert_eq!((refined.jdk, &refined.warnings[..]), (release, &[][..]), "{name}");
        faults.extend(mismatches_in(&refined, name, &fs::read_to_string(&file).unwrap()));
        if name == "Slides" {
            assert_eq!(
                callbacks(&refined),
                ["Slides.appendA > A.toString", "Slides.appendB > B.toString"]
            );
        }
        assert_others_have_its_edges(refined, &request);
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// Describes each line of a program whose calls differ from those that its comment lists.
pub(crate) fn mismatches_in(graph: &CallGraph, program: &str, source: &str) -> Vec<String> {
    let lines = (1..).zip(source.lines());
    lines.filter_map(|(line, text)| mismatch(graph, program, line, text)).collect()
}

pub(crate) fn assert_others_have_its_edges(refined: CallGraph, request: &Request) {
    let mut narrower = refined;
    for algorithm in [Algorithm::DataReach, Algorithm::Walk, Algorithm::Rta] {
        let wider = graph(&Request { algorithm, ..request.clone() });
        assert!(calls(&narrower).is_subset(&calls(&wider)), "{:?}, {algorithm:?}", request.entries);
        narrower = wider;
    }
}

fn calls(graph: &CallGraph) -> BTreeSet<(&str, Option<u32>, &str)> {
    graph.edges.iter().map(|edge| (&*edge.from, edge.pc, &*edge.to)).collect()
}

fn mismatch(graph: &CallGraph, program: &str, line: u32, text: &str) -> Option<String> {
    let (sign, names) = text.split_once("// ")?.1.split_at_checked(2)?;
    let expected =
        BTreeSet::from_iter(names.split([',', ' ']).filter(|it| !it.is_empty()).map(String::from));
    let here =
        graph.edges.iter().filter(|edge| edge.line == Some(line) && edge.from.starts_with(program));
    let targets = |wanted: &dyn Fn(EdgeKind) -> bool| {
        BTreeSet::from_iter(
            here.clone().filter(|edge| wanted(edge.kind)).map(|edge| short(&edge.to)),
        )
    };
    let is_incidental = |name: &String| name.contains('<') && !expected.contains(name);
    let found = match sign {
        "=>" => {
            &targets(&|kind| kind != EdgeKind::Direct)
                - &targets(&|kind| kind == EdgeKind::Initializer)
                    .into_iter()
                    .filter(is_incidental)
                    .collect()
        }
        "->" => targets(&|kind| kind == EdgeKind::Direct)
            .into_iter()
            .filter(|it| !is_incidental(it))
            .collect(),
        _ => &targets(&|_| true) & &expected,
    };
    (found != expected).then(|| format!("{program}.java:{line}: {found:?} in {}", text.trim()))
}

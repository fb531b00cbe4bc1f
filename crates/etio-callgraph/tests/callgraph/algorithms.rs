//! Tests how the results of the algorithms differ.

use std::collections::BTreeSet;

use etio_callgraph::{Algorithm, CallGraph, EdgeKind, Request};

use crate::java::{Java, arrow, callbacks, graph, reaches};

const SLIDES: &str = include_str!("java/8/Slides.java");

#[test]
fn data_reachability_halves_the_slides_example() {
    let java = Java::on(17);
    java.compile("", &[("Slides.java", SLIDES)]);
    let pairs =
        |algorithm| callbacks(&graph(&Request { algorithm, ..java.request(&["out"]) })).len();
    assert_eq!([Algorithm::Refined, Algorithm::DataReach, Algorithm::Walk].map(pairs), [2, 2, 4]);

    let refined = graph(&java.request(&["out"]));
    let edge = refined.edges.iter().find(|edge| edge.kind == EdgeKind::Callback).unwrap();
    assert_eq!(
        Vec::from_iter(edge.via.iter().map(|it| crate::java::short(it))),
        ["StringBuffer.append", "String.valueOf"]
    );
    let caller = refined.method(&edge.from).unwrap();
    assert_eq!(
        (caller.file.as_deref(), caller.line, edge.line),
        (Some("Slides.java"), Some(9), Some(9))
    );
    let stored: CallGraph =
        serde_json::from_str(&serde_json::to_string(&refined).unwrap()).unwrap();
    assert_eq!(stored, refined);

    let starved = graph(&Request { budget: 1, ..java.request(&["out"]) });
    assert_eq!(starved.edges.iter().filter(|edge| edge.unrefined).count(), 4);
    assert!(starved.warnings[0].starts_with("2 calls ran over the --budget"));
    let by_types = graph(&Request { whole_budget: 1, ..java.request(&["out"]) });
    assert!(
        by_types.algorithm == Algorithm::Rta && by_types.warnings[0].contains("by types alone")
    );
    assert!(callbacks(&refined).iter().all(|it| callbacks(&by_types).contains(it)));
}

/// A plain analysis has no contexts, so it merges the boxes that the library allocates for
/// different callers.
#[test]
fn local_fields_keep_calls_apart_until_an_object_escapes() {
    let library = "package lib; public class Box {
        Object item; static Box last;
        public static void show(Object item) { Box box = new Box(); box.item = item; box.item.toString(); }
        public static void share(Object item, Runnable meanwhile) {
            Box box = new Box(); box.item = item; last = box; meanwhile.run(); box.item.toString();
        }
        public static void replace(Object item) { last.item = item; }
        public static void ignore(Object unused, Object item) { show(item); }
    }";
    let application = r#"package app; import lib.Box; class Main {
        static class A { public String toString() { return ""; } }
        static class B { public String toString() { return ""; } }
        static void a() { Box.show(new A()); }
        static void b() { Box.ignore(new A(), new B()); }
        static void shared() { Box.share(new A(), () -> Box.replace(new B())); }
        public static void main(String[] words) { a(); b(); shared(); }
    }"#;
    let java = Java::on(17);
    java.compile("", &[("Box.java", library), ("Main.java", application)]);
    let request =
        Request { is_plain: true, packages: vec!["app".into()], ..java.request(&["out"]) };
    let refined = [
        "Main.a > A.toString",
        "Main.b > B.toString",
        "Main.shared > A.toString",
        "Main.shared > B.toString",
        "Main.shared > lambda",
    ];
    assert_eq!(callbacks(&graph(&request)), refined);
    let basic = callbacks(&graph(&Request { algorithm: Algorithm::DataReach, ..request }));
    assert!(basic.contains(&"Main.b > A.toString".to_owned()));
}

#[test]
fn the_baseline_algorithms_resolve_calls_by_type() {
    let source = "class Main {
        interface Shape { void draw(); }
        static class Drawn implements Shape { public void draw() {} }
        static class Made implements Shape { public void draw() {} }
        static class Never implements Shape { public void draw() {} }
        public static void main(String[] words) { new Made(); Shape shape = new Drawn(); shape.draw(); }
    }";
    let java = Java::on(17);
    java.compile("", &[("Main.java", source)]);
    let drawn = |algorithm| {
        let graph = graph(&Request { algorithm, ..java.request(&["out"]) });
        ["Drawn.draw", "Made.draw", "Never.draw"].map(|method| reaches(&graph, method))
    };
    assert_eq!(drawn(Algorithm::Refined), [true, false, false]);
    assert_eq!(drawn(Algorithm::Rta), [true, true, false]);
    assert_eq!(drawn(Algorithm::Cha), [true, true, true]);
}

#[test]
fn no_algorithm_has_an_edge_that_a_less_precise_one_lacks() {
    let java = Java::on(17);
    let reflection = ("Reflection.java", include_str!("java/8/Reflection.java"));
    java.compile("", &[reflection, ("Containers.java", include_str!("java/8/Containers.java"))]);
    let calls = |algorithm, budget| {
        let edges = graph(&Request { algorithm, budget, ..java.request(&["out"]) }).edges;
        let is_cut = edges.iter().any(|edge| edge.unrefined);
        (BTreeSet::from_iter(edges.into_iter().map(|edge| (edge.from, edge.pc, edge.to))), is_cut)
    };
    let [walk, rta, cha] =
        [Algorithm::Walk, Algorithm::Rta, Algorithm::Cha].map(|it| calls(it, 0).0);
    assert!(walk.is_subset(&rta) && rta.is_subset(&cha));
    for budget in [30, 300, 5_000_000] {
        let (refined, is_cut) = calls(Algorithm::Refined, budget);
        let (basic, _) = calls(Algorithm::DataReach, budget);
        assert!(!refined.is_empty() && refined.is_subset(&basic) && basic.is_subset(&walk));
        assert_eq!(is_cut, budget < 1_000, "{budget}");
    }
}

#[test]
fn a_method_of_one_package_is_not_overridden_from_another() {
    let java = Java::on(17);
    let base = "package a; public class Base { void work() {} public void run() { work(); } }";
    let other = "package b; class Other extends a.Base {
        void work() {}
        public static void main(String[] words) { new Other().run(); }
    }";
    java.compile("", &[("Base.java", base), ("Other.java", other)]);
    let arrows = Vec::from_iter(graph(&java.request(&["out"])).edges.iter().map(arrow));
    assert!(
        arrows.contains(&"Base.run > Base.work".to_owned())
            && !arrows.concat().contains("Other.work")
    );
}

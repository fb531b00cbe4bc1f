//! Tests which methods are reported as possibly reachable, and which as unreachable.
//!
//! Each program under `java/possible` is a package of its own. A comment at the end of a line gives
//! the reason why the method there is possibly reachable, or says that it is `dead`.

use std::fs;

use etio_callgraph::{CallGraph, Entries, Method, Question, Request};

use crate::java::{Java, graph, short};

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/callgraph/java/possible");

#[test]
fn each_possibly_reachable_method_is_reported_with_its_reason() {
    let java = Java::on(17);
    java.shell(&format!("javac -nowarn -d out {SOURCES}/*.java; rm out/framework/*Gone.class"));
    java.shell("mkdir lib; cp -r out/framework lib");
    let beans = r#"<bean class="configured.Configured.Service" init="open"/>"#;
    java.write("out/configured/beans.xml", beans);
    let mut faults = Vec::new();
    for file in fs::read_dir(SOURCES).unwrap().map(|it| it.unwrap().path()) {
        let source = fs::read_to_string(&file).unwrap();
        let package = source.split([' ', ';']).nth(1).unwrap();
        let libraries = Vec::from_iter(source.contains("framework.").then(|| java.path("lib")));
        let graph = graph(&Request { libraries, ..java.request(&[&format!("out/{package}")]) });
        for (line, text) in (1..).zip(source.lines()) {
            let Some((_, expected)) = text.split_once("} // ") else { continue };
            let method = graph.methods.iter().find(|it| it.line == Some(line)).unwrap();
            let found = status(&graph, method);
            if found != expected {
                faults.push(format!("{} is {found}, not {expected}", method.name));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn status(graph: &CallGraph, method: &Method) -> &'static str {
    match graph.possibility(&method.name) {
        Some(possibility) => possibility.reason.name(),
        None if method.reachable => "reachable",
        None => "dead",
    }
}

fn answer(request: &Request, question: &Question) -> Vec<String> {
    let methods = graph(request).answer(question).unwrap().methods;
    methods.iter().map(|it| short(&it.name)).filter(|it| !it.ends_with("<init>")).collect()
}

#[test]
fn a_runners_conventions_count_only_while_tests_are_entries() {
    let source = r#"public class Checks extends junit.framework.TestCase {
        public static junit.framework.Test suite() { return new Checks("named"); }
        public Checks(String name) { super(name); }
        public void named() {}
        public void testIt() {}
        @org.junit.Ignore public void skipped() {}
        public void unused() {}
        public static void main(String[] words) {}
    }"#;
    let java = Java::on(17);
    java.compile("-cp /usr/share/java/junit4.jar", &[("Checks.java", source)]);
    let libraries = vec!["/usr/share/java/junit4.jar".into()];
    let request = Request { libraries, ..java.request(&["out"]) };
    assert_eq!(answer(&request, &Question::Unreachable), ["Checks.unused"]);
    assert_eq!(answer(&request, &Question::PossiblyReachable), ["Checks.named", "Checks.suite"]);
    let from_main = Request { entries: vec![Entries::Mains], ..request };
    assert_eq!(
        answer(&from_main, &Question::Unreachable),
        ["Checks.named", "Checks.skipped", "Checks.suite", "Checks.testIt", "Checks.unused"]
    );
}

#[test]
fn a_class_that_cannot_be_read_may_call_all_that_is_not_private() {
    let source = "class Main {
        static void shared() {}
        private static void own() {}
        public static void main(String[] words) {}
    }";
    let java = Java::on(17);
    java.compile("", &[("Main.java", source)]);
    let request = java.request(&["out"]);
    assert_eq!(answer(&request, &Question::Unreachable), ["Main.own", "Main.shared"]);
    java.write("out/Caller.class", b"\xca\xfe\xba\xbe");
    assert_eq!(answer(&request, &Question::Unreachable), ["Main.own"]);
}

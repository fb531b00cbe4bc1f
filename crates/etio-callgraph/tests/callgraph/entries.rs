//! Where the analysis starts.

use etio_callgraph::{Entries, Question, Request};

use crate::java::{Java, graph, reaches, refusal, short};

const JUNIT: &str = "/usr/share/java/junit4.jar:/usr/share/java/junit-jupiter-api.jar";

#[test]
fn tests_reach_through_their_fixtures() {
    let source = "class Shop { static void open() {} static void sell() {} static void dead() {} }
        class Four {
            @org.junit.Before public void prepare() { Shop.open(); }
            @org.junit.Test public void idles() {}
        }
        class Five {
            @org.junit.jupiter.api.Test void sells() { org.junit.jupiter.api.Assertions.assertAll(Shop::sell); }
            void helper() { Shop.dead(); }
        }
        class Three extends junit.framework.TestCase { public void testOpens() { Shop.open(); } }";
    let java = Java::on(17);
    java.compile(&format!("-cp {JUNIT}"), &[("Shop.java", source)]);
    let libraries = std::env::split_paths(JUNIT).collect();
    let graph = graph(&Request { libraries, ..java.request(&["out"]) });
    let tests = |of: &str| {
        let answer = graph.clone().answer(&Question::Tests { of: of.into() }).unwrap();
        let tests =
            answer.methods.iter().filter(|it| it.entry == Some(etio_callgraph::Entry::Test));
        Vec::from_iter(tests.map(|it| short(&it.name))).join(" ")
    };
    assert_eq!(
        ["Shop.open", "Shop.sell", "Shop.dead"].map(tests),
        ["Four.idles Three.testOpens", "Five.sells", ""]
    );
}

#[test]
fn annotations_make_entries_and_fill_fields() {
    let source = "@interface Component {} @Component @interface Controller {} @interface Inject {}
        interface Store { void save(); }
        class Disk implements Store { public void save() {} }
        @Controller class Orders { @Inject Store store; void place() { store.save(); } private void old() {} }";
    let java = Java::on(17);
    java.compile("", &[("Orders.java", source)]);
    let from = |name: &str| Request {
        entries: vec![Entries::Annotated(name.into())],
        ..java.request(&["out"])
    };
    let graph = graph(&from("Component"));
    assert_eq!(["Disk.save", "Orders.old"].map(|it| reaches(&graph, it)), [true, false]);
    assert_eq!(refusal(&from("Bean")), "no class or method is annotated with @Bean");
}

#[test]
fn a_library_is_entered_by_all_that_is_public() {
    let source = "package p; public class Api {
        public interface Sink { void put(); }
        static class Hidden implements Sink { public void put() {} }
        public static class Alike { public void put() {} }
        public static void drain(Sink sink) { sink.put(); }
        static void internal() {}
    }";
    let java = Java::on(17);
    java.compile("", &[("Api.java", source)]);
    let graph = graph(&java.request(&["out"]));
    assert!(graph.warnings[0].contains("all that is public") && !reaches(&graph, "Api.internal"));
    let callees =
        graph.answer(&Question::Callees { of: "Api.drain".into(), is_transitive: false }).unwrap();
    assert_eq!(
        Vec::from_iter(callees.edges.iter().map(|it| short(&it.to))),
        ["Alike.put", "Hidden.put"]
    );

    let main = |name: &str| {
        refusal(&Request { entries: vec![Entries::MainOf(name.into())], ..java.request(&["out"]) })
    };
    assert_eq!(main("p.Apy"), "the application has no class p.Apy; did you mean p.Api?");
    assert_eq!(main("Api"), "Api has no main method");
}

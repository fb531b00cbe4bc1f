//! Tests how entry points are chosen.

use etio_callgraph::{Entries, Question, Request};

use crate::java::{Java, arrow, error_message, graph, reaches, short};

const JUNIT: &str = "/usr/share/java/junit4.jar:/usr/share/java/junit-jupiter-api.jar:/usr/share/java/junit-jupiter-params.jar";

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
    assert_eq!(
        tests_of(source, ["open", "sell", "dead"]),
        ["Four.idles Three.testOpens", "Five.sells", ""]
    );
}

#[test]
fn tests_reach_through_extensions_sources_and_factories() {
    let source = r#"import java.util.stream.Stream; import org.junit.jupiter.api.*; import org.junit.jupiter.api.extension.*;
        import org.junit.jupiter.params.*; import org.junit.jupiter.params.provider.*;
        class Shop { static int a() { return 1; } static void b() {} static int c() { return 1; } static void d() {} static void e() {} }
        class Outer { @BeforeEach void open() { Shop.a(); } @Nested class Inner { @Test void nests() {} } }
        class Door implements BeforeEachCallback { public void beforeEach(ExtensionContext it) { Shop.b(); } }
        @ExtendWith(Door.class) class Extended { @Test void enters() {} }
        class Data { static Stream<Integer> all() { return Stream.of(Shop.c()); } }
        class Fed { @ParameterizedTest @MethodSource("Data#all") void takes(int it) {} }
        class Made { @TestFactory Stream<DynamicTest> makes() { return Stream.of(1).map(it -> DynamicTest.dynamicTest("", () -> Shop.d())); } }
        class Handed {
            static Stream<Arguments> all() { return Stream.of(Arguments.of((Runnable) Shop::e)); }
            @ParameterizedTest @MethodSource("all") void runs(Runnable it) { it.run(); }
        }"#;
    assert_eq!(
        tests_of(source, ["a", "b", "c", "d", "e"]),
        ["Inner.nests", "Extended.enters", "Fed.takes", "Made.makes", "Handed.runs"]
    );
}

/// Returns the tests that reach each of these methods of `Shop`.
fn tests_of<const N: usize>(source: &str, methods: [&str; N]) -> [String; N] {
    let java = Java::on(17);
    java.compile(&format!("-cp {JUNIT}"), &[("Shop.java", source)]);
    let libraries = std::env::split_paths(JUNIT).collect();
    let graph = graph(&Request { libraries, ..java.request(&["out"]) });
    methods.map(|name| {
        let answer = graph.clone().answer(&Question::Tests { of: format!("Shop.{name}") }).unwrap();
        let tests =
            answer.methods.iter().filter(|it| it.entry == Some(etio_callgraph::Entry::Test));
        Vec::from_iter(tests.map(|it| short(&it.name))).join(" ")
    })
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
    assert_eq!(error_message(&from("Bean")), "no class or method is annotated with @Bean");
}

#[test]
fn a_library_is_entered_by_all_that_is_public() {
    let source = "package p; public class Api {
        public interface Sink { void put(); }
        static class Hidden implements Sink { public void put() {} }
        public static class Alike { public void put() {} }
        public static void drain(Sink sink) { sink.put(); }
        static void internal() {}
        public static Runnable task() { return () -> handedOut(); }
        public static java.util.stream.Stream<String> all() { return java.util.stream.Stream.of(new String()).map(Api::streamed); }
        static void handedOut() {}
        static String streamed(String text) { return text; }
    }";
    let java = Java::on(17);
    java.compile("", &[("Api.java", source)]);
    let graph = graph(&java.request(&["out"]));
    assert!(graph.warnings[0].contains("every public method") && !reaches(&graph, "Api.internal"));
    assert!(reaches(&graph, "Api.handedOut") && reaches(&graph, "Api.streamed"));
    let callees =
        graph.answer(&Question::Callees { of: "Api.drain".into(), is_transitive: false }).unwrap();
    assert_eq!(
        Vec::from_iter(callees.edges.iter().map(|it| short(&it.to))),
        ["Alike.put", "Hidden.put"]
    );

    let main = |name: &str| {
        error_message(&Request {
            entries: vec![Entries::MainOf(name.into())],
            ..java.request(&["out"])
        })
    };
    assert_eq!(main("p.Apy"), "the application has no class p.Apy; did you mean p.Api?");
    assert_eq!(main("Api"), "Api has no main method");
}

#[test]
fn a_client_can_extend_a_class_that_a_public_subclass_exposes() {
    let api = "package api; public class Api {
        public interface Sink { void put(); }
        public static void drain(Sink sink) { sink.put(); }
    }";
    let exposed = "package other; public class Exposed extends Base {}
        class Base { public void put() {} }
        class Internal { public void put() {} }";
    let java = Java::on(17);
    java.compile("", &[("Api.java", api), ("Exposed.java", exposed)]);
    let question = Question::Callees { of: "Api.drain".into(), is_transitive: false };
    let callees = graph(&java.request(&["out"])).answer(&question).unwrap();
    assert_eq!(
        Vec::from_iter(callees.edges.iter().map(arrow)),
        ["Api.drain > Base.put", "Api.drain > Exposed.put", "Exposed.put > Base.put"]
    );
}

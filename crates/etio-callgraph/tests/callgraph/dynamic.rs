//! Tests code that is linked, loaded or deserialized at run time.
//!
//! The programs under `java/dynamic/` state their expected calls in the comments that `examples`
//! describes. Each program is also run, to prove that it is valid.

use std::fs;

use etio_callgraph::{CallGraph, Entries, Request};

use crate::examples::{assert_others_have_its_edges, mismatches_in};
use crate::java::{Java, graph, reaches, short};

const STORED: &str = include_str!("java/dynamic/Stored.java");
const LOADERS: &str = include_str!("java/dynamic/Loaders.java");
const LINKED: &str = include_str!("java/dynamic/Linked.java");
const LINKER: &str = include_str!("java/dynamic/Linker.java");
const REWRITER: &str = include_str!("java/dynamic/Rewriter.java");

#[test]
fn a_serializable_lambda_keeps_what_it_captures() {
    let java = Java::on(17);
    java.compile("", &[("Stored.java", STORED)]);
    java.shell("java -cp out 'Stored$Writer'; java -cp out 'Stored$Reader'");
    check_stored(&java);
}

#[test]
fn a_lambda_is_read_back_as_scala_does_it() {
    let java = Java::on(8);
    java.compile("", &[("Stored.java", STORED)]);
    rewrite(&java, "Stored$Writer");
    check_stored(&java);
}

fn check_stored(java: &Java) {
    let both = checked(&java.request(&["out"]), "Stored", STORED);
    assert_eq!(both.warnings, [""; 0]);
    let entries = vec![Entries::MainOf("Stored$Reader".into())];
    let reader = graph(&Request { entries, ..java.request(&["out"]) });
    let reached = ["Captured.readObject", "Captured.use", "Captured.writeObject"];
    assert_eq!(reached.map(|method| reaches(&reader, method)), [true, true, false]);
}

#[test]
fn a_class_loader_defines_constants_and_classes_of_the_class_path() {
    let java = Java::on(17);
    for origin in ["Array", "Text", "File", "Url"] {
        let source = format!(
            "public class From{origin} implements Runnable {{
                public void run() {{ Loaders.from{origin}(); }}
            }}"
        );
        java.write(&format!("From{origin}.java"), source);
    }
    java.compile("From*.java", &[("Loaders.java", LOADERS)]);
    java.shell(
        "mkdir plugins; mv out/FromFile.class out/FromUrl.class plugins; mv out/From*.class .
        base64 < FromText.class | tr -d '\\n' > text",
    );
    let bytes = fs::read(java.path("FromArray.class")).unwrap();
    let array = Vec::from_iter(bytes.iter().map(|byte| byte.cast_signed().to_string())).join(", ");
    let text = fs::read_to_string(java.path("text")).unwrap();
    let source = LOADERS.replace("/* FromArray */", &array).replace("/* FromText */", &text);
    java.compile("", &[("Loaders.java", &source)]);
    java.shell("java -cp out Loaders");
    let request = Request { libraries: vec![java.path("plugins")], ..java.request(&["out"]) };
    assert_eq!(checked(&request, "Loaders", LOADERS).warnings, [""; 0]);
}

#[test]
fn invokedynamic_calls_what_its_bootstrap_method_links() {
    let java = Java::on(8);
    java.compile("", &[("Linked.java", LINKED), ("Linker.java", LINKER)]);
    rewrite(&java, "Linked");
    java.shell("mkdir runtime; mv out/Linker.class runtime; java -cp out:runtime Linked");
    let libraries = vec![java.path("runtime")];
    let request = Request { libraries, keeps_whole: true, ..java.request(&["out"]) };
    let graph = checked(&request, "Linked", LINKED);
    assert_eq!(graph.warnings, ["calls that Linker.link links at run time may be missing"]);

    // In the whole program's graph, the invocation of a handle is also a call of its target.
    let main = graph.whole.iter().find(|it| short(&it.method) == "Linked.main").unwrap();
    let invocation = main.sites.iter().find(|it| it.declared.contains(".invokeExact(")).unwrap();
    let beside = main.sites.iter().filter(|site| site.pc == invocation.pc);
    assert_eq!(
        Vec::from_iter(beside.flat_map(|site| &site.targets).map(|it| short(it))),
        ["Targets.loaded", "MethodHandle.invokeExact"]
    );
}

fn rewrite(java: &Java, class: &str) {
    java.write("Rewriter.java", REWRITER);
    java.shell(&format!(
        "javac -XDignore.symbol.file Rewriter.java; java -cp . Rewriter 'out/{class}.class'"
    ));
}

fn checked(request: &Request, program: &str, source: &str) -> CallGraph {
    let graph = graph(request);
    assert_eq!(mismatches_in(&graph, program, source), [""; 0]);
    assert_others_have_its_edges(graph.clone(), request);
    graph
}

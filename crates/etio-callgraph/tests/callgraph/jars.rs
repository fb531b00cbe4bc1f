//! Tests the ways in which an application can be packaged.

use etio_callgraph::Request;

use crate::java::{Java, callbacks, graph, reaches};

const LIBRARY: &str =
    "package lib; public class Runner { public static void run(Runnable task) { task.run(); } }";
const APPLICATION: &str = "package app; public class Main {
    static class Task implements Runnable { public void run() {} }
    static class Tool { public static void main(String[] words) {} }
    public static void main(String[] words) { lib.Runner.run(new Task()); }
}";

#[test]
fn a_library_is_found_wherever_it_is_packed() {
    let java = Java::on(17);
    java.compile("", &[("Runner.java", LIBRARY), ("Main.java", APPLICATION)]);
    java.write("thin.mf", "Main-Class: app.Main\nClass-Path: gone.jar libs/lib.jar\n");
    java.write(
        "boot.mf",
        "Main-Class: org.springframework.boot.loader.JarLauncher\nStart-Class: app.Main\n",
    );
    java.shell(
        "mkdir libs; jar cf libs/lib.jar -C out lib; jar cfm thin.jar thin.mf -C out app
         for kind in BOOT WEB; do
             mkdir -p $kind/$kind-INF/classes; cp -r out/app $kind/$kind-INF/classes; cp -r libs $kind/$kind-INF/lib
         done
         jar cfm boot.jar boot.mf -C BOOT .; jar cf web.war -C WEB .
         (echo '#!/bin/sh'; cat boot.jar) > executable.jar",
    );
    let requests = [
        java.request(&["thin.jar"]),
        java.request(&["boot.jar"]),
        java.request(&["executable.jar"]),
        java.request(&["web.war"]),
        java.request(&["WEB"]),
        Request { libraries: vec![java.path("libs")], ..java.request(&["out/app"]) },
        Request { packages: vec!["app.*".into()], ..java.request(&["out"]) },
    ];
    for (number, request) in requests.iter().enumerate() {
        let graph = graph(request);
        assert_eq!(
            (callbacks(&graph), &graph.warnings[..]),
            (vec!["Main.main > Task.run".into()], &[][..]),
            "{number}"
        );
        assert_eq!(reaches(&graph, "Tool.main"), number > 2, "a manifest chooses the main class");
    }
    assert!(callbacks(&graph(&java.request(&["out"]))).is_empty());

    let guessed = graph(&java.request(&["out/app"]));
    assert_eq!(callbacks(&guessed), ["Main.main > Task.run"]);
    assert!(guessed.is_complete && guessed.warnings[0].ends_with("--lib can add lib.Runner"));
}

#[test]
fn the_jdk_chooses_among_releases_and_modules_provide_services() {
    let java = Java::on(17);
    let main = |call: &str| {
        format!(
            "package p; public class Main {{
                public static class Task implements Runnable {{ public void run() {{}} }}
                static void old() {{}} static void recent() {{}}
                public static void main(String[] words) {{
                    {call}(); java.util.ServiceLoader.load(Runnable.class).forEach(Runnable::run);
                }}
            }}"
        )
    };
    java.compile("--release 8", &[("Main.java", &main("old"))]);
    let module = "module m { uses Runnable; provides Runnable with p.Main.Task; }";
    java.compile(
        "--release 11 -d out/META-INF/versions/11",
        &[("Main.java", &main("recent")), ("module-info.java", module)],
    );
    java.write("out/META-INF/MANIFEST.MF", "Multi-Release: true\n");
    let reached = |jdk| {
        let graph = graph(&Request { jdk, ..java.request(&["out"]) });
        assert_eq!(graph.warnings, [""; 0]);
        ["old", "recent", "Task.run"].map(|method| reaches(&graph, method))
    };
    assert_eq!(reached(java.home.clone()), [false, true, true]);
    assert_eq!(reached(Java::on(8).home), [true, false, false]);
}

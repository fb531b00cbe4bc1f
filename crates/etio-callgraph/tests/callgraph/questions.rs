//! Tests the queries on a call graph.

use etio_callgraph::Question;

use crate::java::{Java, arrow, graph, short};

const SOURCE: &str = "package p; class Main {
    static class Key implements Comparable<Key> { public int compareTo(Key other) { return leaf(1); } }
    static int leaf(int number) { return number; }
    static void leaf(String text) { leaf(text); }
    static void sort() { java.util.Arrays.sort(new Key[] {new Key()}); }
    public static void main(String[] words) { sort(); }
}";

#[test]
fn each_question_gives_its_part_of_the_graph() {
    let java = Java::on(17);
    java.compile("", &[("Main.java", SOURCE)]);
    let graph = graph(&java.request(&["out"]));
    let answer = |question| graph.clone().answer(&question);
    let arrows =
        |question| Vec::from_iter(answer(question).unwrap().edges.iter().map(arrow)).join(", ");
    let callers = |of: &str, is_transitive| Question::Callers { of: of.into(), is_transitive };

    for spelling in ["leaf", "Main.leaf", "p.Main#leaf(int)", "p/Main.leaf(I)I", "Main::leaf"] {
        assert_eq!(arrows(callers(spelling, false)), "Key.compareTo > Main.leaf");
    }
    assert_eq!(
        arrows(callers("Key.compareTo(Main$Key)", false)),
        "Key.compareTo > Key.compareTo, Main.sort > Key.compareTo"
    );
    assert!(arrows(callers("leaf", true)).contains("Main.main > Main.sort"));
    assert_eq!(
        arrows(Question::Callees { of: "main".into(), is_transitive: false }),
        "Main.main > Main.sort"
    );
    assert_eq!(
        arrows(Question::Path { from: "main".into(), to: "leaf".into() }),
        "Main.main > Main.sort, Main.sort > Key.compareTo, Key.compareTo > Key.compareTo, Key.compareTo > Main.leaf"
    );
    assert_eq!(arrows(Question::Path { from: "leaf".into(), to: "main".into() }), "");
    let dead = answer(Question::Unreachable).unwrap().methods;
    assert_eq!(Vec::from_iter(dead.iter().map(|it| short(&it.name))), ["Main.leaf"]);
    assert_eq!(
        answer(callers("Main.srot", false)).unwrap_err().to_string(),
        "the application has no method Main.srot; did you mean Main.sort?"
    );
}

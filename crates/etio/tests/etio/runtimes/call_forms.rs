//! `--calls`, on one program in each language: `top` calls `pick` with 0, 0, 1 and 0, and only
//! for 1 does that call `leaf`.

use super::calls;
use super::jvm::{CORE, FOUR};
use crate::project::{Project, UNITTEST};

const FORMS: [(&str, &[&str]); 3] = [
    ("contexts", &["top 1", "top>pick 4", "top>pick>leaf 1"]),
    ("shapes", &["top 1", "top>pick 1", "top>pick 3", "top>pick>leaf 1"]),
    ("ordered", &["top 1", "top>pick 1", "top>pick 1", "top>pick 2", "top>pick>leaf 1"]),
];
const PYTHON: &str = "\
import unittest
def leaf(): pass
def pick(deep):
    if deep: leaf()
class T(unittest.TestCase):
    def top(self):
        for deep in (0, 0, 1, 0): pick(deep)
    def busy(self):
        for _ in range(600_000): pick(1)
";

#[track_caller]
fn assert_forms(project: &Project, options: &[&str], runner: &[&str], id: &str) {
    for (form, expected) in FORMS {
        let runs = project.record(&[options, &["--calls", form]].concat(), runner).0;
        let found = calls(&runs, id);
        let below_top = found.iter().filter_map(|call| Some(&call[call.find("top")?..]));
        assert_eq!(Vec::from_iter(below_top), expected, "{form}");
        assert_eq!(runs.calls.name(), form);
    }
}

#[test]
fn python_keeps_each_form_and_falls_back_to_contexts() {
    let project = Project::on("3.12");
    project.write("test_it.py", PYTHON);
    let runner = |test| [&UNITTEST[..], &[test]].concat();
    for probe in ["--probe=native", "--probe=pure"] {
        assert_forms(&project, &[probe], &runner("test_it.T.top"), "test_it.T.top");
    }
    let (runs, ran) = project.record(&["--calls=ordered"], &runner("test_it.T.busy"));
    ran.says(0, "kept as contexts");
    assert_eq!(
        calls(&runs, "test_it.T.busy"),
        ["busy 1", "busy>pick 600000", "busy>pick>leaf 600000"]
    );
}

#[test]
fn compiled_programs_keep_each_form() {
    let project = Project::on("3.12");
    let body = "
        static void leaf() {}
        static void pick(int deep) { if (deep > 0) leaf(); }
        PUBLIC void top() { for (int at = 0; at < 4; at++) pick(at == 2 ? 1 : 0); }
    ";
    project.write("it.c", body.replace("PUBLIC", "") + "int main() { top(); }");
    project.shell("gcc $FLAGS it.c -o it");
    assert_forms(&project, &[], &["./it"], "./it");

    let class =
        format!("public class It {{ {} }}", body.replace("PUBLIC", "@org.junit.Test public"));
    project.write("It.java", class).shell(&format!("javac -cp {FOUR} It.java"));
    assert_forms(&project, &[], &["java", "-cp", &format!("{FOUR}:."), CORE, "It"], "It#top");
}

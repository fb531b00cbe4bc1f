//! What all commands share: usage errors, output files, colours and settings.

use crate::project::*;

const LOCATE: [&str; 2] = ["locate", "runs"];

fn with_runs() -> Project {
    let project = Project::on("3.12");
    project.write("runs", include_bytes!("../stored/version-1.runs"));
    project
}

#[test]
fn wrong_usage_says_what_to_do() {
    let project = with_runs();
    project.etio(&["locat"]).says(2, "'locate'");
    project.etio(&["why"]).says(2, "TEST COMMAND");
    project.etio(&["locate", "runs", "--ranker=ochia"]).says(2, "'ochiai'");
    project.etio(&["why", "--format=csv", "--", "pytest"]).says(2, "it has text, json");
    project.etio(&["why", "--timeout=soon", "--", "pytest"]).says(2, "such as 90, 30s or 5m");
    project.etio(&["record", "--", "pytest"]).says(2, "-o");
    project.etio(&["-C", "nowhere", "locate", "runs"]).says(1, "change directory to nowhere");
}

#[test]
fn a_file_is_written_whole_or_not_at_all() {
    let project = with_runs();
    assert_eq!(project.etio(&["locate", "runs", "-o", "out"]).succeeded(), "");
    let text = project.etio(&LOCATE).succeeded();
    assert_eq!(project.read("out"), text);
    project.etio(&["record", "-o", "out", "--", "false"]).says(1, "saw no test runner");
    assert_eq!(project.read("out"), text);
    project.etio(&["record", "-o", "no/out", "--", "touch", "ran"]).says(1, "cannot write no/out");
    assert_eq!(std::fs::read_dir(&project.root).unwrap().count(), 2);
}

#[test]
fn colours_come_only_when_asked_for_and_never_from_the_repository() {
    let project = Project::shop();
    project
        .write("shop/cart.py", format!("{}  # \x1b[2J\n", BAD.trim_end()))
        .commit("Wipe \x1b[2J");
    let why = |color| project.etio(&[&["why", color, "--"][..], &UNITTEST].concat()).succeeded();
    assert!(!why("--color=auto").contains('\x1b'));
    let colored = why("--color=always");
    assert!(colored.contains("\x1b[1m") && !colored.contains("\x1b[2J"));
    assert!(colored.contains(r"Wipe \u{1b}[2J"));
}

#[test]
fn settings_hold_however_they_were_saved_and_a_flag_overrides_them() {
    let project = with_runs();
    let settings = "version = 1\r\n[locate]\r\ntop = 2 # café\r\n";
    let utf16 = [0xfeff].into_iter().chain(settings.encode_utf16()).flat_map(u16::to_le_bytes);
    let suspects = |flags: &[&str]| {
        project
            .etio(&[&LOCATE[..], &["--format=jsonl"], flags].concat())
            .succeeded()
            .lines()
            .count()
    };
    for saved in [format!("\u{feff}{settings}").into_bytes(), utf16.collect()] {
        project.write("etio.toml", saved);
        assert_eq!((suspects(&[]), suspects(&["--top=3"])), (2, 3));
    }
}

#[test]
fn faulty_settings_get_their_line_and_the_nearest_name() {
    let project = with_runs();
    for (settings, message) in [
        ("[record]\ntimout = 5", "etio.toml:2: unknown field `timout`"),
        ("[record]\ntimout = 5", "did you mean `timeout`?"),
        ("[locate]\nranker = “ochiai”", "use straight quotes"),
        ("version = 2\n[future]", "upgrade etio"),
    ] {
        project.write("etio.toml", settings).etio(&LOCATE).says(1, message);
    }
}

//! Each kind of fault, through all three steps.

use super::*;

#[track_caller]
fn cause(file: &str, flags: &[&str], runs: &[&str], options: &[&str]) -> (Value, Value) {
    let project = built(file, flags);
    let found = isolate(&project, runs, options);
    (assert_finds(&project, file, &found), found)
}

/// The suspect on the line that ends with the mark.
#[track_caller]
fn marked(project: &Project, file: &str, found: &Value, mark: &str) -> Value {
    let line = project.read(file).lines().position(|line| line.ends_with(mark)).unwrap() + 1;
    found["suspects"].as_array().unwrap().iter().find(|it| it["line"] == line).unwrap().clone()
}

#[test]
fn a_heap_overwrite_is_found_from_the_abort_in_free() {
    let (first, found) = cause("heap.c", &[], &HEAP, &[]);
    assert_eq!(found["failure"]["text"], "crashes with SIGABRT");
    assert_mentions(&first, "just outside a heap block");
    assert_mentions(&first["detectors"], r#"["diduce","accmon","loopcount"]"#);
    let count = |key: &str| found["counts"][key].as_u64().unwrap();
    assert!(count("initial") > count("isolated") && count("isolated") > count("validated"));
    assert!(count("validated") > 0);
}

#[test]
fn a_stack_overwrite_in_strcpy_is_blamed_on_its_caller() {
    let long = format!("./stack {}", "a".repeat(60));
    for flags in [&["-O0"][..], &["-O2", "-fstack-protector-all"]] {
        let (first, _) =
            cause("stack.c", flags, &["./stack Ann", "./stack Bernadette", &long], &[]);
        assert_mentions(&first, "a return address");
        assert_mentions(&first, "skipping the call");
    }
}

#[test]
fn a_global_overwrite_comes_with_its_path() {
    let runs = ["./global hey", "./global wonderful", "./global abcdefghijklmnopqrstuvwx"];
    let (first, found) = cause("global.c", &[], &runs, &[]);
    assert_mentions(&first, "past the end of its object");
    assert_eq!(first["path"].as_array().unwrap().last(), Some(&found["failure"]["stack"][0]));
}

#[test]
fn an_overwrite_inside_a_struct_takes_a_range_of_stores() {
    let project = built("field.c", &[]);
    project.write("right", "abcdefgh has 100\n");
    let runs = ["./field Ann", "./field Bernard", "./field abcdefghij"];
    let found = isolate(&project, &runs, &["--expect=right"]);
    assert_eq!(found["failure"]["text"], "gives wrong output from byte 14");
    assert_mentions(&assert_finds(&project, "field.c", &found), "from execution 9 of 10");
}

#[test]
fn a_use_after_free_is_blamed_on_the_free() {
    let runs = ["./freed 1 2 3", "./freed 7 50 9 4", "./freed 1 -2 3"];
    assert_mentions(&cause("freed.c", &[], &runs, &[]).0, "used afterwards");
}

#[test]
fn wrong_output_is_followed_through_a_branch() {
    let project = grades(&[]);
    let first =
        assert_finds(&project, "grades.c", &isolate(&project, &GRADES, &["--expect=right"]));
    assert_mentions(&first, "through a branch");
}

#[test]
fn the_right_output_confirms_no_line_if_several_give_it() {
    let project = grades(&[]);
    let found = isolate(&project, &GRADES, &["--expect=right", "--top=1"]);
    assert!(found["counts"]["successes"].as_u64() > Some(1), "{found:#}");
    let report = |found: &Value| {
        project.write("found.json", found.to_string());
        project.etio(&["report", "found.json"]).succeeded()
    };
    let text = report(&found);
    assert!(text.contains("\nNot confirmed: skipping the first suspect"), "{text}");
    assert!(text.contains("The same holds for"), "{text}");

    let mut alone = found.clone();
    alone["counts"]["successes"] = 1.into();
    assert!(report(&alone).contains("\nConfirmed"));
    alone["counts"]["untried"] = 2.into();
    let text = report(&alone);
    assert!(text.contains("\nNot confirmed") && text.contains("2 other lines untried"), "{text}");
}

#[test]
fn without_a_success_a_missing_check_is_found_in_the_function_that_crashes() {
    let project = built("shares.c", &[]);
    let runs = ["./shares one two", "./shares a1 strength", "./shares one 42"];
    let found = isolate(&project, &runs, &["--experiments=0"]);
    let fault = marked(&project, "shares.c", &found, "// FAULT");
    assert_eq!(fault["rank"], 1, "{found:#}");
    assert_mentions(&fault, "the run fails in this function");
}

#[test]
fn a_hang_is_found_at_its_loop() {
    let runs = ["./hang 4", "./hang 20", "./hang 7"];
    let found = isolate(&built("hang.c", &[]), &runs, &["--timeout=3s"]);
    let first = &found["suspects"][0];
    assert!(first["line"] == 7 && first["outcome"] == "no-crash", "{found:#}");
    assert_mentions(first, "leaves the loop");
    assert_eq!(found["failure"]["text"], "hangs");
    assert_eq!(found["failure"]["stack"][0]["function"], "steps");
}

#[test]
fn leaving_the_crashing_loop_is_no_success() {
    let project = built("orders.c", &[]);
    let runs = ["./orders 1 20 3", "./orders 50 4 0 6", "./orders 2 30 400 5"];
    let found = isolate(&project, &runs, &[]);
    assert_finds(&project, "orders.c", &found);
    let source = project.read("orders.c");
    for (line, _) in (1..).zip(source.lines()).filter(|it| it.1.ends_with("// LOOP")) {
        let suspects = found["suspects"].as_array().unwrap();
        let suspect = suspects.iter().find(|it| it["line"] == line).unwrap();
        assert_eq!(suspect["outcome"], "no-crash", "{suspect:#}");
    }
    assert_mentions(&found["suspects"], "avoiding the place of the failure");
}

#[test]
fn to_end_the_loop_after_the_crash_is_no_success_and_one_of_several_is_not_confirmed() {
    let project = built("rates.c", &[]);
    let runs = ["./rates 1 2 -1", "./rates 0 4 5 -1", "./rates 1 3 2 4 5 -1"];
    let found = isolate(&project, &runs, &[]);
    let end = marked(&project, "rates.c", &found, "// END");
    assert_eq!(end["outcome"], "no-crash", "{end:#}");

    project.write("found.json", found.to_string());
    let text = project.etio(&["report", "found.json"]).succeeded();
    assert!(text.contains("Not confirmed: with the first suspect instruction"), "{text}");
    assert!(text.contains("The same holds for"), "{text}");
}

#[test]
fn turning_off_the_programs_own_check_is_no_success() {
    let project = built("checked.c", &[]);
    let found = isolate(&project, &["./checked 2", "./checked 7", "./checked 9"], &[]);
    assert_finds(&project, "checked.c", &found);
    let is_confirmed = |found: &Value| {
        project.write("found.json", found.to_string());
        project.etio(&["report", "found.json"]).succeeded().contains("\nConfirmed")
    };
    assert!(is_confirmed(&found), "{found:#}");
    let mut without_anomaly = found.clone();
    without_anomaly["suspects"][0]["detectors"] = serde_json::json!([]);
    assert!(!is_confirmed(&without_anomaly));
    let check = marked(&project, "checked.c", &found, "// CHECK");
    assert_eq!(check["outcome"], "no-crash", "{check:#}");

    let runs = ["./checked 2 exit", "./checked 7 exit", "./checked 9 exit"];
    let first = &isolate(&project, &runs, &[])["suspects"][0];
    assert_eq!(first["outcome"], "no-crash", "{first:#}");
    assert_mentions(first, "reports no error");
}

#[test]
fn output_that_the_crash_kept_in_the_buffer_must_stay() {
    let found = isolate(&built("banner.c", &[]), &["./banner", "./banner loud"], &[]);
    let choice = found["suspects"].as_array().unwrap().iter().find(|it| it["line"] == 7).unwrap();
    assert_eq!(choice["outcome"], "no-crash", "{choice:#}");
    assert_mentions(choice, "lacks some of the failing run's output");
}

/// Its runtime calls `pthread_getattr_np`, which reads a map of memory that differs in each run.
#[test]
fn a_crash_in_rust_repeats_and_is_validated() {
    let (_, found) = cause("wild.rs", &[], &["./wild 1", "./wild 9"], &["--experiments=40"]);
    assert!(!found["warnings"].to_string().contains("does not repeat"), "{found:#}");
}

#[test]
fn a_panic_in_rust_is_traced_to_its_index() {
    let found =
        isolate(&built("months.rs", &[]), &["./months 1", "./months 6", "./months 11"], &[]);
    let first = &found["suspects"][0];
    assert!(first["line"] == 7 && first["outcome"] == "success", "{found:#}");
    assert!(!found.to_string().contains("return address"), "{found:#}");
    assert_eq!(found["failure"]["text"], "exits with status 101");
}

#[test]
fn one_shared_token_isolates_what_many_labels_do() {
    let project = built("heap.c", &[]);
    let counts = |labels| isolate(&project, &HEAP, &[labels, "--experiments=0"])["counts"].clone();
    let many = counts("--labels=64");
    assert!(many["isolated"].as_u64() > Some(0));
    assert_eq!(counts("--labels=1"), many);
}

#[test]
fn without_debug_information_a_suspect_is_a_symbol_and_an_offset() {
    let text = Ran::of(&mut isolating(&built("heap.c", &["-g0"]), &HEAP, &[])).succeeded();
    assert!(text.contains("   1  cubes+0x") && text.contains("a suspect skipped"), "{text}");
}

#[test]
fn the_newest_valgrind_finds_the_same() {
    let mut project = built("heap.c", &[]);
    project.bin = Path::new(&script("valgrind-newest", &[])).join("bin");
    assert_finds(&project, "heap.c", &isolate(&project, &HEAP, &[]));
}

#[test]
fn the_page_leads_from_the_cause_to_the_crash() {
    let project = built("global.c", &[]);
    let words = ["isolate", "--pass=./global hey", "--fail=./global abcdefghijklmnopqrstuvwx"];
    let statements = r#"import re; expect(page.locator(".steps").first).to_contain_text(re.compile(r"global\.c:\d+: \S"))"#;
    assert!(project.browse(&project.shown(&words, "html"), statements).starts_with("Caused by"));
    assert_eq!(project.valid_sarif(&project.saved_as("sarif"))[0]["ruleId"], "suspect");
}

#[test]
fn the_longest_streak_is_held_against_passing_ones_of_its_own_direction() {
    let project = built("streaks.c", &[]);
    for (longer, shorter, usual) in [("a", "b", 2), ("b", "a", 3)] {
        let failing = format!("./streaks {}{}", longer.repeat(60), shorter.repeat(30));
        let found = isolate(&project, &["./streaks aabbb", "./streaks bbbaa", &failing], &[]);
        assert_mentions(&found["suspects"], &format!("60 times in a row, but at most {usual} "));
    }
}

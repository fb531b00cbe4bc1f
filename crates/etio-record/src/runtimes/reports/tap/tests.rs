use super::read;

/// Summarises the tests and the read problems. In `text`, a `|` ends a line.
fn summary(text: &str) -> String {
    let Some(listing) = read(&text.replace('|', "\n"), false) else { return "no TAP".to_owned() };
    let tests = listing.tests().map(|it| format!("{} {:?}", it.run.id, it.run.outcome));
    Vec::from_iter(tests.chain(listing.read_problems.clone())).join(", ")
}

fn messages(text: &str) -> Vec<String> {
    let listing = read(text, false).unwrap();
    listing.tests().filter_map(|it| Some(it.run.failure.clone()?.message)).collect()
}

#[test]
fn other_output_is_not_taken_for_tap() {
    for text in [
        "ok|not ok",
        "ok 1 - a|not ok 2 - b",
        "ok  \tshop/cart\t0.01s|FAIL\tshop/tax",
        "1..3|okay",
        "t/a.t .. ok|t/b.t ..|Dubious, test returned 1 (wstat 256, 0x100)",
    ] {
        assert_eq!(summary(text), "no TAP", "{text}");
    }
}

#[test]
fn outcomes_and_names() {
    for (text, expected) in [
        ("make test|1..2|ok 1 - a|noise|not ok 2 b|ok done", "a Passed, b Failed"),
        ("ok|not ok|1..2", "test 1 Passed, test 2 Failed"),
        ("\u{feff}TAP version 14\r|ok 1 - a\r|1..1\r", "a Passed"),
        (
            "1..3|ok 1 a # SKIP no db|not ok 2 b # skipped|ok 3 # skip",
            "a Skipped, b Skipped, test 3 Skipped",
        ),
        (
            "1..3|not ok 1 a # TODO x|ok 2 b # todo|not ok 3 c # todos",
            "a Skipped, b Passed, c # todos Failed",
        ),
        (r"1..2|not ok 1 a \# TODO|not ok 2 b#skip", "a # TODO Failed, b#skip Failed"),
        ("1..2|ok 1 a # time=3ms|not ok 2 b # timeout after 2s", "a Passed, b Failed"),
        ("1..2|ok 1 a in 12ms|ok 2 b in 3ms # skip", "a Passed, b Skipped"),
        ("1..2|ok 1 ends in 12ms|ok 2 b", "ends in 12ms Passed, b Passed"),
        ("1..2|ok 2 b|ok 1 a", "b Passed, a Passed"),
        ("1..1|ok 1 a|1..1|not ok 1 a", "a Passed, a (2) Failed"),
        ("ok 1 a|1..1|ok 1 b|1..1|1..0 # SKIP none", "a Passed, b Passed"),
        ("1..1|not ok 1 a|  ---|  log: x|  ok 1 b|  Bail out!|  ...", "a Failed"),
    ] {
        assert_eq!(summary(text), expected, "{text}");
    }
}

#[test]
fn subtests_are_named_after_their_parents() {
    for (text, expected) in [
        (
            "# Subtest: p|    ok 1 a|    not ok 2 b|    1..2|not ok 1 p|1..1",
            "p > a Passed, p > b Failed",
        ),
        ("1..1|        not ok 1 a|    not ok 1 q|not ok 1 p", "p > q > a Failed"),
        ("1..2|    ok 1 a|ok 1 p|    ok 1 a|not ok 2 q", "p > a Passed, q > a Passed, q Failed"),
        ("1..1|    not ok 1 a|not ok 1 p # TODO", "p > a Skipped"),
        (
            "1..2|not ok 1 p # time=1ms {|    not ok 1 a|}|ok 2 q {|    ok 1 a|}",
            "p > a Failed, q > a Passed",
        ),
        ("1..2|ok 1 parses {|ok 2 b", "parses { Passed, b Passed"),
    ] {
        assert_eq!(summary(text), expected, "{text}");
    }
}

#[test]
fn comments_name_the_tests_only_in_the_style_of_tape() {
    for (text, expected) in [
        (
            "TAP version 13|# adds|ok 1 equal|ok 2 equal|# rounds|ok 3 a|not ok 4 b||1..4|# tests 4",
            "adds Passed, rounds Failed",
        ),
        ("TAP version 13|# adds|# result: 3|ok 1 equal|1..1", "adds Passed"),
        ("TAP version 13|# adds|ok 1 equal|TAP version 13||1..1", "adds Passed"),
        (
            "TAP version 13|# adds|ok 1 equal|# rounds|TypeError: x is null",
            "adds Passed, rounds Failed, the TAP of the command ends after 1 test, with no plan",
        ),
        ("TAP version 13|# random seed: 7|1..1|# Start of a|ok 1 /a/b", "/a/b Passed"),
        ("TAP version 13|# debug output|# Subtest: a|ok 1 - a|1..1", "a Passed"),
        ("TAP version 13|# SKIP logins|# failed logins|ok 1 equal|1..1", "failed logins Passed"),
        ("TAP version 13|not ok 1 a|# got 5|ok 2 b|1..2", "a Failed, b Passed"),
    ] {
        assert_eq!(summary(text), expected, "{text}");
    }
}

#[test]
fn a_stream_that_is_cut_off_says_so() {
    for (text, expected) in [
        ("1..3|ok 1 a", "a Passed, the TAP of the command has 1 test of 3 planned"),
        (
            "TAP version 13|ok 1 a|    ok 1 b",
            "a Passed, the TAP of the command ends after 1 test, with no plan",
        ),
        (
            "1..2|ok 1 a|Bail out! no db",
            "a Passed, the TAP of the command bailed out after 1 test (no db)",
        ),
        (
            "t/a.t ..|ok 1 - a|1..1|ok|t/b.t ..|Dubious, test returned 2|t/c.t .. skipped: no db",
            "t/a.t: a Passed, t/b.t Failed, the TAP of t/b.t ends after 0 tests, with no plan",
        ),
    ] {
        assert_eq!(summary(text), expected, "{text}");
    }
}

#[test]
fn messages_come_from_blocks_and_comments() {
    let block = "1..1\nnot ok 1 a\n  ---\n  duration_ms: 3.5\n  error: |-\n    too low\n  expected: 2\n  \
                 stack: |-\n    at a.js:1\n  ...\n";
    assert_eq!(messages(block), ["too low\nexpected: 2"]);
    assert_eq!(messages("1..2\nok 1\n# fine\nnot ok 2\n# got 5\n# tests 2\n# pass 1"), ["got 5"]);
    let tape = "TAP version 13\n# adds\nnot ok 1 equal\n  ---\n    actual: |-\n      5\n    at: a.js:1\n  ...\n\
                # rounds\nnot ok 2 truthy\n# next\nok 3 b\n1..3";
    assert_eq!(messages(tape), ["equal\nactual: 5", "truthy"]);
    let early = "#   Failed test 'b'\n#   at t/a.t line 3.\nt/a.t ..\nnot ok 1 - a\n#      got: 1\n\
                 not ok 2 - b\n# a note\n1..2\n#   Failed test 'a'\n#      got: 2\n";
    assert_eq!(messages(early), ["got: 2", "got: 1"]);
}

proptest::proptest! {
    #[test]
    fn any_output_gives_distinct_ids(text in r"(( {0,8}(ok|not ok|1\.\.|#|---|\.\.\.|\}|Bail out!) ?[12]? ?[aé]?( \(2\))?( \{)?)\n){0,20}") {
        if let Some(listing) = read(&text, true) {
            proptest::prop_assert_eq!(listing.indices().len(), listing.entries.len());
        }
    }
}

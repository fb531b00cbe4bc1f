//! Each of our own formats, damaged at random, gives a result or an error and never a panic.
//! `DAMAGE_ROUNDS=100000` makes a fuzzer of it.

use std::fs;
use std::time::{Duration, Instant};

use etio_cli::{Call, Event};
use fastrand::Rng;
use serde_json::Value;

use crate::project::*;

const ODD_NUMBERS: [&str; 10] =
    ["0", "1", "3", "-1", "0.5", "99999", "4294967295", "18446744073709551615", "1e308", "null"];
const ODD_WORDS: [&str; 10] = ["", "é", "\u{1b}", "\n", "\"", "...", "$X", "NaN", "(", "\u{202e}"];
/// Far above what any sample takes.
const HANG: Duration = Duration::from_secs(120);

fn damaged(sample: &str, random: &mut Rng) -> String {
    let is_word = |c: char| c.is_alphanumeric();
    let characters = Vec::from_iter(sample.chars());
    let tokens = characters.chunk_by(|&a, &b| is_word(a) && is_word(b)).map(String::from_iter);
    let mut tokens = Vec::from_iter(tokens);
    let places = |wanted: fn(char) -> bool, tokens: &[String]| {
        Vec::from_iter((0..tokens.len()).filter(|&at| tokens[at].starts_with(wanted)))
    };
    for _ in 0..random.usize(1..4) {
        let (numbers, words) = (places(|c| c.is_ascii_digit(), &tokens), places(is_word, &tokens));
        let lines = places(|c| c == '\n', &tokens);
        let at = random.usize(..tokens.len());
        let line_end = lines.iter().copied().find(|&end| end > at).unwrap_or(at);
        let line = lines.iter().copied().rfind(|&start| start <= at).unwrap_or(at)..line_end;
        match (random.u8(..10), random.choice(numbers), random.choice(&words)) {
            (0..4, Some(number), _) => tokens[number] = random.choice(ODD_NUMBERS).unwrap().into(),
            (..6, _, Some(&word)) => tokens[word] = tokens[*random.choice(&words).unwrap()].clone(),
            (6, ..) => tokens[at] = random.choice(ODD_WORDS).unwrap().into(),
            (7, ..) => tokens[line].fill(String::new()),
            (8, ..) => tokens[at] = tokens[at].clone() + &tokens[line].concat(),
            _ => tokens[at..(at + random.usize(..20)).min(line_end)].fill(String::new()),
        }
    }
    tokens.concat()
}

/// Whether it gave a result.
fn survives(project: &Project, words: &[&str], input: &str) -> bool {
    let within = |word: &&str| word.replace('@', &format!("{}/", project.root.display())).into();
    let words = Vec::from_iter(words.iter().chain(&["-j1", "-C", "@"]).map(within));
    let (call, began) = (Call::start(words.clone(), false, false).unwrap(), Instant::now());
    loop {
        assert!(began.elapsed() < HANG, "{words:?} hangs on:\n{input}");
        let (said, end) = match call.next_event(Duration::from_secs(1)) {
            Some(Event::Ended(Ok(_))) => return true,
            Some(Event::Ended(Err(failure))) => (failure.message, true),
            Some(Event::Warning(warning)) => (warning, false),
            _ => continue,
        };
        assert!(!said.contains("defect"), "{words:?} panics on:\n{input}");
        if end {
            return false;
        }
    }
}

/// In the commands, `@` stands for the project's directory. The first must accept the whole sample.
fn fuzz(sample: &str, commands: &[&[&str]]) {
    let (project, mut random) = (Project::stored(), Rng::with_seed(1));
    let offer = |text: &str| match text.contains("etio-runs") {
        true => project.write("input", zstd::encode_all(text.as_bytes(), 1).unwrap()),
        false => project.write("input", text),
    };
    assert!(survives(offer(sample), commands[0], sample), "{sample}");
    let rounds = std::env::var("DAMAGE_ROUNDS").map_or(60, |rounds| rounds.parse().unwrap());
    for words in commands.iter().cycle().take(rounds) {
        let input = damaged(sample, &mut random);
        // What is imported must also rank.
        if survives(offer(&input), words, &input) && words[0] == "import" {
            survives(&project, &["locate", "@runs"], &input);
        }
    }
}

fn stored(name: &str) -> String {
    let bytes = fs::read(format!("{STORED}/{name}")).unwrap();
    String::from_utf8(zstd::decode_all(&bytes[..]).unwrap_or(bytes)).unwrap()
}

#[test]
fn runs() {
    for name in ["version-1.runs", "version-2.runs"] {
        fuzz(
            &stored(name),
            &[
                &["locate", "@input"],
                &["locate", "@input", "--format=html"],
                &["locate", "@input", "--ranker=combined", "--format=dot"],
                &["locate", "@input", "--ranker=liu", "--level=class"],
                &["locate", "@input", "--ranker=di-fatta", "--include-tests"],
            ],
        );
    }
}

#[test]
fn results() {
    for kind in "why locate origin diff changes isolate callgraph subgraphs".split(' ') {
        let shown = ["--format=html", "--format=text", "--format=markdown", "--format=sarif"];
        let commands = shown.map(|format| ["report", "@input", format]);
        fuzz(&stored(&format!("{kind}-1.json")), &commands.each_ref().map(|words| &words[..]));
    }
}

#[test]
fn models() {
    fuzz(&stored("locate-model-1.json"), &[&["locate", "@version-2.runs", "--model=@input"]]);
    fuzz(&stored("origin-model-1.json"), &[&["origin", "HEAD", "--model=@input", "--format=csv"]]);
}

#[test]
fn patterns() {
    let code = "# A remark\nname: guard\n+ if ($X == null) { return ...; }\n  return sum(...);\n\n\
        name: slice\nwhere: $X matches ^pr\n- sum($X[:2])\n+ sum($X[:])\n";
    let xml = r#"<pattern name="guard">
  <entity id="1" type="Return"><parent parentId="2" distance="2"/></entity>
  <entity id="2" type="If" value="*"/>
  <action entityId="1" type="INS"/>
  <action entityId="2" type="INS"/>
</pattern>"#;
    for sample in [code, xml] {
        fuzz(sample, &[&["diff", "HEAD", "--explain", "-p", "@input"]]);
    }
}

#[test]
fn graphs() {
    let graph = |name, weight| {
        format!("t # {name}\nv 0 a\nv 1 b\nv 2 b\ne 0 1 call {weight}\ne 1 2 call 2\ne 2 0\n")
    };
    fuzz(
        &[graph("0 failing", 445), graph("1 passing", 3), graph("2 passing", 1)].concat(),
        &[
            &["subgraphs", "@input", "--support=2"],
            &["subgraphs", "@input", "--support=1", "--closed", "--directed", "--format=html"],
        ],
    );
}

#[test]
fn imports() {
    let lcov = "TN:a\nSF:cart.py\nFN:1,4,total\nFNDA:2,total\nDA:2,1\nDA:4,3\nend_of_record\n";
    let callgrind = "# callgrind format\npositions: instr line\nevents: Ir\nfl=(1) test_cart.py\n\
        fn=(1) main\n0x10 5 20\ncfi=(2) cart.py\ncfn=(2) total\ncalls=3 0x40 1\n+2 +1 400\n\
        fl=(2)\nfn=(2)\n0x40 2 100\n* -1 7\n";
    let chrome = r#"{"traceEvents": [
{"ph": "X", "name": "main (test_cart.py:5)", "pid": 1, "tid": 1, "ts": 0, "dur": 10},
{"ph": "B", "name": "total (cart.py:1)", "pid": 1, "tid": 1, "ts": 2},
{"ph": "E", "pid": 1, "tid": 1, "ts": 4}]}"#;
    let spans = r#"{"resourceSpans": [{"scopeSpans": [{"spans": [
{"traceId": "1", "spanId": "2", "name": "test", "startTimeUnixNano": "5", "status": {"code": 2}},
{"traceId": "1", "spanId": "3", "parentSpanId": "2", "name": "total", "startTimeUnixNano": "6",
"attributes": [{"key": "code.file.path", "value": {"stringValue": "cart.py"}},
{"key": "code.line.number", "value": {"intValue": "2"}}]}]}]}]}"#;
    for sample in [lcov, callgrind, chrome, spans] {
        fuzz(sample, &[&["import", "-o", "@runs", "--fail", "@input"]]);
    }
}

/// Where the strings of a document are. The first item of a list stands for all.
fn places_of_text(document: &Value) -> Vec<String> {
    let (mut pending, mut places) = (vec![(String::new(), document)], Vec::new());
    while let Some((place, value)) = pending.pop() {
        match value {
            Value::String(_) => places.push(place),
            Value::Array(items) => pending.extend(items.first().map(|it| (place + "/0", it))),
            Value::Object(fields) => {
                pending.extend(fields.iter().map(|(key, it)| (format!("{place}/{key}"), it)));
            }
            _ => {}
        }
    }
    places
}

#[test]
fn no_text_of_a_saved_result_controls_the_terminal() {
    let project = Project::stored();
    for kind in ["why", "locate", "origin", "isolate"] {
        let document: Value = serde_json::from_str(&stored(&format!("{kind}-1.json"))).unwrap();
        let mut shown = 0;
        for place in places_of_text(&document) {
            let mut hostile = document.clone();
            *hostile.pointer_mut(&place).unwrap() = "\u{202e}".into();
            project.write("input", hostile.to_string());
            let text = project.etio(&["report", "input"]).out;
            assert!(!text.contains('\u{202e}'), "{kind}: {place}");
            shown += usize::from(text.contains(r"\u{202e}"));
        }
        assert!(shown > 0, "{kind}");
    }
}

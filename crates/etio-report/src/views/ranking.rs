//! Suspects: as a table, as shaded source, and in their call graph.

use etio_core::{Suspect, counted};
use etio_locate::{CallGraph, Counts};
use etio_why::{Exhibits, Located};

use crate::locate::tally;
use crate::page::{Block, Graph, Listing, Page, Tone, Version, code, named_place, phrase, place};

const SHOWN_CALLS: usize = 3;
const GRAPH_LEGEND: &str = "A label tells how often the call is made in a failing test | in a passing \
    test. Red marks the suspect, and calls whose counts in the two do not overlap.";

pub(crate) fn locate(located: &Located, page: &mut Page) {
    let Some(first) = located.suspects.first() else {
        let answer = if located.tests.is_empty() { "No failing test" } else { "No suspects" };
        return page.add(Block::Verdict(
            Tone::Neutral,
            phrase![answer],
            vec![phrase![tally(located.totals)]],
        ));
    };
    let answer =
        phrase!["Most suspect: ", code(&first.function), " at ", place(&first.file, first.line)];
    let (failing, passing) = (counted(located.tests.len(), "failing test"), located.totals.passed);
    let mut lines = vec![phrase![format!(
        "{failing}, against {passing} passing. This is a ranking, not a proof."
    )]];
    lines.extend(
        (first.rank > 1)
            .then(|| phrase![format!("It ties with {}.", counted(first.rank - 1, "other"))]),
    );
    page.add(Block::Verdict(Tone::Unsure, answer, lines));
    suspects(&located.suspects, &located.exhibits, page);
    if !located.calls.is_empty() {
        page.section("Calls that set the failing runs apart");
        page.add(Block::Text(phrase![GRAPH_LEGEND]));
    }
    for call in located.calls.iter().take(SHOWN_CALLS) {
        page.add(Block::Text(phrase![&call.text]));
        page.add(calls(&call.subgraph, &call.caller));
    }
    let others = located.calls.iter().skip(SHOWN_CALLS);
    page.table(&["Further calls"], others.map(|call| phrase![&call.text]));
}

pub(super) fn suspects(suspects: &[Suspect], exhibits: &Exhibits, page: &mut Page) {
    let Some(first) = suspects.first() else { return };
    page.section("Suspects");
    let row = |it: &Suspect| {
        let reasons = crate::suspects::reasons(it);
        let function = named_place(&it.function, &it.file, it.line);
        phrase![it.rank.to_string(), function, place(&it.file, it.line), reasons]
    };
    page.table(&["Rank", "Function", "Place", "Evidence"], suspects.iter().map(row));
    if !exhibits.listings.is_empty() {
        page.section("Their source");
        page.add(Block::Text(phrase![
            match exhibits.listings.len() {
                all if all >= suspects.len() => String::new(),
                some => format!("These are the first {some}. "),
            },
            "A line scores 1 if the failing tests run it and no passing test does."
        ]));
    }
    for listing in &exhibits.listings {
        let is_its = |it: &&Suspect| (&it.function, &it.file) == (&listing.function, &listing.file);
        let Some(Suspect { function, file, line, .. }) = suspects.iter().find(is_its) else {
            continue;
        };
        let lines = listing.lines.iter().map(|it| (it.line, it.text.clone(), it.score)).collect();
        page.add(Block::Heading(phrase![code(function), " in ", place(file, *line)]));
        page.add(Block::Listing(Listing {
            version: Version::Today,
            file: file.clone(),
            marked: *line,
            lines,
        }));
    }
    if !exhibits.graph.edges.is_empty() {
        page.section("Calls");
        page.add(Block::Text(phrase![
            "This is the part of the call graph that leads to the first suspects. ",
            GRAPH_LEGEND
        ]));
        page.add(calls(&exhibits.graph, &first.function));
    }
}

fn calls(CallGraph { functions, edges }: &CallGraph, marked: &str) -> Block {
    let range = |counts: Counts| match [counts.min_count, counts.max_count].map(f64::round) {
        [least, most] if least == most => least.to_string(),
        [least, most] => format!("{least}–{most}"),
    };
    let known = edges.iter().filter(|edge| (edge.from.max(edge.to) as usize) < functions.len());
    let edges = known.map(|edge| {
        let (failing, passing) = (edge.failing, edge.passing);
        let is_apart = passing.runs > 0 && failing.is_disjoint_from(passing);
        (
            edge.from as usize,
            edge.to as usize,
            format!("{} | {}", range(failing), range(passing)),
            is_apart,
        )
    });
    let vertices = functions.iter().map(|name| (name.clone(), name == marked)).collect();
    Block::Graph(Graph { vertices, edges: edges.collect(), is_directed: true })
}

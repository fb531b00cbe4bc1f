//! The page of `etio locate`, whose parts the page of `etio why` also uses: the suspects as a
//! table, as shaded source, and in their call graph.

use etio_core::{Suspect, counted};
use etio_locate::{CallGraph, Counts};
use etio_why::{Located, SourceSnippets};

use crate::locate::tally;
use crate::page::{Block, Graph, Listing, Page, Tone, Version, code, named_place, phrase, place};

const SHOWN_CALLS: usize = 3;
const GRAPH_LEGEND: &str = "Each label has the number of calls in a failing test, a bar, and the \
    number in a passing test. Red marks the suspect, and calls whose two ranges do not overlap.";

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
    let failing = counted(located.tests.len(), "failing test");
    let passing = located.totals.passed;
    let mut lines = vec![phrase![format!(
        "{failing}, compared with {passing} passing. This is a ranking, not a proof."
    )]];
    lines.extend(
        (first.rank > 1).then(|| {
            phrase![format!("It ties with {}.", counted(first.rank - 1, "other suspect"))]
        }),
    );
    page.add(Block::Verdict(Tone::Unsure, answer, lines));
    suspects(&located.suspects, &located.snippets, page);
    if !located.calls.is_empty() {
        page.section("Calls that distinguish the failing runs");
        page.add(Block::Text(phrase![GRAPH_LEGEND]));
    }
    for call in located.calls.iter().take(SHOWN_CALLS) {
        page.add(Block::Text(phrase![&call.text]));
        page.add(calls(&call.subgraph, &call.caller));
    }
    let others = located.calls.iter().skip(SHOWN_CALLS);
    page.table(&["Further calls"], others.map(|call| phrase![&call.text]));
}

pub(super) fn suspects(suspects: &[Suspect], snippets: &SourceSnippets, page: &mut Page) {
    let Some(first) = suspects.first() else { return };
    page.section("Suspects");
    let row = |it: &Suspect| {
        let reasons = crate::suspects::reasons(it);
        let function = named_place(&it.function, &it.file, it.line);
        phrase![it.rank.to_string(), function, place(&it.file, it.line), reasons]
    };
    page.table(&["Rank", "Function", "Place", "Evidence"], suspects.iter().map(row));
    if !snippets.listings.is_empty() {
        page.section("Their source");
        page.add(Block::Text(phrase![
            match snippets.listings.len() {
                all if all >= suspects.len() => String::new(),
                some => format!("These are the first {some}. "),
            },
            "A line scores 1 if the failing tests run it and no passing test does."
        ]));
    }
    for listing in &snippets.listings {
        let is_listed =
            |it: &&Suspect| (&it.function, &it.file) == (&listing.function, &listing.file);
        let Some(Suspect { function, file, line, .. }) = suspects.iter().find(is_listed) else {
            continue;
        };
        let lines = listing.lines.iter().map(|it| (it.line, it.text.clone(), it.score)).collect();
        page.add(Block::Heading(phrase![code(function), " in ", place(file, *line)]));
        page.add(Block::Listing(Listing {
            version: Version::WorkingTree,
            file: file.clone(),
            marked: *line,
            lines,
        }));
    }
    if !snippets.graph.edges.is_empty() {
        page.section("Calls");
        page.add(Block::Text(phrase![
            "This is the part of the call graph that leads to the first suspects. ",
            GRAPH_LEGEND
        ]));
        page.add(calls(&snippets.graph, &first.function));
    }
}

fn calls(CallGraph { functions, edges }: &CallGraph, marked: &str) -> Block {
    let range = |counts: Counts| match [counts.min_count, counts.max_count].map(f64::round) {
        [min, max] if min == max => min.to_string(),
        [min, max] => format!("{min}–{max}"),
    };
    // A damaged document may have edges to functions that it does not list.
    let known = edges.iter().filter(|edge| (edge.from.max(edge.to) as usize) < functions.len());
    let edges = known.map(|edge| {
        let is_disjoint = edge.passing.runs > 0 && edge.failing.is_disjoint_from(edge.passing);
        let label = format!("{} | {}", range(edge.failing), range(edge.passing));
        (edge.from as usize, edge.to as usize, label, is_disjoint)
    });
    let vertices = functions.iter().map(|name| (name.clone(), name == marked)).collect();
    Block::Graph(Graph { vertices, edges: edges.collect(), is_directed: true })
}

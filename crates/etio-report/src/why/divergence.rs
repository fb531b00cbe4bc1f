//! The sentences that tell how the culprit's change leads to the failure.

use etio_why::{Action, Behavior, Divergence, PathStep};

use crate::page::{Line, Location, Span, Version, code, phrase, place, place_in};

/// What the test does with the change, what it does without it, and how the difference reaches
/// the failure. The line numbers are those of `version`, which has the change.
pub(crate) fn sentences(divergence: &Divergence, version: &Version) -> Vec<Line> {
    let mut sentences = vec![with_change(divergence, version), without_change(divergence)];
    sentences.extend(path_to_failure(divergence, version));
    sentences
}

fn with_change(divergence: &Divergence, version: &Version) -> Line {
    let Divergence { file, line, call, with_change: behaviour, .. } = divergence;
    let mut here = phrase![place_in(version.clone(), file, *line)];
    if let Some(now) =
        divergence.working_tree.as_ref().filter(|it| (&it.file, it.line) != (file, *line))
    {
        here.extend(phrase![" (now ", place(&now.file, now.line), ")"]);
    }
    let action = match (behaviour.action, behaviour.line) {
        (Action::Runs, Some(next)) => {
            [phrase!["goes from "], here, phrase![format!(" to line {next}")]].concat()
        }
        (Action::Runs, None) => [phrase!["runs "], here].concat(),
        (Action::Keeps, _) => {
            [verb_phrase(behaviour, Tense::Present), phrase![" after "], here].concat()
        }
        _ => [verb_phrase(behaviour, Tense::Present), phrase![" at "], here].concat(),
    };
    [phrase!["With the change, ", code(call), " "], action, phrase!["."]].concat()
}

fn without_change(Divergence { without_change: behaviour, .. }: &Divergence) -> Line {
    // The number of a removed line would mislead, since it belongs to a version that is not shown.
    let removed = "a line that the change replaced or removed";
    let past = verb_phrase(behaviour, Tense::Past);
    let action = match (behaviour.action, behaviour.line, behaviour.is_removed) {
        (Action::Runs, None, _) => phrase!["left the function instead"],
        (_, None, _) => past,
        (Action::Runs, _, true) => phrase!["ran the removed code instead"],
        (Action::Runs, Some(line), false) => phrase![format!("continued to line {line}")],
        (_, _, true) => [past, phrase![format!(", in {removed}")]].concat(),
        (_, Some(line), false) => [phrase![format!("went to line {line} and ")], past].concat(),
    };
    [phrase!["Without the change, it "], action, phrase!["."]].concat()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Tense {
    Present,
    Past,
}

/// What one run did, as in "sets `x` to `3`".
fn verb_phrase(Behavior { action, subject, whole, value, .. }: &Behavior, tense: Tense) -> Line {
    let is_present = tense == Tense::Present;
    let (present, past, preposition) = match action {
        Action::Returns => ("returns", "returned", ""),
        Action::Raises => ("raises", "raised", ""),
        Action::Sets => ("sets", "set", " to"),
        Action::Keeps if value.as_deref() == Some("absent") => ("leaves", "left", ""),
        Action::Keeps => ("leaves", "left", " as"),
        Action::Reads => ("reads", "read", " as"),
        Action::Calls => ("calls", "called", ""),
        Action::Stops => ("stops", "stopped", ""),
        Action::Runs => ("runs that line", "ran that line", ""),
    };
    let mut line = phrase![if is_present { present } else { past }];
    let verb = if is_present { "is" } else { "was" };
    match (subject, action) {
        (Some(part), Action::Returns | Action::Raises) => {
            let noun = if *action == Action::Raises { "an error" } else { "a value" };
            line.extend(phrase![format!(" {noun} whose "), code(part), format!(" {verb}")]);
        }
        (Some(subject), _) => line.extend(match whole {
            Some(whole) => {
                phrase![" ", code(whole), " so that ", code(subject), format!(" {verb}")]
            }
            None => phrase![" ", code(subject), preposition],
        }),
        (None, Action::Raises) if value.is_none() => line.push(" an error".into()),
        (None, _) => {}
    }
    line.extend(value.iter().flat_map(|value| phrase![" ", code(value)]));
    line
}

fn path_to_failure(divergence: &Divergence, version: &Version) -> Option<Line> {
    let (failure, between) = match (divergence.path.split_last()?, divergence.ends_at_failure) {
        ((last, between), true) => (Some(step_place(last, version, |file| file)), between),
        (_, false) => (None, &*divergence.path),
    };
    let mut steps = Line::new();
    for (number, step) in between.iter().enumerate() {
        let separator = match number {
            0 => "",
            _ if number + 1 == between.len() => " and ",
            _ => ", ",
        };
        let at = step_place(step, version, |file| file.rsplit('/').next().unwrap_or(file));
        steps.extend([phrase![separator, code(&step.function), " ("], at, phrase![")"]].concat());
    }
    let reaches = phrase!["That difference reaches the failure at "];
    let inside = phrase!["That happens inside "];
    let parts = match (divergence.follows_values, failure, between.is_empty()) {
        (true, Some(failure), true) => vec![reaches, failure],
        (true, Some(failure), false) => vec![reaches, failure, phrase![" through "], steps],
        (true, None, _) => vec![phrase!["That difference propagates through "], steps],
        (false, Some(failure), true) => vec![phrase!["The test then fails at "], failure],
        (false, Some(failure), false) => {
            vec![inside, steps, phrase![", and the test then fails at "], failure]
        }
        (false, None, _) => vec![inside, steps],
    };
    Some([parts.concat(), phrase!["."]].concat())
}

/// The step's place in the working tree, since the user will look it up there. If the line no
/// longer exists, its place in `version`. `shorten` chooses how much of the path is shown.
fn step_place(step: &PathStep, version: &Version, shorten: fn(&str) -> &str) -> Line {
    let place = |version: Version, file: &str, line: u32| {
        let location = Location { version, file: file.to_owned(), line: line.into() };
        Span::Place(format!("{}:{line}", shorten(file)), location)
    };
    match &step.working_tree {
        Some(now) => phrase![place(Version::WorkingTree, &now.file, now.line)],
        None => phrase![place(version.clone(), &step.file, step.line), " in that commit"],
    }
}

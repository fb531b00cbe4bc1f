//! From a chain of differences to what a reader is told of it.

use etio_secrets::Secrets;

use super::comparison::{Chain, Comparison, Effect, Link, Spot};
use super::display::{Display, Shown, last_word};
use super::run::{Access, Exit, FrameId, Visit, VisitId, named};
use super::sources::Sources;
use super::values::{Key, Observed};
use super::{Action, Both, Conduct, Divergence, PathStep, Side};

/// With the failure.
const MAX_PATH_STEPS: usize = 5;
const SHOWN_ARGUMENTS: usize = 4;

/// What one run did, before it is put into text.
#[derive(Clone)]
struct Deed {
    spot: Spot,
    action: Action,
    name: Option<String>,
    callee: Option<FrameId>,
    value: Option<Observed>,
}

impl Deed {
    fn new(spot: Spot, action: Action) -> Self {
        Self { spot, action, name: None, callee: None, value: None }
    }

    fn with(spot: Spot, action: Action, access: &Access) -> Self {
        let name = Some(access.name.to_string());
        Self { name, value: Some(access.value), ..Self::new(spot, action) }
    }
}

struct Describer<'d> {
    comparison: &'d Comparison,
    sources: &'d Sources<'d>,
    display: Display<'d>,
    /// The last pair of visits that the runs shared, up to the origin.
    shared: Both<Spot>,
}

pub(super) fn of(
    chain: &Chain,
    failure: Option<VisitId>,
    comparison: &Comparison,
    sources: &Sources,
    secrets: &Secrets,
) -> Option<Divergence> {
    let origin = chain.links.first()?;
    let own = comparison.last_shared(origin.spot)?;
    let shared = Both::seen_from(own.side, own, comparison.counterpart(own)?);
    let display = Display::new(comparison, secrets);
    let describer = Describer { comparison, sources, display, shared };
    let first = describer.deeds(origin);
    // Where the statement is as it was, the call of a new or a removed function is the news.
    let is_by_callee =
        matches!(origin.effect, Effect::Calls(_)) && !comparison.is_changed(origin.spot);
    let told_by = |link| {
        let told = describer.deeds(link);
        let deed = |side: Side| match is_by_callee && side == origin.spot.side {
            true => first[side].clone(),
            false => told[side].clone().or(first[side].clone()),
        };
        Both::from_fn(|side| deed(side).unwrap_or_else(|| describer.next_statement(side)))
    };
    let mut deeds = [describer.telling_link(chain), origin].into_iter().map(told_by);
    Some(describer.describe(deeds.find(|it| !describer.are_alike(it))?, chain, failure))
}

impl Describer<'_> {
    fn visit(&self, spot: Spot) -> &Visit {
        self.comparison.visit(spot)
    }

    /// Whether both runs do the same with the same value, if on different lines.
    fn are_alike(&self, Both { before, after }: &Both<Deed>) -> bool {
        let values = before.value.zip(after.value);
        (before.action, &before.name) == (after.action, &after.name)
            && values.is_some_and(|(before, after)| before.value == after.value)
    }

    fn is_in_frame(&self, spot: Spot) -> bool {
        self.visit(spot).frame == self.visit(self.shared[spot.side]).frame
    }

    /// A branch, or a call that only one run makes, is best told by the value that comes of it.
    fn telling_link<'c>(&self, chain: &'c Chain) -> &'c Link {
        let comparison = self.comparison;
        let origin = &chain.links[0];
        let is_plain = match origin.effect {
            Effect::Branches => false,
            Effect::Calls(frame) => comparison.counterpart_frame(origin.spot.side, frame).is_some(),
            _ => true,
        };
        if is_plain || !chain.follows_values {
            return origin;
        }
        let is_near = |link: &&Link| {
            self.is_in_frame(link.spot)
                && comparison.last_shared(link.spot) == Some(self.shared[link.spot.side])
        };
        let near = || chain.links.iter().filter(is_near);
        let has_value = |link: &&Link| {
            let is_loop = self.visit(link.spot).statement.is_branch;
            matches!(link.effect, Effect::Exits | Effect::Raises)
                || matches!(link.effect, Effect::Writes { .. }) && !is_loop
        };
        let exit = || {
            chain.links.iter().find(|it| self.is_in_frame(it.spot) && it.effect == Effect::Exits)
        };
        let is_call = |link: &&Link| matches!(link.effect, Effect::Calls(_));
        near().find(has_value).or_else(exit).or_else(|| near().find(is_call)).unwrap_or(origin)
    }

    /// `None` for a side that does nothing of the kind.
    fn deeds(&self, Link { spot, effect }: &Link) -> Both<Option<Deed>> {
        let comparison = self.comparison;
        let spots = Both::seen_from(spot.side, Some(*spot), comparison.counterpart(*spot));
        // The visits of a side in which to look for its part.
        let near = |side: Side| match spots[side] {
            Some(own) => vec![own],
            None => comparison.gap_after(self.shared[side]).collect(),
        };
        let deed = |side: Side| match effect {
            Effect::Exits => Some(self.exit(side)),
            Effect::Raises => near(side).into_iter().find_map(|spot| {
                Some(Deed { value: self.visit(spot).raised?, ..Deed::new(spot, Action::Raises) })
            }),
            Effect::Branches => None,
            Effect::Calls(frame) => {
                let other = comparison.counterpart_frame(spot.side, *frame);
                let is_lone = |&it: &FrameId| comparison.counterpart_frame(side, it).is_none();
                let calls = near(side).into_iter().flat_map(|it| self.visit(it).calls.clone());
                let callee = Both::seen_from(spot.side, Some(*frame), other)[side];
                let callee = callee.or_else(|| calls.into_iter().find(is_lone))?;
                let visit = comparison.runs[side].frames[callee].caller;
                Some(Deed {
                    callee: Some(callee),
                    ..Deed::new(Spot { side, visit }, Action::Calls)
                })
            }
            Effect::Reads { name } => near(side).into_iter().find_map(|spot| {
                Some(Deed::with(spot, Action::Reads, named(&self.visit(spot).reads, name)?))
            }),
            Effect::Writes { name, read } => {
                // The other version may set it in an earlier one of the changed statements.
                let earlier = comparison.runs[side].back_from(self.shared[side].visit);
                let earlier = earlier.map(|visit| Spot { side, visit });
                let changed = earlier.take_while(|&spot| comparison.is_changed(spot));
                let written = near(side).into_iter().rev().chain(changed).find_map(|spot| {
                    Some(Deed::with(spot, Action::Sets, named(&self.visit(spot).writes, name)?))
                });
                written.or_else(|| {
                    let value = Some(read[side].or_else(|| self.last_value(side, name))?);
                    let name = Some(name.clone());
                    Some(Deed { name, value, ..Deed::new(self.shared[side], Action::Keeps) })
                })
            }
        };
        Both::from_fn(deed)
    }

    /// The item that a statement changed in a container, which may have differed in others before.
    fn written_item(&self, deed: &Deed) -> Option<Key> {
        let name = deed.name.as_ref().filter(|_| deed.action == Action::Sets)?;
        let before = named(&self.visit(deed.spot).reads, name)?.value;
        let parts = self.comparison.values.difference(Both { before, after: deed.value? })?;
        Some(parts.into_iter().nth(1)?.key)
    }

    /// Of a variable of the frame, as the runs part.
    fn last_value(&self, side: Side, name: &str) -> Option<Observed> {
        let run = &self.comparison.runs[side];
        let mut earlier = run.back_from(self.shared[side].visit);
        earlier.find_map(|visit| Some(named(&run.visits[visit].writes, name)?.value))
    }

    fn exit(&self, side: Side) -> Deed {
        let run = &self.comparison.runs[side];
        let frame = self.visit(self.shared[side]).frame;
        let last = Spot { side, visit: run.last_visit(frame) };
        match run.frames[frame].exit {
            Exit::Returned(value @ Some(_)) => Deed { value, ..Deed::new(last, Action::Returns) },
            Exit::Returned(None) => Deed::new(last, Action::Stops),
            Exit::Raised(value) => Deed { value, ..Deed::new(last, Action::Raises) },
            Exit::Unknown => Deed::new(last, Action::Runs),
        }
    }

    /// Where the run goes once it has left the code that the other one runs too.
    fn next_statement(&self, side: Side) -> Deed {
        let (comparison, shared) = (self.comparison, self.shared[side]);
        let gap = || comparison.gap_after(shared);
        let old = gap().find(|&it| !self.visit(it).statement.is_edited);
        let last = gap().last().unwrap_or(shared);
        let onward = comparison.runs[side].next(last.visit).map(|it| shared.at(it));
        // If the function ends within the changed lines, its end says more than their numbers.
        let next = old.or(onward.map(|onward| gap().last().unwrap_or(onward)));
        next.map_or_else(|| self.exit(side), |spot| Deed::new(spot, Action::Runs))
    }

    fn describe(&self, deeds: Both<Deed>, chain: &Chain, failure: Option<VisitId>) -> Divergence {
        let frame = self.visit(self.shared.after).frame;
        let function = &self.comparison.runs.after.frames[frame].function;
        let is_branch = deeds.after.action == Action::Runs;
        let is_decided = self.visit(self.shared.after).place > 0 && is_branch;
        let spot = if is_decided { self.shared.after } else { deeds.after.spot };
        let line = self.visit(spot).statement.line;
        let call = self.call(Side::After, frame, false);

        let name = |deed: &Deed| deed.name.clone().unwrap_or(last_word(&function.name).to_owned());
        let (way, values) = match (deeds.before.value, deeds.after.value) {
            (Some(before), Some(after)) if deeds.before.name == deeds.after.name => {
                let item = Side::BOTH.iter().find_map(|&side| self.written_item(&deeds[side]));
                let (way, texts) =
                    self.display.pair(&name(&deeds.after), Both { before, after }, item.as_ref());
                (way, Both::from_fn(|side| Some(texts[side].clone())))
            }
            _ => {
                let shown = |deed: &Deed| Some(Shown::new(&name(deed), deed.value?, None));
                let text = |side| shown(&deeds[side]).map(|it| self.display.alone(it));
                (String::new(), Both::from_fn(text))
            }
        };
        let conducts = Both::from_fn(|side| {
            let Deed { spot, action, name, callee, .. } = &deeds[side];
            let statement = self.visit(*spot).statement;
            let is_elsewhere = statement.line_after() != Some(line) && *action != Action::Keeps;
            // The counterpart of an edited line is a guess, and may do something else.
            let line_after =
                statement.line_after().filter(|_| side == Side::After || !statement.is_edited);
            let callee = callee.map(|it| self.call(side, it, true));
            let subject = callee.unwrap_or(name.clone().unwrap_or_default() + &way);
            Conduct {
                action: *action,
                line: is_elsewhere.then(|| line_after.unwrap_or(statement.line)),
                is_removed: is_elsewhere && line_after.is_none(),
                subject: Some(subject).filter(|it| !it.is_empty()),
                whole: name.clone().filter(|_| *action == Action::Sets && !way.is_empty()),
                value: values[side].clone(),
            }
        });
        let expression = match deeds.after.action {
            Action::Sets | Action::Keeps | Action::Reads => conducts.after.subject.clone(),
            Action::Returns if deeds.after.value.is_some() => Some(format!("{call}{way}")),
            _ => None,
        };
        let source = || self.display.source(self.sources.text(Side::After, function.file, line));
        let summary = |Conduct { value, subject, line: own, .. }: &Conduct| {
            let place = || format!("line {}", own.unwrap_or(line));
            value.clone().or(subject.clone()).unwrap_or_else(place)
        };
        let path = self.path(chain);
        Divergence {
            file: self.sources.path(function.file).to_owned(),
            line,
            function: function.name.clone(),
            today: None,
            call,
            expression: expression.unwrap_or_else(source),
            before: summary(&conducts.before),
            after: summary(&conducts.after),
            without_change: conducts.before,
            with_change: conducts.after,
            ends_at_failure: failure.is_some_and(|it| path.last() == Some(&self.step(it))),
            path,
            follows_values: chain.follows_values,
        }
    }

    /// If it `shows_differences`, an argument that differs is shown wherever it stands.
    fn call(&self, side: Side, frame: FrameId, shows_differences: bool) -> String {
        let comparison = self.comparison;
        let frame = &comparison.runs[side].frames[frame];
        if !comparison.has_values() {
            return frame.function.name.clone();
        }
        let entry = Spot { side, visit: frame.visits[0] };
        let others =
            comparison.counterpart(entry).map_or(&[][..], |it| self.visit(it).parameters());
        let parameters = self.visit(entry).parameters();
        let argument = |(place, own): (usize, &Access)| {
            let other = named(others, &own.name).map(|it| it.value);
            let pair = comparison.differing(entry, own, Visit::parameters);
            let pair = pair.filter(|_| shows_differences);
            let text = match pair.map(|pair| self.display.pair(&own.name, pair, None)) {
                Some((way, texts)) if way.is_empty() && place < SHOWN_ARGUMENTS => {
                    texts[side].clone()
                }
                Some((way, texts)) => format!("{}{way}={}", own.name, texts[side]),
                None if place < SHOWN_ARGUMENTS => {
                    self.display.argument(Shown::new(&own.name, own.value, other))
                }
                None => "...".to_owned(),
            };
            (text, pair.is_some())
        };
        let mut arguments = Vec::from_iter(parameters.iter().enumerate().map(argument));
        let mut differing = 0;
        for (text, differs) in &mut arguments {
            differing += usize::from(*differs);
            if *differs && differing > SHOWN_ARGUMENTS / 2 {
                "...".clone_into(text);
            }
        }
        arguments.dedup_by(|one, other| one.0 == "..." && other.0 == "...");
        let arguments = Vec::from_iter(arguments.into_iter().map(|it| it.0));
        format!("{}({})", frame.function.name, arguments.join(", "))
    }

    fn step(&self, visit: VisitId) -> PathStep {
        let run = &self.comparison.runs.after;
        let function = &run.frame_of(visit).function;
        PathStep {
            file: self.sources.path(function.file).to_owned(),
            line: run.visits[visit].statement.line,
            function: host(&function.name).to_owned(),
            today: None,
        }
    }

    /// A step for each function on the way, where the difference leaves it for the last time.
    fn path(&self, chain: &Chain) -> Vec<PathStep> {
        let run = &self.comparison.runs.after;
        let own = &run.frame_of(self.shared.after.visit).function;
        let links = chain.links.iter().filter(|it| it.spot.side == Side::After);
        let mut path: Vec<PathStep> = Vec::new();
        for link in links {
            let step = self.step(link.spot.visit);
            let known =
                path.iter().position(|it| (&it.file, &it.function) == (&step.file, &step.function));
            path.truncate(known.unwrap_or(path.len()));
            path.push(step);
        }
        let is_own = |it: &PathStep| {
            it.file == self.sources.path(own.file) && it.function == host(&own.name)
        };
        path.retain(|step| !is_own(step));
        // The first steps are the nearest to the change, and the last ones to the test.
        if path.len() > MAX_PATH_STEPS {
            let kept = MAX_PATH_STEPS - 2;
            path.drain(kept..kept + path.len() - MAX_PATH_STEPS);
        }
        path
    }
}

/// The function that a lambda or a comprehension stands in, where its name tells that.
fn host(function: &str) -> &str {
    let is_constructor = function.ends_with("init>");
    function.split_once(".<").filter(|_| !is_constructor).map_or(function, |(host, _)| host)
}

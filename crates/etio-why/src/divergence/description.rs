//! Turns a chain of differences into the [`Divergence`] of the answer.

use etio_secrets::Secrets;

use super::comparison::{CausalChain, Link, LinkEffect, TraceComparison, TracePoint};
use super::format::{ShownValue, ValueFormatter, last_word};
use super::sources::Sources;
use super::trace::{Access, Exit, FrameId, Visit, VisitId, named};
use super::values::{Key, Observed};
use crate::answer::{Action, Behavior, Divergence, PathStep};
use crate::side::{Both, Side};

/// The limit on steps in the path, including the failure.
const MAX_PATH_STEPS: usize = 5;
const SHOWN_ARGUMENTS: usize = 4;

/// What one run did, before its values are formatted.
#[derive(Clone)]
struct RawBehavior {
    point: TracePoint,
    action: Action,
    name: Option<String>,
    callee: Option<FrameId>,
    value: Option<Observed>,
}

impl RawBehavior {
    fn new(point: TracePoint, action: Action) -> Self {
        Self { point, action, name: None, callee: None, value: None }
    }

    fn with(point: TracePoint, action: Action, access: &Access) -> Self {
        let name = Some(access.name.to_string());
        Self { name, value: Some(access.value), ..Self::new(point, action) }
    }
}

struct Describer<'d> {
    comparison: &'d TraceComparison,
    sources: &'d Sources<'d>,
    formatter: ValueFormatter<'d>,
    /// The last pair of visits that the runs shared, up to the origin of the chain.
    shared: Both<TracePoint>,
}

pub(super) fn describe_chain(
    chain: &CausalChain,
    failure: Option<VisitId>,
    comparison: &TraceComparison,
    sources: &Sources,
    secrets: &Secrets,
) -> Option<Divergence> {
    let origin = chain.links.first()?;
    let own = comparison.last_shared(origin.point)?;
    let shared = Both::from_side(own.side, own, comparison.counterpart(own)?);
    let formatter = ValueFormatter::new(comparison, secrets);
    let describer = Describer { comparison, sources, formatter, shared };
    let first = describer.behaviors(origin);
    // If the statement itself is unchanged, the call of a new or removed function is what matters.
    let is_by_callee =
        matches!(origin.effect, LinkEffect::Calls(_)) && !comparison.is_changed(origin.point);
    let behaviors_for = |link| {
        let of_link = describer.behaviors(link);
        let behavior = |side: Side| match is_by_callee && side == origin.point.side {
            true => first[side].clone(),
            false => of_link[side].clone().or(first[side].clone()),
        };
        Both::from_fn(|side| behavior(side).unwrap_or_else(|| describer.next_statement(side)))
    };
    let mut behaviors =
        [describer.most_informative_link(chain), origin].into_iter().map(behaviors_for);
    Some(describer.describe(behaviors.find(|it| !describer.are_alike(it))?, chain, failure))
}

impl Describer<'_> {
    fn visit(&self, point: TracePoint) -> &Visit {
        self.comparison.visit(point)
    }

    /// Whether both runs do the same thing with the same value, even if on different lines.
    fn are_alike(&self, Both { before, after }: &Both<RawBehavior>) -> bool {
        let values = before.value.zip(after.value);
        (before.action, &before.name) == (after.action, &after.name)
            && values.is_some_and(|(before, after)| before.value == after.value)
    }

    fn is_in_frame(&self, point: TracePoint) -> bool {
        self.visit(point).frame == self.visit(self.shared[point.side]).frame
    }

    /// A branch, or a call that only one run makes, is best described by the value that results
    /// from it.
    fn most_informative_link<'c>(&self, chain: &'c CausalChain) -> &'c Link {
        let comparison = self.comparison;
        let origin = &chain.links[0];
        let is_plain = match origin.effect {
            LinkEffect::Branches => false,
            LinkEffect::Calls(frame) => {
                comparison.counterpart_frame(origin.point.side, frame).is_some()
            }
            _ => true,
        };
        if is_plain || !chain.follows_values {
            return origin;
        }
        let is_near = |link: &&Link| {
            self.is_in_frame(link.point)
                && comparison.last_shared(link.point) == Some(self.shared[link.point.side])
        };
        let near = || chain.links.iter().filter(is_near);
        let has_value = |link: &&Link| {
            let is_loop = self.visit(link.point).statement.is_branch;
            matches!(link.effect, LinkEffect::Exits | LinkEffect::Raises)
                || matches!(link.effect, LinkEffect::Writes { .. }) && !is_loop
        };
        let exit = || {
            chain
                .links
                .iter()
                .find(|it| self.is_in_frame(it.point) && it.effect == LinkEffect::Exits)
        };
        let is_call = |link: &&Link| matches!(link.effect, LinkEffect::Calls(_));
        near().find(has_value).or_else(exit).or_else(|| near().find(is_call)).unwrap_or(origin)
    }

    /// What each side did at a link. `None` for a side that does nothing comparable.
    fn behaviors(&self, Link { point, effect }: &Link) -> Both<Option<RawBehavior>> {
        let comparison = self.comparison;
        let points = Both::from_side(point.side, Some(*point), comparison.counterpart(*point));
        // The visits in which to look for a side's behaviour.
        let near = |side: Side| match points[side] {
            Some(own) => vec![own],
            None => comparison.gap_after(self.shared[side]).collect(),
        };
        let behavior = |side: Side| match effect {
            LinkEffect::Exits => Some(self.exit(side)),
            LinkEffect::Raises => near(side).into_iter().find_map(|point| {
                Some(RawBehavior {
                    value: self.visit(point).raised?,
                    ..RawBehavior::new(point, Action::Raises)
                })
            }),
            LinkEffect::Branches => None,
            LinkEffect::Calls(frame) => {
                let other = comparison.counterpart_frame(point.side, *frame);
                let is_lone = |&it: &FrameId| comparison.counterpart_frame(side, it).is_none();
                let calls = near(side).into_iter().flat_map(|it| self.visit(it).calls.clone());
                let callee = Both::from_side(point.side, Some(*frame), other)[side];
                let callee = callee.or_else(|| calls.into_iter().find(is_lone))?;
                let visit = comparison.runs[side].frames[callee].caller;
                Some(RawBehavior {
                    callee: Some(callee),
                    ..RawBehavior::new(TracePoint { side, visit }, Action::Calls)
                })
            }
            LinkEffect::Reads { name } => near(side).into_iter().find_map(|point| {
                Some(RawBehavior::with(
                    point,
                    Action::Reads,
                    named(&self.visit(point).reads, name)?,
                ))
            }),
            LinkEffect::Writes { name, read } => {
                // The other version may set the variable in an earlier one of the changed
                // statements.
                let earlier = comparison.runs[side].back_from(self.shared[side].visit);
                let earlier = earlier.map(|visit| TracePoint { side, visit });
                let changed = earlier.take_while(|&point| comparison.is_changed(point));
                let written = near(side).into_iter().rev().chain(changed).find_map(|point| {
                    Some(RawBehavior::with(
                        point,
                        Action::Sets,
                        named(&self.visit(point).writes, name)?,
                    ))
                });
                written.or_else(|| {
                    let value = Some(read[side].or_else(|| self.last_value(side, name))?);
                    let name = Some(name.clone());
                    Some(RawBehavior {
                        name,
                        value,
                        ..RawBehavior::new(self.shared[side], Action::Keeps)
                    })
                })
            }
        };
        Both::from_fn(behavior)
    }

    /// The item of a container that a statement changed. Other items may have differed already.
    fn written_item(&self, behavior: &RawBehavior) -> Option<Key> {
        let name = behavior.name.as_ref().filter(|_| behavior.action == Action::Sets)?;
        let before = named(&self.visit(behavior.point).reads, name)?.value;
        let parts = self.comparison.values.difference(Both { before, after: behavior.value? })?;
        Some(parts.into_iter().nth(1)?.key)
    }

    /// The value of a local variable at the point where the runs diverge.
    fn last_value(&self, side: Side, name: &str) -> Option<Observed> {
        let run = &self.comparison.runs[side];
        let mut earlier = run.back_from(self.shared[side].visit);
        earlier.find_map(|visit| Some(named(&run.visits[visit].writes, name)?.value))
    }

    fn exit(&self, side: Side) -> RawBehavior {
        let run = &self.comparison.runs[side];
        let frame = self.visit(self.shared[side]).frame;
        let last = TracePoint { side, visit: run.last_visit(frame) };
        match run.frames[frame].exit {
            Exit::Returned(value @ Some(_)) => {
                RawBehavior { value, ..RawBehavior::new(last, Action::Returns) }
            }
            Exit::Returned(None) => RawBehavior::new(last, Action::Stops),
            Exit::Raised(value) => RawBehavior { value, ..RawBehavior::new(last, Action::Raises) },
            Exit::Unknown => RawBehavior::new(last, Action::Runs),
        }
    }

    /// Where the run continues after the last statement that it shares with the other run.
    fn next_statement(&self, side: Side) -> RawBehavior {
        let comparison = self.comparison;
        let shared = self.shared[side];
        let gap = || comparison.gap_after(shared);
        let old = gap().find(|&it| !self.visit(it).statement.is_edited);
        let last = gap().last().unwrap_or(shared);
        let onward = comparison.runs[side].next(last.visit).map(|it| shared.at(it));
        // If the function ends within the changed lines, its exit is more informative than a line
        // number.
        let next = old.or(onward.map(|onward| gap().last().unwrap_or(onward)));
        next.map_or_else(|| self.exit(side), |point| RawBehavior::new(point, Action::Runs))
    }

    fn describe(
        &self,
        behaviors: Both<RawBehavior>,
        chain: &CausalChain,
        failure: Option<VisitId>,
    ) -> Divergence {
        let frame = self.visit(self.shared.after).frame;
        let function = &self.comparison.runs.after.frames[frame].function;
        let is_branch = behaviors.after.action == Action::Runs;
        let is_decided = self.visit(self.shared.after).index > 0 && is_branch;
        let point = if is_decided { self.shared.after } else { behaviors.after.point };
        let line = self.visit(point).statement.line;
        let call = self.call(Side::After, frame, false);

        let name = |behavior: &RawBehavior| {
            behavior.name.clone().unwrap_or(last_word(&function.name).to_owned())
        };
        let (accessor, values) = match (behaviors.before.value, behaviors.after.value) {
            (Some(before), Some(after)) if behaviors.before.name == behaviors.after.name => {
                let item = Side::BOTH.iter().find_map(|&side| self.written_item(&behaviors[side]));
                let (accessor, texts) = self.formatter.pair(
                    &name(&behaviors.after),
                    Both { before, after },
                    item.as_ref(),
                );
                (accessor, Both::from_fn(|side| Some(texts[side].clone())))
            }
            _ => {
                let shown = |behavior: &RawBehavior| {
                    Some(ShownValue::new(&name(behavior), behavior.value?, None))
                };
                let text = |side| shown(&behaviors[side]).map(|it| self.formatter.alone(it));
                (String::new(), Both::from_fn(text))
            }
        };
        let described = Both::from_fn(|side| {
            let RawBehavior { point, action, name, callee, .. } = &behaviors[side];
            let statement = self.visit(*point).statement;
            let is_elsewhere = statement.line_after() != Some(line) && *action != Action::Keeps;
            // The counterpart of an edited line is only a guess, and may do something else.
            let line_after =
                statement.line_after().filter(|_| side == Side::After || !statement.is_edited);
            let callee = callee.map(|it| self.call(side, it, true));
            let subject = callee.unwrap_or(name.clone().unwrap_or_default() + &accessor);
            Behavior {
                action: *action,
                line: is_elsewhere.then(|| line_after.unwrap_or(statement.line)),
                is_removed: is_elsewhere && line_after.is_none(),
                subject: Some(subject).filter(|it| !it.is_empty()),
                whole: name.clone().filter(|_| *action == Action::Sets && !accessor.is_empty()),
                value: values[side].clone(),
            }
        });
        let expression = match behaviors.after.action {
            Action::Sets | Action::Keeps | Action::Reads => described.after.subject.clone(),
            Action::Returns if behaviors.after.value.is_some() => Some(format!("{call}{accessor}")),
            _ => None,
        };
        let source = || self.formatter.source(self.sources.text(Side::After, function.file, line));
        let summary = |Behavior { value, subject, line: own, .. }: &Behavior| {
            let place = || format!("line {}", own.unwrap_or(line));
            value.clone().or(subject.clone()).unwrap_or_else(place)
        };
        let path = self.path(chain);
        Divergence {
            file: self.sources.path(function.file).to_owned(),
            line,
            function: function.name.clone(),
            working_tree: None,
            call,
            expression: expression.unwrap_or_else(source),
            before: summary(&described.before),
            after: summary(&described.after),
            without_change: described.before,
            with_change: described.after,
            ends_at_failure: failure.is_some_and(|it| path.last() == Some(&self.step(it))),
            path,
            follows_values: chain.follows_values,
        }
    }

    /// Formats a call. With `shows_differences`, an argument that differs is shown at any position.
    fn call(&self, side: Side, frame: FrameId, shows_differences: bool) -> String {
        let comparison = self.comparison;
        let frame = &comparison.runs[side].frames[frame];
        if !comparison.has_values() {
            return frame.function.name.clone();
        }
        let entry = TracePoint { side, visit: frame.visits[0] };
        let others =
            comparison.counterpart(entry).map_or(&[][..], |it| self.visit(it).parameters());
        let parameters = self.visit(entry).parameters();
        let argument = |(index, own): (usize, &Access)| {
            let other = named(others, &own.name).map(|it| it.value);
            let pair = comparison.differing(entry, own, Visit::parameters);
            let pair = pair.filter(|_| shows_differences);
            let text = match pair.map(|pair| self.formatter.pair(&own.name, pair, None)) {
                Some((accessor, texts)) if accessor.is_empty() && index < SHOWN_ARGUMENTS => {
                    texts[side].clone()
                }
                Some((accessor, texts)) => format!("{}{accessor}={}", own.name, texts[side]),
                None if index < SHOWN_ARGUMENTS => {
                    self.formatter.argument(ShownValue::new(&own.name, own.value, other))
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
            function: enclosing_function(&function.name).to_owned(),
            working_tree: None,
        }
    }

    /// One step for each function on the way, at the line where the difference leaves it for the
    /// last time.
    fn path(&self, chain: &CausalChain) -> Vec<PathStep> {
        let run = &self.comparison.runs.after;
        let own = &run.frame_of(self.shared.after.visit).function;
        let links = chain.links.iter().filter(|it| it.point.side == Side::After);
        let mut path: Vec<PathStep> = Vec::new();
        for link in links {
            let step = self.step(link.point.visit);
            let known =
                path.iter().position(|it| (&it.file, &it.function) == (&step.file, &step.function));
            path.truncate(known.unwrap_or(path.len()));
            path.push(step);
        }
        let is_own = |step: &PathStep| {
            step.file == self.sources.path(own.file)
                && step.function == enclosing_function(&own.name)
        };
        path.retain(|step| !is_own(step));
        // Keep the first steps, which are nearest to the change, and the last, which are nearest to
        // the test.
        if path.len() > MAX_PATH_STEPS {
            let kept = MAX_PATH_STEPS - 2;
            path.drain(kept..kept + path.len() - MAX_PATH_STEPS);
        }
        path
    }
}

/// The function that contains a lambda or a comprehension, if its name says so.
fn enclosing_function(function: &str) -> &str {
    let is_constructor = function.ends_with("init>");
    function.split_once(".<").filter(|_| !is_constructor).map_or(function, |(host, _)| host)
}

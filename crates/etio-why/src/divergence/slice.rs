//! Follows the differences back from the failure to the change.
//!
//! A statement differs because a call of it ended in another way, because it read another value, or
//! because only one run got to it. Each of those leads to an earlier statement. The search is depth
//! first, and ends at the earliest changed statement on the first such way that reaches one.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use etio_record::{Form, Value};

use super::comparison::{Chain, Comparison, Effect, Link, Spot};
use super::run::{Access, Exit, FrameId, RUNNER, Visit, VisitId, named};
use super::sources::Sources;
use super::values::{Key, Observed, Part};
use super::{Both, Side};

/// The most visits and accesses that one search looks at.
const MAX_WORK: usize = 20_000_000;
/// A shorter text may be a part of another by chance.
const MIN_TELLING_TEXT: usize = 3;
/// So many statements are tried as the source of a value that came through a library.
const MAX_SENDERS: usize = 3;

/// An error may pass so many clauses that do not catch it.
const MAX_HANDLERS: usize = 8;

/// `failure` is the visit at which the test fails, if that is known.
pub(super) fn from_failure(
    comparison: &Comparison,
    failure: Option<VisitId>,
    sources: &Sources,
) -> Option<Chain> {
    if !comparison.has_values() || !comparison.runs.after.is_whole {
        return None;
    }
    let start = Link { spot: Spot::after(failure.unwrap_or(RUNNER)), effect: Effect::Raises };
    let mut slicer = Slicer::new(comparison);
    let mut links = slicer.search(start.clone(), |link| is_change(comparison, link));
    if links.is_none() {
        // The change may have had its effect as the code was loaded.
        let words = sources.blamed_words();
        let first = first_difference(comparison).filter(|_| sources.is_exact);
        let is_old_value = |link: &Link| {
            let function = &comparison.runs[link.spot.side].frame_of(link.spot.visit).function;
            let is_first = first == Some(link.spot) && !function.is_test;
            match &link.effect {
                Effect::Reads { name } => {
                    let is_named = words.contains(name.rsplit('.').next().unwrap_or_default());
                    is_first || is_named && is_never_written(comparison, link.spot, name)
                }
                _ => is_first,
            }
        };
        links = slicer.search(start, is_old_value);
    }
    let mut links = links?;
    links.retain(|link| link.spot.visit != RUNNER);
    Some(Chain { links, follows_values: true })
}

/// Whether the change itself can account for the difference.
fn is_change(comparison: &Comparison, link: &Link) -> bool {
    if matches!(link.effect, Effect::Reads { .. }) && comparison.counterpart(link.spot).is_some() {
        return false;
    }
    let is_changed = |spot| comparison.is_changed(spot);
    if let Effect::Calls(frame) = link.effect
        && comparison.counterpart_frame(link.spot.side, frame).is_none()
        && is_changed(link.spot.at(comparison.runs[link.spot.side].frames[frame].visits[0]))
    {
        return true;
    }
    if comparison.counterpart(link.spot).is_some() && link.effect != Effect::Branches {
        return is_changed(link.spot);
    }
    let Some(shared) = comparison.last_shared(link.spot) else { return false };
    let is_earlier = |spot: &Spot| spot.visit <= link.spot.visit;
    let mut own = comparison.gap_after(shared).take_while(is_earlier);
    let other = comparison.counterpart(shared).and_then(|it| comparison.gap_after(it).next());
    match link.spot == shared {
        true => is_changed(shared) && comparison.visit(shared).statement.is_branch,
        false => own.any(is_changed) || other.is_some_and(is_changed),
    }
}

/// The visit that has the first difference of any kind, if both runs get there.
fn first_difference(comparison: &Comparison) -> Option<Spot> {
    let run = &comparison.runs.after;
    let mut first: Option<(usize, Spot)> = None;
    for spot in (RUNNER + 1..run.visits.len()).map(Spot::after) {
        let visit = comparison.visit(spot);
        if first.is_some_and(|(time, _)| time < visit.began) {
            break;
        }
        if comparison.counterpart(spot).is_none() && !comparison.is_noise(spot) {
            return None;
        }
        let kinds: [fn(&Visit) -> &[Access]; 2] = [|it| &it.reads, |it| &it.writes];
        let accesses = kinds.into_iter().filter_map(|among| {
            among(visit).iter().find(|it| comparison.differing(spot, it, among).is_some())
        });
        let is_last = run.next(spot.visit).is_none();
        let ends_differently = comparison.parts_after(spot)
            || is_last && comparison.ends_differently(Side::After, visit.frame);
        let times = accesses.map(|it| it.time).chain(ends_differently.then_some(visit.ended));
        first = first.into_iter().chain(times.map(|time| (time, spot))).min_by_key(|it| it.0);
    }
    first.map(|it| it.1)
}

/// Whether both runs read this name here, and found a value that neither has put there.
fn is_never_written(comparison: &Comparison, spot: Spot, name: &str) -> bool {
    let is_old = |spot: Spot| {
        let Some(read) = named(&comparison.visit(spot).reads, name) else { return false };
        let mut writes = comparison.runs[spot.side].visits.iter().flat_map(|it| &it.writes);
        !writes.any(|write| write.field() == read.field() && write.time < read.time)
    };
    is_old(spot) && comparison.counterpart(spot).is_some_and(is_old)
}

/// A link, and the difference in a value that it is to account for.
#[derive(Clone)]
struct Question {
    link: Link,
    wanted: Vec<Part>,
}

struct Slicer<'c> {
    comparison: &'c Comparison,
    /// For each variable or field, its writes in the order of time.
    writes: Both<HashMap<&'c str, Vec<(VisitId, &'c Access)>>>,
    /// The same by the outline of each container, which other code may know by another name.
    containers: Both<HashMap<u64, Vec<(VisitId, &'c Access)>>>,
    work: usize,
}

impl<'c> Slicer<'c> {
    fn new(comparison: &'c Comparison) -> Self {
        let writes = Both::from_fn(|side| {
            let mut writes: HashMap<_, Vec<_>> = HashMap::new();
            for (number, visit) in comparison.runs[side].visits.iter().enumerate() {
                for access in &visit.writes {
                    writes.entry(access.field()).or_default().push((number, access));
                }
            }
            writes.values_mut().for_each(|writes| writes.sort_by_key(|it| it.1.time));
            writes
        });
        let containers = Both::from_fn(|side| {
            let mut containers: HashMap<_, Vec<_>> = HashMap::new();
            for &(visit, access) in writes[side].values().flatten() {
                if let Some(outline) = comparison.values.outline(access.value.value) {
                    containers.entry(outline).or_default().push((visit, access));
                }
            }
            containers.values_mut().for_each(|writes| writes.sort_by_key(|it| it.1.time));
            containers
        });
        Self { comparison, writes, containers, work: 0 }
    }

    /// The links from the first one that `is_origin` accepts once its own causes are exhausted.
    fn search(&mut self, start: Link, is_origin: impl Fn(&Link) -> bool) -> Option<Vec<Link>> {
        self.work = 0;
        let start = Question { link: start, wanted: Vec::new() };
        let mut seen = HashSet::new();
        let mut way = vec![(self.causes(&start).into_iter(), start.link)];
        while self.work < MAX_WORK {
            let (causes, link) = way.last_mut()?;
            match causes.next() {
                Some(cause) if self.comparison.is_noise(cause.link.spot) => {}
                Some(cause) if !seen.insert(identity(&cause.link)) => {}
                Some(cause) => way.push((self.causes(&cause).into_iter(), cause.link)),
                None if is_origin(link) => {
                    return Some(way.into_iter().rev().map(|it| it.1).collect());
                }
                None => drop(way.pop()),
            }
        }
        None
    }

    /// The likeliest first.
    fn causes(&mut self, question: &Question) -> Vec<Question> {
        let comparison = self.comparison;
        let Link { spot, effect } = &question.link;
        let (spot, visit) = (*spot, comparison.visit(*spot));
        self.work += 100 + visit.calls.len();
        if comparison.counterpart(spot).is_none() {
            return self.causes_of_lone_visit(question);
        }
        if let Effect::Reads { name } = effect {
            let read = named(&visit.reads, name);
            return read.map(|read| self.origins_of_read(spot, read)).unwrap_or_default();
        }
        if visit.place == 0 && spot.visit != RUNNER {
            return vec![self.call_of(spot, question.wanted.clone())];
        }
        // Whatever else differs, only one version of the statement writes that.
        if matches!(effect, Effect::Writes { name, .. } if comparison.is_changed(spot) && comparison.writes_alone(spot, name))
        {
            return self.inner_writes(spot, question);
        }
        let mut inputs = self.differing_calls(spot, effect);
        for read in &visit.reads {
            let pair = comparison.differing(spot, read, |visit| &visit.reads);
            if let Some(wanted) = pair.and_then(|pair| comparison.values.difference(pair)) {
                let effect = Effect::Reads { name: read.name.to_string() };
                inputs.push(Question { link: Link { spot, effect }, wanted });
            }
        }
        inputs.sort_by_key(|Question { link, wanted }| {
            // What a statement adds to may have differed before, and so would be the first to.
            let is_added_to = matches!((&link.effect, effect), (Effect::Reads { name }, Effect::Writes { name: own, .. }) if name == own);
            // It seldom depends on all fields of an object.
            let is_in_object = wanted.iter().any(|it| matches!(it.key, Key::Field(_)));
            (!is_added_to, !share_a_value(wanted, &question.wanted), is_in_object)
        });
        let mut causes = self.inner_writes(spot, question);
        causes.extend(inputs);
        let run = &comparison.runs[spot.side];
        let earlier = run.back_from(spot.visit).skip(1);
        let mut earlier = earlier.take(MAX_HANDLERS).map(|it| spot.at(it));
        let raising = earlier.find(|&it| comparison.raises_differently(it));
        causes.extend(raising.map(|it| self.ask(it, Effect::Raises, Vec::new())));
        if !comparison.is_changed(spot) {
            let has_inputs = !causes.is_empty();
            causes.extend(self.lone_calls(spot, effect));
            if !has_inputs {
                causes.extend(self.senders(spot, &question.wanted));
            }
        }
        causes
    }

    /// The same code may find another method to call. One that raises an error comes first.
    fn lone_calls(&self, spot: Spot, effect: &Effect) -> Vec<Question> {
        let comparison = self.comparison;
        let first_lone_call = |spot: Spot| {
            let (run, calls) = (&comparison.runs[spot.side], comparison.visit(spot).calls.iter());
            let lone = calls.filter(|&&it| comparison.counterpart_frame(spot.side, it).is_none());
            let frame = *lone.min_by_key(|&&it| !matches!(run.frames[it].exit, Exit::Raised(_)))?;
            let last = spot.at(run.last_visit(frame));
            Some(self.ask(last, Effect::Exits, Vec::new()))
        };
        let sides = [Some(spot), comparison.counterpart(spot)].into_iter().flatten();
        sides.filter(|_| !matches!(effect, Effect::Calls(_))).filter_map(first_lone_call).collect()
    }

    fn ask(&self, spot: Spot, effect: Effect, wanted: Vec<Part>) -> Question {
        Question { link: Link { spot: self.comparison.usual(spot), effect }, wanted }
    }

    /// The call that began the frame of this visit.
    fn call_of(&self, spot: Spot, wanted: Vec<Part>) -> Question {
        let comparison = self.comparison;
        let frame = comparison.visit(spot).frame;
        let caller = spot.at(comparison.runs[spot.side].frames[frame].caller);
        let other = comparison.counterpart_frame(spot.side, frame);
        let link = match (comparison.usual(caller), other) {
            (usual, Some(other)) if usual != caller => {
                Link { spot: usual, effect: Effect::Calls(other) }
            }
            _ => Link { spot: caller, effect: Effect::Calls(frame) },
        };
        Question { link, wanted }
    }

    /// Only one run got here: by a call that the other did not make, or by another branch.
    fn causes_of_lone_visit(&mut self, Question { link, wanted }: &Question) -> Vec<Question> {
        let comparison = self.comparison;
        let Some(shared) = comparison.last_shared(link.spot) else {
            return vec![self.call_of(link.spot, Vec::new())];
        };
        self.work += comparison.visit(link.spot).place - comparison.visit(shared).place;
        let mut causes = Vec::new();
        // The change may only have reworded the statement around a call whose result differs.
        if link.effect != Effect::Branches {
            causes = self.differing_calls(link.spot, &link.effect);
            causes.retain(|call| share_a_value(&call.wanted, wanted));
        }
        if comparison.raises_differently(shared) {
            causes.push(self.ask(shared, Effect::Raises, Vec::new()));
        } else if comparison.visit(shared).statement.is_branch || !is_change(comparison, link) {
            causes.push(self.ask(shared, Effect::Branches, Vec::new()));
        }
        causes
    }

    /// Those of its calls that end in another way and could have had this effect. The function that it
    /// called last comes first, with its earliest call.
    fn differing_calls(&self, spot: Spot, effect: &Effect) -> Vec<Question> {
        let comparison = self.comparison;
        let is_in_time = |frame: &&FrameId| !matches!(effect, Effect::Calls(it) if it <= *frame);
        let mut found = Vec::new();
        let mut calls = Vec::from_iter(comparison.visit(spot).calls.iter().filter(is_in_time));
        let function = |frame: &FrameId| &comparison.runs[spot.side].frames[*frame].function;
        let last_calls: HashMap<_, _> = calls.iter().map(|&it| (function(it), it)).collect();
        calls.sort_by_key(|it| Reverse(last_calls[function(it)]));
        for &frame in calls {
            let other = comparison.counterpart_frame(spot.side, frame);
            let Some(other) = other.filter(|_| comparison.ends_differently(spot.side, frame))
            else {
                continue;
            };
            let frames = Both::seen_from(spot.side, frame, other);
            let exits = Both::from_fn(|side| comparison.runs[side].frames[frames[side]].exit);
            let wanted = match (exits.before, exits.after) {
                (Exit::Returned(Some(before)), Exit::Returned(Some(after))) => {
                    comparison.values.difference(Both { before, after }).unwrap_or_default()
                }
                _ => Vec::new(),
            };
            for side in Side::BOTH {
                let last = Spot { side, visit: comparison.runs[side].last_visit(frames[side]) };
                found.push(self.ask(last, Effect::Exits, wanted.clone()));
            }
        }
        found
    }

    /// A statement may only have noticed what one of its calls did to an object.
    fn inner_writes(&mut self, spot: Spot, Question { link, wanted }: &Question) -> Vec<Question> {
        let Effect::Writes { name, .. } = &link.effect else { return Vec::new() };
        let mut found = Vec::new();
        for spot in [Some(spot), self.comparison.counterpart(spot)].into_iter().flatten() {
            let visit = self.comparison.visit(spot);
            let Some(write) = named(&visit.writes, name) else { continue };
            if named(&visit.reads, name).is_some() && !visit.calls.is_empty() {
                let inner = self.writers(spot, write, wanted);
                found.extend(inner.into_iter().filter(|it| it.0 > visit.began).map(|it| it.1));
            }
        }
        found
    }

    fn origins_of_read(&mut self, spot: Spot, read: &Access) -> Vec<Question> {
        let comparison = self.comparison;
        let pair = comparison.differing(spot, read, |visit| &visit.reads);
        let wanted = pair.and_then(|it| comparison.values.difference(it)).unwrap_or_default();
        let mut origins = Vec::new();
        let mut owners = Vec::new();
        for spot in [Some(spot), comparison.counterpart(spot)].into_iter().flatten() {
            if let Some(read) = named(&comparison.visit(spot).reads, &read.name) {
                origins.extend(self.writers(spot, read, &wanted).into_iter().map(|it| it.1));
            }
            if let Some((variable, _)) = read.name.split_once('.') {
                owners.extend(self.origin_of_owner(spot, variable, wanted.clone()));
            }
        }
        // A write that only one run made is what set the two apart, whatever came before it.
        let is_alone = |Question { link, .. }: &Question| matches!(&link.effect, Effect::Writes { name, .. } if comparison.writes_alone(link.spot, name));
        origins.sort_by_key(|it| !is_alone(it));
        owners.sort_by_key(|it| !is_alone(it));
        origins.extend(owners);
        if origins.is_empty() {
            origins = self.senders(spot, &wanted);
            // An earlier read of the same variable is no cause of this one.
            origins.retain(
                |it| !matches!(&it.link.effect, Effect::Reads { name } if **name == *read.name),
            );
        }
        origins
    }

    /// The two runs may have read the field of different objects.
    fn origin_of_owner(
        &mut self,
        spot: Spot,
        variable: &str,
        wanted: Vec<Part>,
    ) -> Option<Question> {
        let comparison = self.comparison;
        let run = &comparison.runs[spot.side];
        let earlier = run.back_from(spot.visit).skip(1);
        self.work += comparison.visit(spot).place;
        let mut writes =
            earlier.filter_map(|it| Some((it, named(&run.visits[it].writes, variable)?)));
        let Some((writer, write)) = writes.next() else { return Some(self.call_of(spot, wanted)) };
        let effect = Effect::Writes { name: variable.to_owned(), read: Both::default() };
        let is_shared = comparison.is_shared_write(spot.at(writer), write);
        (!is_shared).then(|| self.ask(spot.at(writer), effect, wanted))
    }

    /// The last writes on this side, each with its time, that gave an access its value or the part
    /// of it that differs. Those that the other run made too are left out.
    fn writers(&mut self, spot: Spot, access: &Access, wanted: &[Part]) -> Vec<(usize, Question)> {
        let comparison = self.comparison;
        let (run, frame) = (&comparison.runs[spot.side], comparison.visit(spot).frame);
        let file_of = |visit: VisitId| run.frame_of(visit).function.file;
        let mut found = Vec::new();
        for (depth, part) in wanted.iter().enumerate() {
            let field = match &part.key {
                Key::Whole => access.field(),
                Key::Field(field) => field,
                Key::Place(_) | Key::Entry(_) => continue,
            };
            let Some(value) = part.values[spot.side].map(|it| it.value) else { continue };
            let writes = self.writes[spot.side].get(field).map_or(&[][..], |it| it);
            let earlier = &writes[..writes.partition_point(|it| it.1.time < access.time)];
            // An inner copy of a container has fewer of its items than a copy of its own.
            let is_scalar =
                depth + 1 == wanted.len() && comparison.values.get(value).items.is_empty();
            let fits = |write: &Access| write.value.value == value || depth > 0 && !is_scalar;
            let is_own = |visit: VisitId, write: &Access| {
                depth == 0 && run.visits[visit].frame == frame && write.name == access.name
            };
            let is_local = depth == 0 && !access.name.contains('.');
            let is_alike = |visit: VisitId, write: &Access| match is_local {
                true => write.name == access.name && file_of(visit) == file_of(spot.visit),
                false => write.name.contains('.'),
            };
            let candidates =
                || earlier.iter().rev().filter(|it| is_alike(it.0, it.1) && fits(it.1));
            let own = earlier.iter().rev().find(|(visit, write)| is_own(*visit, write));
            let own = own.filter(|(_, write)| is_local && fits(write));
            self.work += earlier.len() / 16;
            let aliases =
                comparison.values.outline(value).and_then(|it| self.containers[spot.side].get(&it));
            let aliases = aliases.map_or(&[][..], |it| it);
            let alias = aliases[..aliases.partition_point(|it| it.1.time < access.time)].last();
            let Some(&(visit, write)) = own.or_else(|| candidates().next()).or(alias) else {
                continue;
            };
            let writer = spot.at(visit);
            if !comparison.is_shared_write(writer, write) {
                let effect = Effect::Writes { name: write.name.to_string(), read: part.values };
                let mut wanted = wanted[depth..].to_vec();
                wanted[0].key = Key::Whole;
                found.push((write.time, self.ask(writer, effect, wanted)));
            }
        }
        found
    }

    /// A value may come back from a library that an earlier statement gave it to, as with a promise
    /// or with output.
    fn senders(&mut self, spot: Spot, wanted: &[Part]) -> Vec<Question> {
        let comparison = self.comparison;
        let mut found = Vec::new();
        for spot in [Some(spot), comparison.counterpart(spot)].into_iter().flatten() {
            let run = &comparison.runs[spot.side];
            let is_sent = |value: Observed| self.is_part_of(value, spot.side, wanted);
            let is_telling = |it: Observed| {
                let Value { form, text, items, .. } = comparison.values.get(it.value);
                *form != Form::Word && text.len() >= MIN_TELLING_TEXT || !items.is_empty()
            };
            let sender = |visit: VisitId| {
                let (spot, frame) = (spot.at(visit), run.visits[visit].frame);
                let is_lone = comparison.counterpart(spot).is_none();
                if let Exit::Returned(Some(value)) = run.frames[frame].exit
                    && run.next(visit).is_none()
                    && is_sent(value)
                    && (is_lone && is_telling(value)
                        || comparison.ends_differently(spot.side, frame))
                {
                    return Some(self.ask(spot, Effect::Exits, wanted.to_vec()));
                }
                let is_new = |read: &&Access| {
                    is_lone || comparison.differing(spot, read, |visit| &visit.reads).is_some()
                };
                let reads = run.visits[visit].reads.iter();
                let read =
                    reads.filter(|it| is_telling(it.value) && is_sent(it.value)).find(is_new)?;
                Some(self.ask(spot, Effect::Reads { name: read.name.to_string() }, Vec::new()))
            };
            if !wanted.is_empty() {
                found.extend((RUNNER..spot.visit).rev().filter_map(sender).take(MAX_SENDERS));
                self.work += spot.visit;
            }
        }
        found
    }

    /// Whether a value accounts for what this side has in the difference, and the other lacks.
    fn is_part_of(&self, observed: Observed, side: Side, difference: &[Part]) -> bool {
        let text_of = |observed: Observed| {
            let value = self.comparison.values.get(observed.value);
            matches!(value.form, Form::Text | Form::Bytes | Form::Literal).then_some(&*value.text)
        };
        if difference.iter().any(|part| part.values[side] == Some(observed)) {
            return true;
        }
        let text =
            text_of(observed).filter(|it| it.len() >= MIN_TELLING_TEXT && observed.is_steady());
        let count = |side: Side| {
            let whole = text_of(difference.last()?.values[side]?)?;
            Some(whole.matches(text?).count())
        };
        count(side).unwrap_or(0) > count(side.other()).unwrap_or(0)
    }
}

/// Links with the same identity have the same causes.
fn identity(Link { spot, effect }: &Link) -> (Spot, Option<FrameId>, Option<String>) {
    match effect {
        Effect::Calls(frame) => (*spot, Some(*frame), None),
        Effect::Reads { name } => (*spot, None, Some(name.clone())),
        Effect::Branches => (*spot, Some(RUNNER), None),
        Effect::Exits | Effect::Raises | Effect::Writes { .. } => (*spot, None, None),
    }
}

fn share_a_value(some: &[Part], others: &[Part]) -> bool {
    let ids = |part: &Part| Both::from_fn(|side| part.values[side].map(|it| it.value));
    some.iter().any(|part| others.iter().any(|other| ids(part) == ids(other)))
}

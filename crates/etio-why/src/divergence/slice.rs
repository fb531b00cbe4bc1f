//! Follows the differences back from the failure to the change, as a dynamic slice.
//!
//! A statement differs because one of its calls ended differently, because it read another value,
//! or because only one run reached it. Each of these leads to an earlier statement. The search is
//! depth first, and ends at the earliest changed statement on the first path that reaches one.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use etio_record::{Form, Value};

use super::comparison::{CausalChain, Link, LinkEffect, TraceComparison, TracePoint};
use super::sources::Sources;
use super::trace::{Access, Exit, FrameId, RUNNER, Visit, VisitId, named};
use super::values::{Key, Observed, ValuePart};
use crate::side::{Both, Side};

/// The limit on visits and accesses that one search looks at.
const MAX_WORK: usize = 20_000_000;
/// A shorter text may occur in another by chance.
const MIN_DISTINCTIVE_LENGTH: usize = 3;
/// This many statements are tried as the source of a value that passed through a library.
const MAX_SENDERS: usize = 3;

/// An error may pass through this many handlers that do not catch it.
const MAX_HANDLERS: usize = 8;

/// `failure` is the visit at which the test fails, if that is known.
pub(super) fn from_failure(
    comparison: &TraceComparison,
    failure: Option<VisitId>,
    sources: &Sources,
) -> Option<CausalChain> {
    if !comparison.has_values() || !comparison.runs.after.is_whole {
        return None;
    }
    let start =
        Link { point: TracePoint::after(failure.unwrap_or(RUNNER)), effect: LinkEffect::Raises };
    let mut slicer = Slicer::new(comparison);
    let mut links = slicer.search(start.clone(), |link| is_change(comparison, link));
    if links.is_none() {
        // The change may have taken effect while the code was loaded, before the steps began.
        let words = sources.blamed_words();
        let first = first_difference(comparison).filter(|_| sources.is_exact);
        let is_old_value = |link: &Link| {
            let function = &comparison.runs[link.point.side].frame_of(link.point.visit).function;
            let is_first = first == Some(link.point) && !function.is_test;
            match &link.effect {
                LinkEffect::Reads { name } => {
                    let is_named = words.contains(name.rsplit('.').next().unwrap_or_default());
                    is_first || is_named && is_never_written(comparison, link.point, name)
                }
                _ => is_first,
            }
        };
        links = slicer.search(start, is_old_value);
    }
    let mut links = links?;
    links.retain(|link| link.point.visit != RUNNER);
    Some(CausalChain { links, follows_values: true })
}

/// Whether the change itself can account for the difference.
fn is_change(comparison: &TraceComparison, link: &Link) -> bool {
    if matches!(link.effect, LinkEffect::Reads { .. })
        && comparison.counterpart(link.point).is_some()
    {
        return false;
    }
    let is_changed = |point| comparison.is_changed(point);
    if let LinkEffect::Calls(frame) = link.effect
        && comparison.counterpart_frame(link.point.side, frame).is_none()
        && is_changed(link.point.at(comparison.runs[link.point.side].frames[frame].visits[0]))
    {
        return true;
    }
    if comparison.counterpart(link.point).is_some() && link.effect != LinkEffect::Branches {
        return is_changed(link.point);
    }
    let Some(shared) = comparison.last_shared(link.point) else { return false };
    let is_earlier = |point: &TracePoint| point.visit <= link.point.visit;
    let mut own = comparison.gap_after(shared).take_while(is_earlier);
    let other = comparison.counterpart(shared).and_then(|it| comparison.gap_after(it).next());
    match link.point == shared {
        true => is_changed(shared) && comparison.visit(shared).statement.is_branch,
        false => own.any(is_changed) || other.is_some_and(is_changed),
    }
}

/// The visit with the first difference of any kind, if both runs reach it.
fn first_difference(comparison: &TraceComparison) -> Option<TracePoint> {
    let run = &comparison.runs.after;
    let mut first: Option<(usize, TracePoint)> = None;
    for point in (RUNNER + 1..run.visits.len()).map(TracePoint::after) {
        let visit = comparison.visit(point);
        if first.is_some_and(|(time, _)| time < visit.began) {
            break;
        }
        if comparison.counterpart(point).is_none() && !comparison.is_noise(point) {
            return None;
        }
        let kinds: [fn(&Visit) -> &[Access]; 2] = [|it| &it.reads, |it| &it.writes];
        let accesses = kinds.into_iter().filter_map(|among| {
            among(visit).iter().find(|it| comparison.differing(point, it, among).is_some())
        });
        let is_last = run.next(point.visit).is_none();
        let ends_differently = comparison.diverges_after(point)
            || is_last && comparison.ends_differently(Side::After, visit.frame);
        let times = accesses.map(|it| it.time).chain(ends_differently.then_some(visit.ended));
        first = first.into_iter().chain(times.map(|time| (time, point))).min_by_key(|it| it.0);
    }
    first.map(|it| it.1)
}

/// Whether both runs read this name here, and neither run wrote it before.
fn is_never_written(comparison: &TraceComparison, point: TracePoint, name: &str) -> bool {
    let is_old = |point: TracePoint| {
        let Some(read) = named(&comparison.visit(point).reads, name) else { return false };
        let mut writes = comparison.runs[point.side].visits.iter().flat_map(|it| &it.writes);
        !writes.any(|write| write.field() == read.field() && write.time < read.time)
    };
    is_old(point) && comparison.counterpart(point).is_some_and(is_old)
}

/// A link, and the difference in a value that it must explain.
#[derive(Clone)]
struct SliceQuery {
    link: Link,
    wanted: Vec<ValuePart>,
}

struct Slicer<'c> {
    comparison: &'c TraceComparison,
    /// For each variable or field, its writes in chronological order.
    writes: Both<HashMap<&'c str, Vec<(VisitId, &'c Access)>>>,
    /// The same writes by the outline of each container, since other code may use another name for
    /// it.
    containers: Both<HashMap<u64, Vec<(VisitId, &'c Access)>>>,
    work: usize,
}

impl<'c> Slicer<'c> {
    fn new(comparison: &'c TraceComparison) -> Self {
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

    /// Searches depth first for a link that `is_origin` accepts after its own causes are exhausted,
    /// and returns the links from there to `start`.
    fn search(&mut self, start: Link, is_origin: impl Fn(&Link) -> bool) -> Option<Vec<Link>> {
        self.work = 0;
        let start = SliceQuery { link: start, wanted: Vec::new() };
        let mut seen = HashSet::new();
        let mut path = vec![(self.causes(&start).into_iter(), start.link)];
        while self.work < MAX_WORK {
            let (causes, link) = path.last_mut()?;
            match causes.next() {
                Some(cause) if self.comparison.is_noise(cause.link.point) => {}
                Some(cause) if !seen.insert(identity(&cause.link)) => {}
                Some(cause) => path.push((self.causes(&cause).into_iter(), cause.link)),
                None if is_origin(link) => {
                    return Some(path.into_iter().rev().map(|it| it.1).collect());
                }
                None => drop(path.pop()),
            }
        }
        None
    }

    /// The possible causes of a link, the likeliest first.
    fn causes(&mut self, query: &SliceQuery) -> Vec<SliceQuery> {
        let comparison = self.comparison;
        let Link { point, effect } = &query.link;
        let point = *point;
        let visit = comparison.visit(point);
        self.work += 100 + visit.calls.len();
        if comparison.counterpart(point).is_none() {
            return self.causes_of_lone_visit(query);
        }
        if let LinkEffect::Reads { name } = effect {
            let read = named(&visit.reads, name);
            return read.map(|read| self.origins_of_read(point, read)).unwrap_or_default();
        }
        if visit.index == 0 && point.visit != RUNNER {
            return vec![self.call_of(point, query.wanted.clone())];
        }
        // Only one version of the statement writes this name, so its other inputs do not matter.
        if let LinkEffect::Writes { name, .. } = effect
            && comparison.is_changed(point)
            && comparison.writes_alone(point, name)
        {
            return self.inner_writes(point, query);
        }
        let mut inputs = self.differing_calls(point, effect);
        for read in &visit.reads {
            let pair = comparison.differing(point, read, |visit| &visit.reads);
            if let Some(wanted) = pair.and_then(|pair| comparison.values.difference(pair)) {
                let effect = LinkEffect::Reads { name: read.name.to_string() };
                inputs.push(SliceQuery { link: Link { point, effect }, wanted });
            }
        }
        inputs.sort_by_key(|SliceQuery { link, wanted }| {
            // Prefer the variable that the statement updates. If it differed already, that came
            // first.
            let is_updated = match (&link.effect, effect) {
                (LinkEffect::Reads { name }, LinkEffect::Writes { name: written, .. }) => {
                    name == written
                }
                _ => false,
            };
            // A statement seldom depends on all fields of an object.
            let is_in_object = wanted.iter().any(|it| matches!(it.key, Key::Field(_)));
            (!is_updated, !share_a_value(wanted, &query.wanted), is_in_object)
        });
        let mut causes = self.inner_writes(point, query);
        causes.extend(inputs);
        let run = &comparison.runs[point.side];
        let earlier = run.back_from(point.visit).skip(1);
        let mut earlier = earlier.take(MAX_HANDLERS).map(|it| point.at(it));
        let raising = earlier.find(|&it| comparison.raises_differently(it));
        causes.extend(raising.map(|it| self.ask(it, LinkEffect::Raises, Vec::new())));
        if !comparison.is_changed(point) {
            let has_inputs = !causes.is_empty();
            causes.extend(self.lone_calls(point, effect));
            if !has_inputs {
                causes.extend(self.senders(point, &query.wanted));
            }
        }
        causes
    }

    /// Unchanged code may dispatch to another method. A call that raises an error is preferred.
    fn lone_calls(&self, point: TracePoint, effect: &LinkEffect) -> Vec<SliceQuery> {
        let comparison = self.comparison;
        let first_lone_call = |point: TracePoint| {
            let run = &comparison.runs[point.side];
            let calls = comparison.visit(point).calls.iter();
            let lone = calls.filter(|&&it| comparison.counterpart_frame(point.side, it).is_none());
            let frame = *lone.min_by_key(|&&it| !matches!(run.frames[it].exit, Exit::Raised(_)))?;
            let last = point.at(run.last_visit(frame));
            Some(self.ask(last, LinkEffect::Exits, Vec::new()))
        };
        let sides = [Some(point), comparison.counterpart(point)].into_iter().flatten();
        sides
            .filter(|_| !matches!(effect, LinkEffect::Calls(_)))
            .filter_map(first_lone_call)
            .collect()
    }

    fn ask(&self, point: TracePoint, effect: LinkEffect, wanted: Vec<ValuePart>) -> SliceQuery {
        SliceQuery { link: Link { point: self.comparison.canonical(point), effect }, wanted }
    }

    /// The call that started the frame of this visit.
    fn call_of(&self, point: TracePoint, wanted: Vec<ValuePart>) -> SliceQuery {
        let comparison = self.comparison;
        let frame = comparison.visit(point).frame;
        let caller = point.at(comparison.runs[point.side].frames[frame].caller);
        let other = comparison.counterpart_frame(point.side, frame);
        let link = match (comparison.canonical(caller), other) {
            (canonical, Some(other)) if canonical != caller => {
                Link { point: canonical, effect: LinkEffect::Calls(other) }
            }
            _ => Link { point: caller, effect: LinkEffect::Calls(frame) },
        };
        SliceQuery { link, wanted }
    }

    /// Only one run got here, either through a call that the other did not make or through another
    /// branch.
    fn causes_of_lone_visit(
        &mut self,
        SliceQuery { link, wanted }: &SliceQuery,
    ) -> Vec<SliceQuery> {
        let comparison = self.comparison;
        let Some(shared) = comparison.last_shared(link.point) else {
            return vec![self.call_of(link.point, Vec::new())];
        };
        self.work += comparison.visit(link.point).index - comparison.visit(shared).index;
        let mut causes = Vec::new();
        // The change may only have reworded the statement around a call whose result differs.
        if link.effect != LinkEffect::Branches {
            causes = self.differing_calls(link.point, &link.effect);
            causes.retain(|call| share_a_value(&call.wanted, wanted));
        }
        if comparison.raises_differently(shared) {
            causes.push(self.ask(shared, LinkEffect::Raises, Vec::new()));
        } else if comparison.visit(shared).statement.is_branch || !is_change(comparison, link) {
            causes.push(self.ask(shared, LinkEffect::Branches, Vec::new()));
        }
        causes
    }

    /// The calls of a visit that end differently and could have had this effect. The function that
    /// was called last comes first, starting with its earliest call.
    fn differing_calls(&self, point: TracePoint, effect: &LinkEffect) -> Vec<SliceQuery> {
        let comparison = self.comparison;
        let is_in_time =
            |frame: &&FrameId| !matches!(effect, LinkEffect::Calls(it) if it <= *frame);
        let mut found = Vec::new();
        let mut calls = Vec::from_iter(comparison.visit(point).calls.iter().filter(is_in_time));
        let function = |frame: &FrameId| &comparison.runs[point.side].frames[*frame].function;
        let last_calls: HashMap<_, _> = calls.iter().map(|&it| (function(it), it)).collect();
        calls.sort_by_key(|it| Reverse(last_calls[function(it)]));
        for &frame in calls {
            let other = comparison.counterpart_frame(point.side, frame);
            let Some(other) = other.filter(|_| comparison.ends_differently(point.side, frame))
            else {
                continue;
            };
            let frames = Both::from_side(point.side, frame, other);
            let exits = Both::from_fn(|side| comparison.runs[side].frames[frames[side]].exit);
            let wanted = match (exits.before, exits.after) {
                (Exit::Returned(Some(before)), Exit::Returned(Some(after))) => {
                    comparison.values.difference(Both { before, after }).unwrap_or_default()
                }
                _ => Vec::new(),
            };
            for side in Side::BOTH {
                let last =
                    TracePoint { side, visit: comparison.runs[side].last_visit(frames[side]) };
                found.push(self.ask(last, LinkEffect::Exits, wanted.clone()));
            }
        }
        found
    }

    /// A write to an object may really have happened inside one of the statement's calls.
    fn inner_writes(
        &mut self,
        point: TracePoint,
        SliceQuery { link, wanted }: &SliceQuery,
    ) -> Vec<SliceQuery> {
        let LinkEffect::Writes { name, .. } = &link.effect else { return Vec::new() };
        let mut found = Vec::new();
        for point in [Some(point), self.comparison.counterpart(point)].into_iter().flatten() {
            let visit = self.comparison.visit(point);
            let Some(write) = named(&visit.writes, name) else { continue };
            if named(&visit.reads, name).is_some() && !visit.calls.is_empty() {
                let inner = self.writers(point, write, wanted);
                found.extend(inner.into_iter().filter(|it| it.0 > visit.began).map(|it| it.1));
            }
        }
        found
    }

    fn origins_of_read(&mut self, point: TracePoint, read: &Access) -> Vec<SliceQuery> {
        let comparison = self.comparison;
        let pair = comparison.differing(point, read, |visit| &visit.reads);
        let wanted = pair.and_then(|it| comparison.values.difference(it)).unwrap_or_default();
        let mut origins = Vec::new();
        let mut owners = Vec::new();
        for point in [Some(point), comparison.counterpart(point)].into_iter().flatten() {
            if let Some(read) = named(&comparison.visit(point).reads, &read.name) {
                origins.extend(self.writers(point, read, &wanted).into_iter().map(|it| it.1));
            }
            if let Some((variable, _)) = read.name.split_once('.') {
                owners.extend(self.origin_of_owner(point, variable, wanted.clone()));
            }
        }
        // A write that only one run made is what separated the runs, whatever came before it.
        let is_alone = |SliceQuery { link, .. }: &SliceQuery| match &link.effect {
            LinkEffect::Writes { name, .. } => comparison.writes_alone(link.point, name),
            _ => false,
        };
        origins.sort_by_key(|it| !is_alone(it));
        owners.sort_by_key(|it| !is_alone(it));
        origins.extend(owners);
        if origins.is_empty() {
            origins = self.senders(point, &wanted);
            // An earlier read of the same variable is not a cause of this read.
            origins.retain(
                |it| !matches!(&it.link.effect, LinkEffect::Reads { name } if **name == *read.name),
            );
        }
        origins
    }

    /// Where the object of a field came from, since the two runs may have read different objects.
    fn origin_of_owner(
        &mut self,
        point: TracePoint,
        variable: &str,
        wanted: Vec<ValuePart>,
    ) -> Option<SliceQuery> {
        let comparison = self.comparison;
        let run = &comparison.runs[point.side];
        let earlier = run.back_from(point.visit).skip(1);
        self.work += comparison.visit(point).index;
        let mut writes =
            earlier.filter_map(|it| Some((it, named(&run.visits[it].writes, variable)?)));
        let Some((writer, write)) = writes.next() else { return Some(self.call_of(point, wanted)) };
        let effect = LinkEffect::Writes { name: variable.to_owned(), read: Both::default() };
        let is_shared = comparison.is_shared_write(point.at(writer), write);
        (!is_shared).then(|| self.ask(point.at(writer), effect, wanted))
    }

    /// The last writes on this side, each with its time, that produced an access's value or its
    /// differing part. Writes that the other run also made are left out.
    fn writers(
        &mut self,
        point: TracePoint,
        access: &Access,
        wanted: &[ValuePart],
    ) -> Vec<(usize, SliceQuery)> {
        let comparison = self.comparison;
        let run = &comparison.runs[point.side];
        let frame = comparison.visit(point).frame;
        let file_of = |visit: VisitId| run.frame_of(visit).function.file;
        let mut found = Vec::new();
        for (depth, part) in wanted.iter().enumerate() {
            let field = match &part.key {
                Key::Whole => access.field(),
                Key::Field(field) => field,
                Key::Index(_) | Key::Entry(_) => continue,
            };
            let Some(value) = part.values[point.side].map(|it| it.value) else { continue };
            let writes = self.writes[point.side].get(field).map_or(&[][..], |it| it);
            let earlier = &writes[..writes.partition_point(|it| it.1.time < access.time)];
            // A nested copy of a container has fewer items than a direct copy, so they cannot be
            // compared.
            let is_scalar =
                depth + 1 == wanted.len() && comparison.values.get(value).items.is_empty();
            let fits = |write: &Access| write.value.value == value || depth > 0 && !is_scalar;
            let is_own = |visit: VisitId, write: &Access| {
                depth == 0 && run.visits[visit].frame == frame && write.name == access.name
            };
            let is_local = depth == 0 && !access.name.contains('.');
            let is_alike = |visit: VisitId, write: &Access| match is_local {
                true => write.name == access.name && file_of(visit) == file_of(point.visit),
                false => write.name.contains('.'),
            };
            let candidates =
                || earlier.iter().rev().filter(|it| is_alike(it.0, it.1) && fits(it.1));
            let own = earlier.iter().rev().find(|(visit, write)| is_own(*visit, write));
            let own = own.filter(|(_, write)| is_local && fits(write));
            self.work += earlier.len() / 16;
            let aliases = comparison
                .values
                .outline(value)
                .and_then(|it| self.containers[point.side].get(&it));
            let aliases = aliases.map_or(&[][..], |it| it);
            let alias = aliases[..aliases.partition_point(|it| it.1.time < access.time)].last();
            let Some(&(visit, write)) = own.or_else(|| candidates().next()).or(alias) else {
                continue;
            };
            let writer = point.at(visit);
            if !comparison.is_shared_write(writer, write) {
                let effect = LinkEffect::Writes { name: write.name.to_string(), read: part.values };
                let mut wanted = wanted[depth..].to_vec();
                wanted[0].key = Key::Whole;
                found.push((write.time, self.ask(writer, effect, wanted)));
            }
        }
        found
    }

    /// The statements that may have passed a value to a library from which it came back, as with a
    /// promise or with captured output.
    fn senders(&mut self, point: TracePoint, wanted: &[ValuePart]) -> Vec<SliceQuery> {
        let comparison = self.comparison;
        let mut found = Vec::new();
        for point in [Some(point), comparison.counterpart(point)].into_iter().flatten() {
            let run = &comparison.runs[point.side];
            let is_sent = |value: Observed| self.is_part_of(value, point.side, wanted);
            let is_distinctive = |it: Observed| {
                let Value { form, text, items, .. } = comparison.values.get(it.value);
                *form != Form::Word && text.len() >= MIN_DISTINCTIVE_LENGTH || !items.is_empty()
            };
            let sender = |visit: VisitId| {
                let point = point.at(visit);
                let frame = run.visits[visit].frame;
                let is_lone = comparison.counterpart(point).is_none();
                if let Exit::Returned(Some(value)) = run.frames[frame].exit
                    && run.next(visit).is_none()
                    && is_sent(value)
                    && (is_lone && is_distinctive(value)
                        || comparison.ends_differently(point.side, frame))
                {
                    return Some(self.ask(point, LinkEffect::Exits, wanted.to_vec()));
                }
                let is_new = |read: &&Access| {
                    is_lone || comparison.differing(point, read, |visit| &visit.reads).is_some()
                };
                let reads = run.visits[visit].reads.iter();
                let read = reads
                    .filter(|it| is_distinctive(it.value) && is_sent(it.value))
                    .find(is_new)?;
                Some(self.ask(point, LinkEffect::Reads { name: read.name.to_string() }, Vec::new()))
            };
            if !wanted.is_empty() {
                found.extend((RUNNER..point.visit).rev().filter_map(sender).take(MAX_SENDERS));
                self.work += point.visit;
            }
        }
        found
    }

    /// Whether a value explains what this side has in the difference and the other side lacks.
    fn is_part_of(&self, observed: Observed, side: Side, difference: &[ValuePart]) -> bool {
        let text_of = |observed: Observed| {
            let value = self.comparison.values.get(observed.value);
            matches!(value.form, Form::Text | Form::Bytes | Form::Literal).then_some(&*value.text)
        };
        if difference.iter().any(|part| part.values[side] == Some(observed)) {
            return true;
        }
        let text = text_of(observed)
            .filter(|it| it.len() >= MIN_DISTINCTIVE_LENGTH && observed.is_steady());
        let count = |side: Side| {
            let whole = text_of(difference.last()?.values[side]?)?;
            Some(whole.matches(text?).count())
        };
        count(side).unwrap_or(0) > count(side.other()).unwrap_or(0)
    }
}

/// Links with the same identity have the same causes.
fn identity(Link { point, effect }: &Link) -> (TracePoint, Option<FrameId>, Option<String>) {
    match effect {
        LinkEffect::Calls(frame) => (*point, Some(*frame), None),
        LinkEffect::Reads { name } => (*point, None, Some(name.clone())),
        LinkEffect::Branches => (*point, Some(RUNNER), None),
        LinkEffect::Exits | LinkEffect::Raises | LinkEffect::Writes { .. } => (*point, None, None),
    }
}

fn share_a_value(some: &[ValuePart], others: &[ValuePart]) -> bool {
    let ids = |part: &ValuePart| Both::from_fn(|side| part.values[side].map(|it| it.value));
    some.iter().any(|part| others.iter().any(|other| ids(part) == ids(other)))
}

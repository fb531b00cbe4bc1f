//! Fits sections of text into a given number of lines, and says what that leaves out.

use etio_core::counted;

use crate::terminal::FAINT;

/// A blank line, and the line that tells what is left out.
const FOOTER_LINES: usize = 2;

/// What a section is about, in the order of importance. Earlier topics get spare lines first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Topic {
    Verdict,
    Failure,
    Divergence,
    NextStep,
    Context,
    Notes,
    OtherTests,
    Kinds,
    Change,
    Submodules,
    Packages,
    NeededTests,
    Instruction,
    Commits,
    Callers,
    Suspects,
}

impl Topic {
    /// Whether the topic gets its shortest layout before any other topic gets a line.
    fn is_essential(self) -> bool {
        self <= Self::NextStep || self == Self::Change
    }
}

/// One way to show a section.
#[derive(Default)]
pub(super) struct Layout {
    pub(super) lines: Vec<String>,
    pub(super) omission: Omission,
}

/// What a layout leaves out of its section.
#[derive(Default, PartialEq, Eq)]
pub(super) enum Omission {
    #[default]
    Nothing,
    /// Something is left out, and the layout says so itself, as in "and 2 more".
    CountedInPlace,
    /// The footer must name what is left out, as in "3 notes".
    Of(String),
}

impl Omission {
    pub(super) fn of(count: usize, noun: &str) -> Self {
        if count == 0 { Self::Nothing } else { Self::Of(counted(count, noun)) }
    }
}

pub(super) struct Section {
    topic: Topic,
    /// The first layout is empty and the second is the shortest. Later ones are preferred.
    layouts: Vec<Layout>,
}

impl Section {
    /// `whole` is what is left out if there is no room at all.
    pub(super) fn new(
        topic: Topic,
        whole: Omission,
        layouts: impl Iterator<Item = Layout>,
    ) -> Self {
        let absent = Layout { lines: Vec::new(), omission: whole };
        Self { topic, layouts: [absent].into_iter().chain(layouts).collect() }
    }

    /// A section that is shown whole or not at all.
    pub(super) fn fixed(topic: Topic, lines: Vec<String>) -> Self {
        let whole = Omission::of(lines.iter().filter(|line| !line.is_empty()).count(), "line");
        Self::new(topic, whole, [Layout { lines, omission: Omission::Nothing }].into_iter())
    }

    /// Up to `max` items of one line each, below `head`. Without items, the head is not shown.
    pub(super) fn list(
        topic: Topic,
        head: &[String],
        items: impl ExactSizeIterator<Item = String>,
        max: usize,
        noun: &str,
    ) -> Self {
        let all = items.len();
        let items = Vec::from_iter(items.take(max));
        let layouts = (1..=items.len()).map(|shown| {
            let mut lines = [head, &items[..shown]].concat();
            lines.extend((shown < all).then(|| format!("  and {} more", all - shown)));
            let omission = if shown < all { Omission::CountedInPlace } else { Omission::Nothing };
            Layout { lines, omission }
        });
        Self::new(topic, Omission::of(all, noun), layouts)
    }
}

/// Chooses a layout for each section so that all fit into `height` lines. First each section gets
/// its shortest layout, if there is room. Then each grows as far as it can, by order of topic.
/// The sections are shown in their given order.
pub(super) fn fit(sections: &[Section], height: usize) -> Vec<String> {
    let mut chosen = vec![0; sections.len()];
    let mut spare = height.saturating_sub(FOOTER_LINES);
    let mut grow = |number: usize, last_layout: usize| {
        let layouts = &sections[number].layouts;
        let room = spare + layouts[chosen[number]].lines.len();
        let mut allowed = 0..=last_layout.min(layouts.len() - 1);
        chosen[number] = allowed.rfind(|&it| layouts[it].lines.len() <= room).unwrap_or(0);
        spare = room - layouts[chosen[number]].lines.len();
    };
    let mut order = Vec::from_iter(0..sections.len());
    order.sort_by_key(|&it| (!sections[it].topic.is_essential(), sections[it].topic));
    order.iter().for_each(|&number| grow(number, 1));
    order.sort_by_key(|&it| sections[it].topic);
    order.iter().for_each(|&number| grow(number, usize::MAX));

    let layouts =
        Vec::from_iter(sections.iter().zip(chosen).map(|(it, layout)| &it.layouts[layout]));
    let mut lines = Vec::from_iter(layouts.iter().flat_map(|layout| &layout.lines).cloned());
    if let Some(footer) = footer(&layouts) {
        lines.extend([String::new(), format!("{FAINT}{footer}{FAINT:#}")]);
    }
    lines
}

fn footer(layouts: &[&Layout]) -> Option<String> {
    let omitted = Vec::from_iter(layouts.iter().filter_map(|layout| match &layout.omission {
        Omission::Of(what) => Some(what.as_str()),
        Omission::Nothing | Omission::CountedInPlace => None,
    }));
    if !omitted.is_empty() {
        return Some(format!("Not shown: {}. --format json has everything.", omitted.join(", ")));
    }
    let is_cut = layouts.iter().any(|layout| layout.omission == Omission::CountedInPlace);
    is_cut.then(|| "--format json has everything that is left out.".to_owned())
}

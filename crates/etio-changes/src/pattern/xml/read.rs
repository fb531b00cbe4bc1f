//! From XML to a pattern.

use std::sync::LazyLock;

use etio_syntax::Role;
use regex::{Captures, Regex};
use roxmltree::{Document, Node as Element};
use wildmatch::WildMatch;

use super::entity::{Aspect, Condition, Content, Entity, EntityOutline, Test, Version};
use super::{Actions, Demand, Kinds, Quantity, entity_types};
use crate::Action::{Delete, Insert, Move, Update};
use crate::pattern::error::{Fault, check_version, regex, spans_files, unknown};
use crate::pattern::{Count, Form, Pattern};
use crate::text::with_plain_quotes;

/// The join goes one call deeper for each action.
const MAX_ELEMENTS: usize = 500;
/// The XML parser goes one call deeper for each open element.
const MAX_DEPTH: usize = 50;

const TEST_ATTRIBUTES: &str = "type role within kept intact file value label valueRegex labelRegex \
    oldValue oldLabel oldValueRegex oldLabelRegex newValue newLabel newValueRegex newLabelRegex";
const ACTIONS: [&str; 9] =
    ["INS", "DEL", "UPD", "MOV", "PER", "ANY", "*", "UNCHANGED", "UNCHANGED_HIGH_PRIORITY"];

pub(in crate::pattern) fn read(text: &str, default_name: &str) -> Result<Vec<Pattern>, Fault> {
    let text = repaired(text);
    check_depth(&text)?;
    if text.trim().is_empty() {
        return Err(Fault::new(1, "there is no pattern here"));
    }
    let document = Document::parse(&text).map_err(|error| {
        Fault::new(error.pos().row as usize, format!("this is not well-formed XML: {error}"))
    })?;
    let root = document.root_element();
    let elements: Vec<_> = match root.tag_name().name() {
        "patterns" => root.children().filter(Element::is_element).collect(),
        _ => vec![root],
    };
    if elements.is_empty() {
        return Err(Fault::new(line(root), "there is no <pattern> in <patterns>"));
    }
    check_version_of(root)?;
    let reader = || Reader { warnings: Vec::new() };
    elements.into_iter().map(|element| reader().pattern(element, default_name)).collect()
}

/// The text without what pasting adds, and without a document type, whose entities are never read.
/// Lines keep their numbers.
fn repaired(text: &str) -> String {
    static FLAWS: LazyLock<Regex> = LazyLock::new(|| {
        let prolog = r"<\?xml.*?\?>|<!DOCTYPE[^>\[]*(?:\[.*?\]\s*)?>|<!--.*?-->";
        let values = r#"=\s*"[^"]*"|=\s*'[^']*'|=\s*[“”„″«»‘’][^“”„″«»‘’]*[“”„″«»‘’]"#;
        Regex::new(&format!("(?s)({prolog})|{values}")).expect("the expression is well-formed")
    });
    let text = FLAWS.replace_all(text, |flaw: &Captures| match flaw.get(1) {
        Some(_) => "\n".repeat(flaw[0].matches('\n').count()),
        None if flaw[0].ends_with(['"', '\'']) => flaw[0].replace('<', "&lt;"),
        None => with_plain_quotes(&flaw[0]).replace('<', "&lt;"),
    });
    text.into_owned()
}

/// In a repaired text, each `<` starts a tag.
fn check_depth(text: &str) -> Result<(), Fault> {
    let mut depth = 0_usize;
    for (at, _) in text.match_indices('<') {
        let tag = text[at + 1..].split('<').next().unwrap_or_default().trim_end();
        match (tag.starts_with('/'), tag.ends_with("/>")) {
            (true, _) => depth = depth.saturating_sub(1),
            (false, closes_itself) => depth += usize::from(!closes_itself),
        }
        if depth > MAX_DEPTH {
            let line = 1 + text[..at].matches('\n').count();
            return Err(Fault::new(line, "elements are nested too deeply; is one left open?"));
        }
    }
    Ok(())
}

fn check_version_of(element: Element) -> Result<(), Fault> {
    attribute(element, "version").map_or(Ok(()), |version| check_version(version, line(element)))
}

fn line(element: Element) -> usize {
    element.document().text_pos_at(element.range().start).row as usize
}

/// A blank attribute is an absent one.
fn attribute<'a>(element: Element<'a, '_>, name: &str) -> Option<&'a str> {
    let found = element.attributes().find(|it| it.name().eq_ignore_ascii_case(name));
    found.map(|it| it.value().trim()).filter(|value| !value.is_empty())
}

fn required<'a>(element: Element<'a, '_>, name: &str) -> Result<&'a str, Fault> {
    attribute(element, name).ok_or_else(|| {
        Fault::new(line(element), format!("<{}> needs `{name}`", element.tag_name().name()))
    })
}

fn number(element: Element, name: &str) -> Result<Option<usize>, Fault> {
    let fault = |text| Fault::new(line(element), format!("`{name}` is a number, not `{text}`"));
    attribute(element, name).map(|text| text.parse().map_err(|_| fault(text))).transpose()
}

/// `min` and `max`, if either is there. The least is 1 unless the most is 0.
fn count(element: Element) -> Result<Option<Count>, Fault> {
    let (least, most) = (number(element, "min")?, number(element, "max")?);
    let count = least.unwrap_or(usize::from(most != Some(0)))..=most.unwrap_or(usize::MAX);
    if count.is_empty() {
        return Err(Fault::new(line(element), "`min` is greater than `max`"));
    }
    Ok(least.or(most).map(|_| count))
}

fn children<'a, 'x>(parent: Element<'a, 'x>, tag: &str) -> Vec<Element<'a, 'x>> {
    parent.children().filter(|child| child.has_tag_name(tag)).collect()
}

struct Reader {
    warnings: Vec<String>,
}

impl Reader {
    fn pattern(mut self, element: Element, default_name: &str) -> Result<Pattern, Fault> {
        if !element.has_tag_name("pattern") {
            let problem = unknown("element", element.tag_name().name(), ["pattern"]);
            return Err(Fault::new(line(element), problem));
        }
        if element.descendants().filter(Element::is_element).count() > MAX_ELEMENTS {
            let problem = format!("a pattern has at most {MAX_ELEMENTS} elements");
            return Err(Fault::new(line(element), problem));
        }
        check_version_of(element)?;
        self.check_names(element, "name about dissection scope version", "entity action");
        let elements = children(element, "entity");
        let mut actions = Actions { entities: self.entities(&elements)?, demands: Vec::new() };
        for action in children(element, "action") {
            let demand = self.demand(action, &mut actions)?;
            actions.demands.push(demand);
        }
        if !actions.demands.iter().any(Demand::is_positive) {
            let problem = "a pattern needs an <action> that asks for a change";
            return Err(Fault::new(line(element), problem));
        }
        for (entity, &element) in elements.iter().enumerate() {
            if !actions.demands.iter().any(|it| actions.chain(it.entity).any(|it| it == entity)) {
                self.warn(element, "no action is on this entity or inside it, so it has no effect");
            }
        }
        let scope = attribute(element, "scope").unwrap_or("file");
        Ok(Pattern {
            about: attribute(element, "about").unwrap_or_default().to_owned(),
            dissection: attribute(element, "dissection").map(str::to_owned),
            spans_files: spans_files(scope, line(element))?,
            warnings: self.warnings,
            ..Pattern::new(
                attribute(element, "name").unwrap_or(default_name),
                Form::Actions(actions),
            )
        })
    }

    fn entities(&mut self, elements: &[Element]) -> Result<Vec<Entity>, Fault> {
        let mut entities: Vec<Entity> = Vec::new();
        for &element in elements {
            let entity = self.entity(element)?;
            if entities.iter().any(|earlier| earlier.id == entity.id) {
                return Err(Fault::new(
                    line(element),
                    format!("two entities have id {}", entity.id),
                ));
            }
            entities.push(entity);
        }
        for (index, &element) in elements.iter().enumerate() {
            let Some(parent) = children(element, "parent").pop() else { continue };
            self.check_names(parent, "parentId distance", "");
            required(parent, "distance")?;
            let mut above = Some(index_of(parent, "parentId", &entities)?);
            entities[index].parent = above.zip(number(parent, "distance")?);
            while let Some(ancestor) = above {
                if ancestor == index {
                    return Err(Fault::new(line(parent), "this makes an entity its own ancestor"));
                }
                above = entities[ancestor].parent.map(|(parent, _)| parent);
            }
        }
        Ok(entities)
    }

    fn entity(&mut self, element: Element) -> Result<Entity, Fault> {
        self.check_names(element, &format!("id {TEST_ATTRIBUTES}"), "parent has");
        let mut contents = Vec::new();
        for has in children(element, "has") {
            self.check_names(has, &format!("min max distance {TEST_ATTRIBUTES}"), "");
            contents.push(Content {
                test: self.test(has)?,
                distance: number(has, "distance")?.unwrap_or(usize::MAX),
                count: count(has)?.unwrap_or(1..=usize::MAX),
            });
        }
        let [kind, value, role] = ["type", "value", "role"]
            .map(|name| attribute(element, name).unwrap_or("*").to_owned());
        Ok(Entity {
            id: required(element, "id")?.to_owned(),
            outline: EntityOutline {
                action: String::new(),
                kind,
                value,
                role,
                parents: Vec::new(),
            },
            test: self.test(element)?,
            contents,
            parent: None,
        })
    }

    fn test(&mut self, element: Element) -> Result<Test, Fault> {
        let mut test = Test { kinds: Kinds::ANY, conditions: Vec::new(), written: String::new() };
        for name in TEST_ATTRIBUTES.split_whitespace() {
            // To Coming a star is anything. As a label it is an operator.
            let is_label = matches!(name, "label" | "oldLabel" | "newLabel");
            let is_wildcard = |text: &&str| *text == "*" && !is_label;
            let Some(text) = attribute(element, name).filter(|it| !is_wildcard(it)) else {
                continue;
            };
            if name == "type" {
                let fault = |name| Fault::new(line(element), unknown("type", name, entity_types()));
                (test.kinds, test.written) = (Kinds::named(text).map_err(fault)?, text.to_owned());
            } else {
                test.conditions
                    .push((condition(element, name, text)?, format!("{name}=\"{text}\"")));
            }
        }
        if test.kinds == Kinds::NONE {
            self.warn(element, &format!("etio's trees have no {}, so nothing fits", test.written));
        }
        Ok(test)
    }

    fn demand(&mut self, element: Element, actions: &mut Actions) -> Result<Demand, Fault> {
        self.check_names(element, "entityId type min max", "");
        let entity = index_of(element, "entityId", &actions.entities)?;
        let written = required(element, "type")?;
        let mut quantity = count(element)?.map_or(Quantity::Each, Quantity::Counted);
        let mut wanted = Vec::new();
        for name in written.split('|').map(str::trim) {
            let any = &[Insert, Delete, Update, Move][..];
            let (more, other_quantity) = match name.to_uppercase().as_str() {
                "INS" => (&[Insert][..], None),
                "DEL" => (&[Delete][..], None),
                "UPD" => (&[Update][..], None),
                "MOV" => (&[Move][..], None),
                "ANY" | "*" => (any, None),
                "UNCHANGED" => (any, Some(Quantity::NoOther)),
                "UNCHANGED_HIGH_PRIORITY" => (any, Some(Quantity::NoneAtAll)),
                "PER" => {
                    self.warn(element, "no change is a PER; a reordering is a MOV");
                    continue;
                }
                _ => return Err(Fault::new(line(element), unknown("action", name, ACTIONS))),
            };
            wanted.extend(more);
            quantity = other_quantity.unwrap_or(quantity);
        }
        let demand = Demand { entity, actions: wanted, quantity };
        if demand.is_positive() {
            if actions.demands.iter().any(|it| it.entity == entity && it.is_positive()) {
                self.warn(element, "two actions on one entity never match; `UPD|MOV` means either");
            }
            let outlines = actions.chain(entity).skip(1).map(|it| &actions.entities[it].outline);
            let parents = outlines.map(|it| [&it.kind, &it.value, &it.role].map(String::clone));
            let parents = parents.collect();
            let outline = &mut actions.entities[entity].outline;
            (outline.action, outline.parents) = (written.to_owned(), parents);
        }
        Ok(demand)
    }

    /// Coming ignores what it does not know. So do we, but a misspelling should not pass unseen.
    fn check_names(&mut self, element: Element, attributes: &str, tags: &str) {
        let tag_names =
            element.children().filter(Element::is_element).map(|it| it.tag_name().name());
        let names = element.attributes().map(|it| ("attribute", it.name(), attributes));
        for (what, name, known) in names.chain(tag_names.map(|name| ("element", name, tags))) {
            let is_it =
                |it: &str| it == name || what == "attribute" && it.eq_ignore_ascii_case(name);
            if !known.split_whitespace().any(is_it) {
                self.warn(
                    element,
                    &format!("ignored the {}", unknown(what, name, known.split_whitespace())),
                );
            }
        }
    }

    fn warn(&mut self, element: Element, text: &str) {
        self.warnings.push(format!("{}: {text}", line(element)));
    }
}

fn index_of(element: Element, name: &str, entities: &[Entity]) -> Result<usize, Fault> {
    let id = required(element, name)?;
    entities.iter().position(|entity| entity.id == id).ok_or_else(|| {
        Fault::new(line(element), unknown("entity", id, entities.iter().map(|it| it.id.as_str())))
    })
}

fn condition(element: Element, name: &str, text: &str) -> Result<Condition, Fault> {
    let fault = |problem| Fault::new(line(element), problem);
    let role = |word: &str| {
        let plain = word.trim().replace('_', "");
        let found = Role::ALL.iter().find(|role| role.name().eq_ignore_ascii_case(&plain));
        found
            .copied()
            .ok_or_else(|| fault(unknown("role", word, Role::ALL.iter().map(|it| it.name()))))
    };
    let roles = || text.split('|').map(role).collect::<Result<_, _>>();
    let truth = || {
        text.to_lowercase()
            .parse()
            .map_err(|_| fault(format!("`{name}` is true or false, not `{text}`")))
    };
    let (version, aspect) = match (name.strip_prefix("old"), name.strip_prefix("new")) {
        (Some(aspect), _) => (Version::Old, aspect),
        (_, Some(aspect)) => (Version::New, aspect),
        _ => (Version::Own, name),
    };
    let aspect = match aspect.to_lowercase().as_str() {
        "role" => return Ok(Condition::Role(roles()?)),
        "within" => return Ok(Condition::Within(roles()?)),
        "file" => return Ok(Condition::File(WildMatch::new(text))),
        "kept" => return Ok(Condition::Kept(truth()?)),
        "intact" => return Ok(Condition::Intact(truth()?)),
        "value" => Aspect::Value(text.to_owned()),
        "label" => Aspect::Label(text.to_owned()),
        "valueregex" => Aspect::ValueRegex(regex(text, line(element))?),
        _ => Aspect::LabelRegex(regex(text, line(element))?),
    };
    Ok(Condition::Text(version, aspect))
}

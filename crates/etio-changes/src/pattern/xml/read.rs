//! Parses the XML of a pattern.

use std::sync::LazyLock;

use etio_syntax::Role;
use regex::{Captures, Regex};
use roxmltree::{Document, Node as Element};
use wildmatch::WildMatch;

use super::actions::{ActionSpec, Quantity, XmlPattern};
use super::entity::{Condition, DescendantTest, Entity, NodeTest, TextTest, Version};
use super::{Kinds, entity_types};
use crate::Action::{Delete, Insert, Move, Update};
use crate::pattern::EntityOutline;
use crate::pattern::count::Count;
use crate::pattern::definition::Definition;
use crate::pattern::error::{ParseError, check_version, regex, spans_files, unknown};
use crate::text::with_plain_quotes;

/// The join recurses once for each action, so this limit protects the stack.
const MAX_ELEMENTS: usize = 500;
/// The XML parser recurses once for each open element, so this limit protects the stack.
const MAX_DEPTH: usize = 50;

const TEST_ATTRIBUTES: &str = "type role within kept intact file value label valueRegex labelRegex \
    oldValue oldLabel oldValueRegex oldLabelRegex newValue newLabel newValueRegex newLabelRegex";
const ACTIONS: [&str; 9] =
    ["INS", "DEL", "UPD", "MOV", "PER", "ANY", "*", "UNCHANGED", "UNCHANGED_HIGH_PRIORITY"];

pub(in crate::pattern) fn read(
    text: &str,
    default_name: &str,
) -> Result<Vec<Definition<XmlPattern>>, ParseError> {
    let text = repaired(text);
    check_depth(&text)?;
    if text.trim().is_empty() {
        return Err(ParseError::new(1, "there is no pattern here"));
    }
    let document = Document::parse(&text).map_err(|error| {
        ParseError::new(error.pos().row as usize, format!("this is not well-formed XML: {error}"))
    })?;
    let root = document.root_element();
    let elements: Vec<_> = match root.tag_name().name() {
        "patterns" => root.children().filter(Element::is_element).collect(),
        _ => vec![root],
    };
    if elements.is_empty() {
        return Err(ParseError::new(line(root), "there is no <pattern> in <patterns>"));
    }
    check_version_of(root)?;
    let reader = || Reader { warnings: Vec::new() };
    elements.into_iter().map(|element| reader().pattern(element, default_name)).collect()
}

/// Repairs what copying from a document does to XML: typographic quotes, and an unescaped `<` in a
/// value. Also removes the prolog, comments and the document type, whose entities must never be
/// read. Lines keep their numbers.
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

/// Rejects XML that is nested too deeply. The text must have passed through `repaired`, so that
/// each `<` starts a tag.
fn check_depth(text: &str) -> Result<(), ParseError> {
    let mut depth = 0_usize;
    for (at, _) in text.match_indices('<') {
        let tag = text[at + 1..].split('<').next().unwrap_or_default().trim_end();
        match (tag.starts_with('/'), tag.ends_with("/>")) {
            (true, _) => depth = depth.saturating_sub(1),
            (false, closes_itself) => depth += usize::from(!closes_itself),
        }
        if depth > MAX_DEPTH {
            let line = 1 + text[..at].matches('\n').count();
            return Err(ParseError::new(line, "elements are nested too deeply; is one left open?"));
        }
    }
    Ok(())
}

fn check_version_of(element: Element) -> Result<(), ParseError> {
    attribute(element, "version").map_or(Ok(()), |version| check_version(version, line(element)))
}

fn line(element: Element) -> usize {
    element.document().text_pos_at(element.range().start).row as usize
}

/// Returns the value of an attribute. A blank attribute counts as absent.
fn attribute<'a>(element: Element<'a, '_>, name: &str) -> Option<&'a str> {
    let found = element.attributes().find(|it| it.name().eq_ignore_ascii_case(name));
    found.map(|it| it.value().trim()).filter(|value| !value.is_empty())
}

fn required<'a>(element: Element<'a, '_>, name: &str) -> Result<&'a str, ParseError> {
    attribute(element, name).ok_or_else(|| {
        ParseError::new(line(element), format!("<{}> needs `{name}`", element.tag_name().name()))
    })
}

fn number(element: Element, name: &str) -> Result<Option<usize>, ParseError> {
    let error =
        |text| ParseError::new(line(element), format!("`{name}` is a number, not `{text}`"));
    attribute(element, name).map(|text| text.parse().map_err(|_| error(text))).transpose()
}

/// The range of `min` and `max`, if either is given. `min` defaults to 1, or to 0 if `max` is 0.
fn count(element: Element) -> Result<Option<Count>, ParseError> {
    let min = number(element, "min")?;
    let max = number(element, "max")?;
    let count = min.unwrap_or(usize::from(max != Some(0)))..=max.unwrap_or(usize::MAX);
    if count.is_empty() {
        return Err(ParseError::new(line(element), "`min` is greater than `max`"));
    }
    Ok(min.or(max).map(|_| count))
}

fn children<'a, 'x>(parent: Element<'a, 'x>, tag: &str) -> Vec<Element<'a, 'x>> {
    parent.children().filter(|child| child.has_tag_name(tag)).collect()
}

struct Reader {
    warnings: Vec<String>,
}

impl Reader {
    fn pattern(
        mut self,
        element: Element,
        default_name: &str,
    ) -> Result<Definition<XmlPattern>, ParseError> {
        if !element.has_tag_name("pattern") {
            let problem = unknown("element", element.tag_name().name(), ["pattern"]);
            return Err(ParseError::new(line(element), problem));
        }
        if element.descendants().filter(Element::is_element).count() > MAX_ELEMENTS {
            let problem = format!("a pattern has at most {MAX_ELEMENTS} elements");
            return Err(ParseError::new(line(element), problem));
        }
        check_version_of(element)?;
        self.check_names(element, "name about dissection scope version", "entity action");
        let elements = children(element, "entity");
        let mut actions = XmlPattern { entities: self.entities(&elements)?, specs: Vec::new() };
        for action in children(element, "action") {
            let spec = self.spec(action, &mut actions)?;
            actions.specs.push(spec);
        }
        if !actions.specs.iter().any(ActionSpec::is_positive) {
            let problem = "a pattern needs an <action> that asks for a change";
            return Err(ParseError::new(line(element), problem));
        }
        for (entity, &element) in elements.iter().enumerate() {
            if !actions.specs.iter().any(|it| actions.chain(it.entity).any(|it| it == entity)) {
                self.warn(element, "no action is on this entity or inside it, so it has no effect");
            }
        }
        let scope = attribute(element, "scope").unwrap_or("file");
        Ok(Definition {
            name: attribute(element, "name").unwrap_or(default_name).to_owned(),
            about: attribute(element, "about").unwrap_or_default().to_owned(),
            dissection: attribute(element, "dissection").map(str::to_owned),
            spans_files: spans_files(scope, line(element))?,
            warnings: self.warnings,
            body: actions,
        })
    }

    fn entities(&mut self, elements: &[Element]) -> Result<Vec<Entity>, ParseError> {
        let mut entities: Vec<Entity> = Vec::new();
        for &element in elements {
            let entity = self.entity(element)?;
            if entities.iter().any(|earlier| earlier.id == entity.id) {
                return Err(ParseError::new(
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
                    return Err(ParseError::new(
                        line(parent),
                        "this makes an entity its own ancestor",
                    ));
                }
                above = entities[ancestor].parent.map(|(parent, _)| parent);
            }
        }
        Ok(entities)
    }

    fn entity(&mut self, element: Element) -> Result<Entity, ParseError> {
        self.check_names(element, &format!("id {TEST_ATTRIBUTES}"), "parent has");
        let mut descendant_tests = Vec::new();
        for has in children(element, "has") {
            self.check_names(has, &format!("min max distance {TEST_ATTRIBUTES}"), "");
            descendant_tests.push(DescendantTest {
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
            descendant_tests,
            parent: None,
        })
    }

    fn test(&mut self, element: Element) -> Result<NodeTest, ParseError> {
        let mut test =
            NodeTest { kinds: Kinds::ANY, conditions: Vec::new(), written: String::new() };
        for name in TEST_ATTRIBUTES.split_whitespace() {
            // In Coming's attributes `*` matches anything, but in a label it is the operator.
            let is_label = matches!(name, "label" | "oldLabel" | "newLabel");
            let is_wildcard = |text: &&str| *text == "*" && !is_label;
            let Some(text) = attribute(element, name).filter(|it| !is_wildcard(it)) else {
                continue;
            };
            if name == "type" {
                let error =
                    |name| ParseError::new(line(element), unknown("type", name, entity_types()));
                test.kinds = Kinds::named(text).map_err(error)?;
                test.written = text.to_owned();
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

    fn spec(
        &mut self,
        element: Element,
        actions: &mut XmlPattern,
    ) -> Result<ActionSpec, ParseError> {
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
                    self.warn(element, "the action PER never matches; use MOV for reordered code");
                    continue;
                }
                _ => return Err(ParseError::new(line(element), unknown("action", name, ACTIONS))),
            };
            wanted.extend(more);
            quantity = other_quantity.unwrap_or(quantity);
        }
        let spec = ActionSpec { entity, actions: wanted, quantity };
        if spec.is_positive() {
            if actions.specs.iter().any(|it| it.entity == entity && it.is_positive()) {
                self.warn(element, "two actions on one entity never match; `UPD|MOV` means either");
            }
            let outlines = actions.chain(entity).skip(1).map(|it| &actions.entities[it].outline);
            let parents = outlines.map(|it| [&it.kind, &it.value, &it.role].map(String::clone));
            let parents = parents.collect();
            let outline = &mut actions.entities[entity].outline;
            outline.action = written.to_owned();
            outline.parents = parents;
        }
        Ok(spec)
    }

    /// Warns of unknown attributes and elements. They are ignored, as Coming ignores them, but they
    /// are often misspellings.
    fn check_names(&mut self, element: Element, attributes: &str, tags: &str) {
        let tag_names =
            element.children().filter(Element::is_element).map(|it| it.tag_name().name());
        let names = element.attributes().map(|it| ("attribute", it.name(), attributes));
        for (what, name, known) in names.chain(tag_names.map(|name| ("element", name, tags))) {
            let is_same =
                |it: &str| it == name || what == "attribute" && it.eq_ignore_ascii_case(name);
            if !known.split_whitespace().any(is_same) {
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

fn index_of(element: Element, name: &str, entities: &[Entity]) -> Result<usize, ParseError> {
    let id = required(element, name)?;
    entities.iter().position(|entity| entity.id == id).ok_or_else(|| {
        ParseError::new(
            line(element),
            unknown("entity", id, entities.iter().map(|it| it.id.as_str())),
        )
    })
}

fn condition(element: Element, name: &str, text: &str) -> Result<Condition, ParseError> {
    let error = |problem| ParseError::new(line(element), problem);
    let role = |word: &str| {
        let plain = word.trim().replace('_', "");
        let found = Role::ALL.iter().find(|role| role.name().eq_ignore_ascii_case(&plain));
        found
            .copied()
            .ok_or_else(|| error(unknown("role", word, Role::ALL.iter().map(|it| it.name()))))
    };
    let roles = || text.split('|').map(role).collect::<Result<_, _>>();
    let truth = || {
        text.to_lowercase()
            .parse()
            .map_err(|_| error(format!("`{name}` is true or false, not `{text}`")))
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
        "value" => TextTest::Value(text.to_owned()),
        "label" => TextTest::Label(text.to_owned()),
        "valueregex" => TextTest::ValueRegex(regex(text, line(element))?),
        _ => TextTest::LabelRegex(regex(text, line(element))?),
    };
    Ok(Condition::Text(version, aspect))
}

//! A language's table, compiled against its grammar so that rules are looked up by number.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::str::FromStr;

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::layout::{BreakStyle, Clause, Effect, TokenContext};
use crate::{Kind, Role};

/// How a node of the grammar is converted to the shared tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Node(Kind),
    /// A node without children, labelled with its text.
    Leaf(Kind),
    /// The node is dropped, and its children are added to its parent.
    Splice,
    /// The node is spliced as with `Splice`, and its parent takes this kind.
    Become(Kind),
    Comment,
    /// The node and its descendants are dropped. Their tokens still count in comparisons.
    Skip,
    /// The node is part of the text between its parent's other children, as in JSX.
    Markup,
    /// A keyword or a symbol. A silent token gets no node and is not added to a label, but it still
    /// counts in comparisons.
    Token {
        silent: bool,
    },
}

/// How a parent uses one of its children.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Placement {
    Role(Role),
    /// The child's text is the parent's label.
    Label,
    /// The child is what the parent calls. Its name becomes the parent's label.
    Callee,
    Comment,
    Skip,
}

/// Selects the children to which a placement applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Selector {
    Field(u16),
    Name(&'static str),
    Position(usize),
    Rest,
}

/// All that the table says about one type of node of the grammar.
#[derive(Clone, Debug)]
pub(crate) struct Rule {
    /// The grammar's name for the node.
    pub name: String,
    pub action: Action,
    placements: Vec<(Selector, Placement)>,
    /// The layout clauses that apply to the tokens in such a node.
    clauses: Vec<Clause>,
    /// The node is code that the grammar leaves as text, such as the body of a macro.
    pub is_unparsed: bool,
    /// Each child may start a new line, in a language where line breaks end statements.
    pub holds_lines: bool,
    /// The node must be on one line, because a line break between its children would end it.
    pub is_one_line: bool,
    /// The source between the node's children is markup text, as in JSX.
    pub holds_markup: bool,
    /// A child block that holds a single expression is equivalent to that expression.
    pub has_optional_block: bool,
    /// If the node has one item and no comma, it is only a pair of grouping parentheses.
    pub may_be_grouping: bool,
}

impl Rule {
    fn new(name: &str, action: Action, placements: Vec<(Selector, Placement)>) -> Self {
        Self {
            name: name.to_owned(),
            action,
            placements,
            clauses: Vec::new(),
            is_unparsed: false,
            holds_lines: false,
            is_one_line: false,
            holds_markup: false,
            has_optional_block: false,
            may_be_grouping: false,
        }
    }

    pub(crate) fn has_clause_for(&self, token: &Rule) -> bool {
        self.clauses.iter().any(|clause| clause.names(&token.name))
    }

    #[cfg(test)]
    pub(crate) fn may_be_layout(&self, token: &Rule) -> bool {
        self.clauses.iter().any(|it| it.effect == Effect::Layout && it.names(&token.name))
    }

    /// Returns the effect of a token in this node. The last clause that applies decides. If none
    /// applies, the token counts.
    pub(crate) fn effect_of(&self, token: &Rule, context: &TokenContext) -> Effect {
        let mut clauses = self.clauses.iter().rev();
        clauses.find_map(|clause| clause.effect_at(&token.name, context)).unwrap_or(Effect::Counts)
    }

    pub(crate) fn is_token(&self) -> bool {
        matches!(self.action, Action::Token { .. })
    }

    pub(crate) fn is_error(&self) -> bool {
        self.action == Action::Node(Kind::Error)
    }

    /// Whether operator precedence decides how far its children extend.
    pub(crate) fn takes_operands(&self) -> bool {
        use Kind::*;
        let Action::Node(kind) = self.action else { return false };
        matches!(kind, BinaryOperator | UnaryOperator | Conditional | Cast)
            || matches!(kind, FieldRead | ArrayRead | Invocation | ConstructorCall)
    }

    pub(crate) fn places_children(&self) -> bool {
        !self.placements.is_empty()
    }

    /// The placement that this rule gives a child. `position` does not count tokens.
    pub(crate) fn placement_of(
        &self,
        child: &Rule,
        field: u16,
        position: usize,
    ) -> Option<Placement> {
        let selects = |selector| match selector {
            Selector::Field(id) => id == field && !child.is_token(),
            Selector::Name(name) => name == child.name,
            Selector::Position(index) => index == position && !child.is_token(),
            Selector::Rest => !child.is_token(),
        };
        self.placements
            .iter()
            .find(|(selector, _)| selects(*selector))
            .map(|&(_, placement)| placement)
    }
}

#[derive(Default)]
pub(crate) struct Table {
    /// Indexed by the grammar's id of a node type. The last rule is the one for errors.
    rules: Vec<Rule>,
    /// Indexed by the grammar's id of a field.
    field_names: Vec<Option<String>>,
    field_placements: FxHashMap<u16, Placement>,
    recasts: Vec<(Kind, &'static str, Kind)>,
    pub meanings: FxHashMap<&'static str, &'static str>,
    /// Text to put before and after a piece of code so that it parses as a file.
    pub fragment_wrappers: Vec<(&'static str, &'static str)>,
    pub sigil: &'static str,
    /// Whether `'a'` and `"a"` are the same string.
    pub has_equal_quotes: bool,
    /// Whether `"\xAB"` and `"\xab"` are the same string.
    pub has_equal_escapes: bool,
    /// Whether `0XFF` is the same number as `0xff`, and `.50` the same as `0.5`.
    pub has_equal_numbers: bool,
    /// Whether `{"a": 1}` and `{a: 1}` are the same object.
    pub has_equal_keys: bool,
    pub break_style: BreakStyle,
    /// Patterns for comments that are code, such as `//go:build`. `acts` matches a single comment,
    /// `acts_onward` also includes the comments that follow, and `acts_above` matches a line whose
    /// preceding comments are code.
    pub acts: Vec<Regex>,
    pub acts_onward: Vec<Regex>,
    pub acts_above: Option<Regex>,
    /// Whether the source goes through the C preprocessor before it is compiled.
    pub is_preprocessed: bool,
    /// The macros whose arguments are ordinary expressions, without their `!`.
    calls: FxHashSet<&'static str>,
}

impl Table {
    /// Compiles the table texts against a grammar. It panics on a malformed table, which is safe
    /// because the tables are built in and the tests compile each of them.
    pub(crate) fn compile(grammar: &tree_sitter::Language, texts: &[&'static str]) -> Self {
        let mut table = Self::default();
        let mut rows = FxHashMap::default();
        let mut silent = FxHashSet::default();
        let mut clauses = Vec::new();
        let mut traits = FxHashSet::default();
        let lines = texts.iter().flat_map(|text| text.lines());
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let (head, rest) = line.split_once(' ').expect("a line of a table has two words");
            let words = rest.split_whitespace();
            match head {
                "@silent" => silent.extend(words),
                "@sigil" => table.sigil = rest.trim(),
                "@equal" => {
                    table.has_equal_quotes |= rest.contains("quotes");
                    table.has_equal_escapes |= rest.contains("escapes");
                    table.has_equal_numbers |= rest.contains("numbers");
                    table.has_equal_keys |= rest.contains("keys");
                }
                "@layout" => clauses.push(Clause::parse(Effect::Layout, rest)),
                "@counts" => clauses.push(Clause::parse(Effect::Counts, rest)),
                "@exact" => clauses.push(Clause::parse(Effect::Exact, rest)),
                "@spaced" => clauses.push(Clause::parse(Effect::Spaced, rest)),
                "@printed" => clauses.push(Clause::parse(Effect::Printed, rest)),
                "@unbroken" => clauses.push(Clause::parse(Effect::Unbroken, rest)),
                "@breaks" => table.break_style = parse_word(rest.trim()),
                "@unparsed" | "@lines" | "@one-line" | "@markup" | "@optional-block"
                | "@grouping" => {
                    traits.extend(words.map(|name| (head, name)));
                }
                "@acts" => table.acts.push(parse_word(rest)),
                "@acts-onward" => table.acts_onward.push(parse_word(rest)),
                "@acts-above" => table.acts_above = Some(parse_word(rest)),
                "@preprocessor" => table.is_preprocessed = rest.trim() == "c",
                "@calls" => table.calls.extend(words),
                "@fragment" => table.fragment_wrappers.extend(rest.trim().split_once('%')),
                "@means" => table.meanings.extend(rest.split(',').map(|pair| {
                    let (word, meaning) = pair.trim().rsplit_once(' ').expect("word and meaning");
                    (word, meaning)
                })),
                "@recast" => table.recasts.extend(rest.split(',').map(recast)),
                "@fields" => table.field_placements.extend(words.filter_map(|word| {
                    let (field, placement) = parse_placement(word);
                    Some((grammar.field_id_for_name(field)?.get(), placement))
                })),
                _ => {
                    let (names, rule) = line.split_once(" -> ").expect("a row has an arrow");
                    rows.extend(names.split_whitespace().map(|name| (name, rule)));
                }
            }
        }
        let mut clauses_by_parent: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (order, clause) in clauses.iter().enumerate() {
            for parent in clause.parents() {
                clauses_by_parent.entry(parent).or_default().push(order);
            }
        }
        for id in 0..grammar.node_kind_count() as u16 {
            let name = grammar.node_kind_for_id(id).unwrap_or_default();
            let is_named = grammar.node_kind_is_named(id);
            let row = if is_named { rows.get(name) } else { rows.get(&*format!("\"{name}\"")) };
            let (action, placements) = match (is_named, row) {
                (_, Some(row)) => parse_row(grammar, row),
                (true, None) => (Action::Node(Kind::Other), Vec::new()),
                (false, None) => (Action::Token { silent: silent.contains(name) }, Vec::new()),
            };
            let mut rule = Rule::new(name, action, placements);
            if is_named {
                let lists = [name, "*"].into_iter().filter_map(|it| clauses_by_parent.get(it));
                let orders: BTreeSet<_> = lists.flatten().collect();
                rule.clauses = orders.into_iter().map(|&order| clauses[order].clone()).collect();
                rule.is_unparsed = traits.contains(&("@unparsed", name));
                rule.holds_lines = traits.contains(&("@lines", name));
                rule.is_one_line = traits.contains(&("@one-line", name));
                rule.may_be_grouping = traits.contains(&("@grouping", name));
                rule.holds_markup = traits.contains(&("@markup", name));
                rule.has_optional_block = traits.contains(&("@optional-block", name));
            }
            table.rules.push(rule);
        }
        table.rules.push(Rule::new("", Action::Node(Kind::Error), Vec::new()));
        let field_name = |id| grammar.field_name_for_id(id).map(str::to_owned);
        table.field_names = (0..=grammar.field_count() as u16).map(field_name).collect();
        table
    }

    pub(crate) fn rule(&self, node: &tree_sitter::Node) -> &Rule {
        &self.rules[usize::from(node.kind_id()).min(self.rules.len() - 1)]
    }

    /// Rewrites the known macros as calls, because the grammar leaves a macro's arguments as plain
    /// tokens. `try!(` becomes `try_(`, which has the same length. Labels still come from the
    /// source.
    pub(crate) fn with_macros_as_calls<'s>(&self, source: &'s str) -> Cow<'s, [u8]> {
        let mut text = Cow::from(source.as_bytes());
        if self.calls.is_empty() {
            return text;
        }
        for (at, _) in source.match_indices("!(") {
            let name = source[..at].rsplit(|it: char| !it.is_alphanumeric() && it != '_').next();
            if name.is_some_and(|name| self.calls.contains(name)) {
                text.to_mut()[at] = b'_';
            }
        }
        text
    }

    /// Returns the kind that the table substitutes for this kind and label, if any. For example, a
    /// call of `raise` becomes a `Throw`.
    pub(crate) fn recast(&self, kind: Kind, label: &str) -> Option<Kind> {
        self.recasts.iter().find(|it| (it.0, it.1) == (kind, label)).map(|it| it.2)
    }

    pub(crate) fn field_name(&self, field: u16) -> Option<&str> {
        self.field_names.get(usize::from(field))?.as_deref()
    }

    /// The placement of a child in this field, for a parent whose rule gives none.
    pub(crate) fn placement_of_field(&self, field: u16) -> Option<Placement> {
        self.field_placements.get(&field).copied()
    }
}

fn parse_row(
    grammar: &tree_sitter::Language,
    row: &'static str,
) -> (Action, Vec<(Selector, Placement)>) {
    let mut words = row.split_whitespace();
    let mut word = || words.next().expect("a row has an action");
    let action = match word() {
        "splice" => Action::Splice,
        "comment" => Action::Comment,
        "skip" => Action::Skip,
        "markup" => Action::Markup,
        "leaf" => Action::Leaf(parse_word(word())),
        "become" => Action::Become(parse_word(word())),
        kind => Action::Node(parse_word(kind)),
    };
    let placements = words.map(parse_placement).map(|(name, placement)| {
        let selector = match (name.strip_prefix('#'), grammar.field_id_for_name(name)) {
            (Some(position), _) => Selector::Position(parse_word(position)),
            (None, Some(field)) => Selector::Field(field.get()),
            (None, None) if name == "*" => Selector::Rest,
            (None, None) => Selector::Name(name),
        };
        (selector, placement)
    });
    (action, placements.collect())
}

fn parse_placement(word: &'static str) -> (&'static str, Placement) {
    let (selector, placement) =
        word.rsplit_once('=').expect("a child is written selector=placement");
    let placement = match placement {
        "label" => Placement::Label,
        "callee" => Placement::Callee,
        "comment" => Placement::Comment,
        "skip" => Placement::Skip,
        role => Placement::Role(parse_word(role)),
    };
    (selector, placement)
}

fn recast(text: &'static str) -> (Kind, &'static str, Kind) {
    match text.split_whitespace().collect::<Vec<_>>()[..] {
        [from, label, to] => (parse_word(from), label, parse_word(to)),
        _ => panic!("a recast is a kind, a label and a kind, not `{text}`"),
    }
}

fn parse_word<T: FromStr>(word: &str) -> T {
    word.parse().unwrap_or_else(|_| panic!("a table holds the unknown word `{word}`"))
}

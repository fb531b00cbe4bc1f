//! The clauses of a table that say where a token is mere layout, such as a trailing comma.
//! `tables/common.table` explains their notation.

/// How a token counts when two trees are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// The token is part of the code.
    Counts,
    /// The token is ignored.
    Layout,
    /// The token counts, and so does all the white space in its parent.
    Exact,
    /// The token counts, and so does the white space before it.
    Spaced,
    /// The white space after the token counts, unless it is a single line ending at the end of the
    /// file.
    Printed,
    /// The token counts, and so does a line break before it.
    Unbroken,
}

/// The surroundings of a token, which the conditions of a clause test. Nodes and fields have the
/// grammar's names. Comments are skipped.
pub(crate) struct TokenContext<'a> {
    pub previous: Option<&'a str>,
    pub follows_token: bool,
    pub next: Option<&'a str>,
    /// Whether the same token occurred earlier in the parent.
    pub is_repeated: bool,
    pub parent_text: &'a str,
    pub text_before_parent: &'a str,
    pub text_after_parent: &'a str,
    pub is_operand: bool,
    pub parent_field: Option<&'a str>,
    pub grandparent: Option<&'a str>,
    /// The largest node that starts at the same byte as the parent, not counting blocks and the
    /// file.
    pub opened: Option<&'a str>,
}

/// A parent with more bytes than this is not searched, but assumed to contain the wanted text.
/// Searching each of many nested nodes in full would take quadratic time.
const MAX_SEARCHED_BYTES: usize = 2000;

/// A condition of a clause. [`Self::parse`] shows how a table spells each one.
#[derive(Clone, Debug)]
enum Condition {
    First,
    Last,
    Trailing,
    FirstOccurrence,
    ParentStartsWithParenthesis,
    Called,
    Operand,
    Macro,
    BracketNextTo(&'static str),
    TextAfterParent(&'static str),
    TextBeforeOrAfterParent(&'static str),
    PreviousSiblingIs(&'static str),
    NextSiblingIs(&'static str),
    TextBeforeParent(&'static str),
    GrandparentIs(&'static str),
    ParentOpens(&'static str),
    ParentFieldIs(&'static str),
    ParentContains(&'static str),
}

impl Condition {
    fn parse(word: &'static str) -> Self {
        match word.split_once('=').unwrap_or((word, "")) {
            ("first", _) => Self::First,
            ("last", _) => Self::Last,
            ("trailing", _) => Self::Trailing,
            ("only", _) => Self::FirstOccurrence,
            ("round", _) => Self::ParentStartsWithParenthesis,
            ("called", _) => Self::Called,
            ("operand", _) => Self::Operand,
            ("macro", _) => Self::Macro,
            ("around", names) => Self::BracketNextTo(names),
            ("ahead-of", text) => Self::TextAfterParent(text),
            ("beside", text) => Self::TextBeforeOrAfterParent(text),
            ("after", names) => Self::PreviousSiblingIs(names),
            ("before", names) => Self::NextSiblingIs(names),
            ("behind", text) => Self::TextBeforeParent(text),
            ("under", names) => Self::GrandparentIs(names),
            ("opens", names) => Self::ParentOpens(names),
            ("as", names) => Self::ParentFieldIs(names),
            ("has", text) => Self::ParentContains(text),
            _ => panic!("a table holds the unknown condition `{word}`"),
        }
    }

    fn holds(&self, context: &TokenContext) -> bool {
        let is_among = |names: &str, name| names.split('|').any(|it| Some(it) == name);
        match *self {
            Self::First => context.previous.is_none(),
            Self::Last => context.next.is_none(),
            Self::Trailing => {
                !context.follows_token && matches!(context.next, Some(")" | "]" | "}" | ">" | "|"))
            }
            Self::FirstOccurrence => !context.is_repeated,
            Self::ParentStartsWithParenthesis => context.parent_text.starts_with('('),
            Self::Called => {
                let ends_name = |it: char| it.is_alphanumeric() || "_!>".contains(it);
                let before = context.text_before_parent;
                before.ends_with(ends_name) && !before.ends_with("=>") && !before.ends_with("->")
            }
            Self::Operand => context.is_operand,
            Self::Macro => {
                let inside = context.parent_text.trim_start_matches(['{', '(']).trim_ascii_start();
                let name = inside.split(|it: char| !it.is_alphanumeric() && it != '_').next();
                name.is_some_and(|name| {
                    name.contains(char::is_uppercase) && !name.contains(char::is_lowercase)
                })
            }
            Self::BracketNextTo(names) => is_among(names, context.previous.or(context.next)),
            Self::TextAfterParent(text) => context.text_after_parent.trim_start().starts_with(text),
            Self::TextBeforeOrAfterParent(text) => {
                Self::TextBeforeParent(text).holds(context)
                    || Self::TextAfterParent(text).holds(context)
            }
            Self::PreviousSiblingIs(names) => is_among(names, context.previous),
            Self::NextSiblingIs(names) => is_among(names, context.next),
            Self::TextBeforeParent(text) => context.text_before_parent.trim_end().ends_with(text),
            Self::GrandparentIs(names) => is_among(names, context.grandparent),
            Self::ParentOpens(names) => is_among(names, context.opened),
            Self::ParentFieldIs(names) => is_among(names, context.parent_field),
            Self::ParentContains(text) => {
                context.parent_text.len() > MAX_SEARCHED_BYTES || context.parent_text.contains(text)
            }
        }
    }
}

/// One line of a table, such as `@layout , in array object if trailing`.
#[derive(Clone, Debug)]
pub(crate) struct Clause {
    pub(super) effect: Effect,
    tokens: Vec<&'static str>,
    parents: &'static str,
    conditions: Vec<Condition>,
}

impl Clause {
    pub(super) fn parse(effect: Effect, line: &'static str) -> Self {
        let (tokens, rest) = line.rsplit_once(" in ").expect("a clause names its parents");
        let (parents, conditions) = rest.split_once(" if ").unwrap_or((rest, ""));
        let conditions = conditions.split_whitespace().map(Condition::parse).collect();
        Self { effect, tokens: tokens.split_whitespace().collect(), parents, conditions }
    }

    pub(super) fn parents(&self) -> impl Iterator<Item = &'static str> {
        self.parents.split_whitespace()
    }

    pub(super) fn names(&self, token: &str) -> bool {
        self.tokens.contains(&token)
    }

    pub(super) fn effect_at(&self, token: &str, context: &TokenContext) -> Option<Effect> {
        let applies = self.names(token) && self.conditions.iter().all(|it| it.holds(context));
        applies.then_some(self.effect)
    }
}

/// Where a line break ends a statement.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum BreakStyle {
    /// A break matters only in nodes that must be on one line, or where the grammar itself handles
    /// it.
    #[default]
    Free,
    /// A break ends a statement outside brackets. The statements of a block must also have the same
    /// indentation.
    OutsideBrackets,
    /// A break ends a statement after a name, a literal or a closing bracket.
    AfterOperand,
    /// A break ends a preprocessor directive, whose `#` must also start a line.
    Directives,
}

//! The names that an edit uses and defines, in the old code and in the new code.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use etio_syntax::{Kind, Node, Role};

use super::cut::Cut;
use crate::tokens::words;

/// The words in an import statement that are not names.
const IMPORT_KEYWORDS: [&str; 12] = [
    "as", "crate", "from", "import", "include", "pub", "self", "static", "super", "type", "use",
    "using",
];

#[derive(Default)]
pub(super) struct Names {
    pub(super) old: SideNames,
    pub(super) new: SideNames,
    /// The function, type or field whose declaration the edit changes.
    pub(super) declaration: Option<String>,
    /// Set if the edit changes the number of a function's parameters, or the fields of a type.
    pub(super) signature: Option<SignatureChange>,
}

#[derive(Default)]
pub(super) struct SideNames {
    pub(super) uses: BTreeSet<String>,
    /// The calls and constructions that the other side lacks, each with its number of arguments.
    pub(super) calls: BTreeSet<(String, usize)>,
    pub(super) definitions: Vec<Definition>,
}

pub(super) struct Definition {
    pub(super) name: String,
    pub(super) scope: Scope,
    /// The name does not occur in the other side's function or, outside a function, in its file.
    pub(super) is_only_here: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Scope {
    /// Holds the function's byte range in the new text.
    Function(Range<usize>),
    File,
    Project,
}

pub(super) struct SignatureChange {
    pub(super) name: String,
    /// The new signature has more parameters or fields, which may be optional.
    pub(super) has_grown: bool,
}

/// The words in a node's code, without its comments.
pub(super) fn words_of<'t>(node: Node<'t>) -> impl Iterator<Item = &'t str> {
    node.tree().code_in(node.span()).flat_map(words)
}

/// The node itself if it is a function, or else the innermost function around it.
pub(super) fn enclosing_function(node: Node) -> Option<Node> {
    node.upwards().find(|it| it.is_function())
}

impl Names {
    /// `old_words` and `new_words` are all words of the old and the new file.
    pub(super) fn of(cut: &Cut, old_words: &HashSet<String>, new_words: &HashSet<String>) -> Self {
        let old = cut.within.old;
        let new = cut.within.new;
        let [old_function, new_function] = [old, new].map(enclosing_function);
        let scope = new_function.map(|it| Scope::Function(it.span()));

        let old_ranges = Vec::from_iter(cut.splices.iter().map(|it| it.old.clone()));
        let new_ranges = Vec::from_iter(cut.splices.iter().map(|it| it.new.clone()));
        let code_words = |node: Node, ranges: &[Range<usize>]| -> BTreeSet<String> {
            let code = ranges.iter().flat_map(|range| node.tree().code_in(range.clone()));
            code.flat_map(words).map(str::to_owned).collect()
        };
        // A splice's old range also covers words that the new text has too, so keep only those it
        // restores.
        let mut old_uses = code_words(old, &old_ranges);
        let texts = Vec::from_iter(cut.splices.iter().map(|it| String::from_utf8_lossy(&it.text)));
        let restored: HashSet<_> = texts.iter().flat_map(|text| words(text)).collect();
        old_uses.retain(|word| restored.contains(&**word));

        let old_other = OtherSide { scope: scope.clone(), function: new_function, file: new_words };
        let new_other = OtherSide { scope, function: old_function, file: old_words };
        let mut old_side = SideNames::of(old, &old_ranges, old_uses, &old_other);
        let mut new_side =
            SideNames::of(new, &new_ranges, code_words(new, &new_ranges), &new_other);
        (old_side.calls, new_side.calls) =
            (&old_side.calls - &new_side.calls, &new_side.calls - &old_side.calls);

        let child = cut.added.or(cut.removed);
        let declaration = child.filter(|it| it.is_statement()).unwrap_or(new.statement());
        Self {
            old: old_side,
            new: new_side,
            declaration: declaration.name().map(str::to_owned),
            signature: signature(cut),
        }
    }
}

/// The code on the other side of an edit.
pub(super) struct OtherSide<'o> {
    pub(super) scope: Option<Scope>,
    pub(super) function: Option<Node<'o>>,
    pub(super) file: &'o HashSet<String>,
}

impl SideNames {
    /// The names in some byte ranges within a node.
    pub(super) fn of(
        within: Node,
        ranges: &[Range<usize>],
        uses: BTreeSet<String>,
        other: &OtherSide,
    ) -> Self {
        let is_touched = |node: Node| {
            let span = node.span();
            ranges.iter().any(|range| span.start < range.end && range.start < span.end)
        };
        let is_whole_type = |node: Node| {
            let span = node.span();
            node.kind().is_type()
                && ranges.iter().any(|it| it.start <= span.start && span.end <= it.end)
        };
        // A further block for an existing type, such as `impl Cart`, is not a new type.
        let is_new_type = |node: Node| {
            is_whole_type(node) && node.name().is_none_or(|name| !other.file.contains(name))
        };
        let own_function = enclosing_function(within);
        let mut side = Self::default();
        for node in [within].into_iter().chain(within.walk(is_touched).filter(|&it| is_touched(it)))
        {
            if matches!(node.kind(), Kind::Invocation | Kind::ConstructorCall) {
                let arguments = node.children().filter(|it| it.role() == Role::Argument).count();
                side.calls.extend(callee(node).map(|name| (name.to_owned(), arguments)));
            }
            let (names, scope) = match node.kind() {
                Kind::Import => {
                    let names = words_of(node).filter(|it| !IMPORT_KEYWORDS.contains(it));
                    (Vec::from_iter(names), Some(Scope::File))
                }
                Kind::FieldWrite if node.ancestors().any(is_whole_type) => continue,
                Kind::FieldWrite => (words(node.label()).collect(), Some(Scope::Project)),
                kind if kind.is_declaration() || is_variable(kind) => {
                    let scope = match node.ancestors().find(|it| it.is_function()) {
                        // Other files reach the members of a new type through the type's name.
                        None if node.ancestors().any(is_new_type) => Some(Scope::File),
                        None => Some(Scope::Project),
                        // The variables of a function that is added or removed as a whole are not
                        // visible outside.
                        function => other.scope.clone().filter(|_| function == own_function),
                    };
                    (words(node.label()).collect(), scope)
                }
                _ => continue,
            };
            let Some(scope) = scope else { continue };
            for name in names.into_iter().filter(|name| uses.contains(*name)) {
                let is_there = match other.function.filter(|_| matches!(scope, Scope::Function(_)))
                {
                    Some(function) => words_of(function).any(|word| word == name),
                    None => other.file.contains(name),
                };
                let name = name.to_owned();
                let scope = scope.clone();
                side.definitions.push(Definition { name, scope, is_only_here: !is_there });
            }
        }
        Self { uses, ..side }
    }
}

fn is_variable(kind: Kind) -> bool {
    matches!(
        kind,
        Kind::LocalVariable | Kind::VariableWrite | Kind::Parameter | Kind::TypeParameter
    )
}

fn callee<'t>(call: Node<'t>) -> Option<&'t str> {
    let named = call.child(Role::Type).filter(|_| call.label().is_empty()).unwrap_or(call);
    words(named.label()).last()
}

fn signature(cut: &Cut) -> Option<SignatureChange> {
    let old = cut.within.old;
    let new = cut.within.new;
    let child = cut.added.or(cut.removed);
    let counted = match child.map(Node::kind) {
        None | Some(Kind::Parameter) if new.kind().is_function() => Kind::Parameter,
        Some(Kind::Field) if new.kind().is_type() => Kind::Field,
        _ => return None,
    };
    let [before, after] =
        [old, new].map(|node| node.children().filter(|it| it.kind() == counted).count());
    // A class with methods sets its fields itself, so its users need not change with them.
    let is_record = !new.children().any(|it| it.is_function());
    let has_changed = if counted == Kind::Field { is_record } else { before != after };
    let name = new.name().filter(|_| has_changed)?.to_owned();
    Some(SignatureChange { name, has_grown: after > before })
}

//! The built-in patterns. Those that XML or code-like text can express are in the crate's directory
//! `catalogue/`. The others are written in Rust, as rules in the modules here.

mod arithmetic;
mod conditions;
mod patches;
mod references;
mod replacement;

use std::sync::LazyLock;

use crate::Pattern;
use crate::edit_analysis::BranchChange;
use crate::pattern::Rule;

macro_rules! written {
    ($($name:literal),+) => { [$(($name, include_str!(concat!("../../catalogue/", $name)))),+] };
}

/// Each pattern's name, its label in the Defects4J Dissection, and what it finds.
#[rustfmt::skip]
const BRANCHES: [(&str, &str, &str, BranchChange); 8] = [
    ("add-returning-branch", "condBlockRetAdd", "A new branch returns.", BranchChange::AddedReturning),
    ("add-throwing-branch", "condBlockExcAdd", "A new branch throws.", BranchChange::AddedThrowing),
    ("add-branch", "condBlockOthersAdd", "A new branch neither returns nor throws.", BranchChange::AddedOther),
    ("remove-branch", "condBlockRem", "A branch is gone, with all that it held.", BranchChange::Removed),
    ("wrap-in-if", "wrapsIf", "Statements now run under a new if.", BranchChange::WrapsInIf),
    ("wrap-in-if-else", "wrapsIfElse", "Code became one branch of a new choice.", BranchChange::WrapsInIfElse),
    ("wrap-in-else", "wrapsElse", "Statements became the else of an if that was there.", BranchChange::WrapsInElse),
    ("unwrap-from-if", "unwrapIfElse", "A choice is gone, and one of its branches stays.", BranchChange::Unwraps),
];

/// Each rule's name, its label in the Defects4J Dissection, and what it finds.
#[rustfmt::skip]
const RULES: [(&str, &str, &str, Rule); 12] = [
    ("extend-condition", "expLogicExpand", "A condition has a further term.", conditions::extended),
    ("reduce-condition", "expLogicReduce", "A condition lost a term.", conditions::reduced),
    ("change-condition", "expLogicMod", "A term or an operator of a condition changed.", conditions::changed),
    ("change-arithmetic", "expArithMod", "A calculation changed.", arithmetic::changed),
    ("wrap-in-call", "wrapsMethod", "A value now passes through a call.", references::wrapped),
    ("unwrap-from-call", "unwrapMethod", "A value no longer passes through a call.", references::unwrapped),
    ("replace-variable", "wrongVarRef", "Something else is used in place of a variable.", references::variable_replaced),
    ("replace-call", "wrongMethodRef", "Another function or overload is called, or none.", references::call_replaced),
    ("change-constant", "constChange", "A literal or a named constant was replaced by another.", references::constant_changed),
    ("move-code", "codeMove", "A statement moved, and not into or out of a wrapper.", patches::moved),
    ("repeat-change", "copyPaste", "The same change was made in several places.", patches::repeated),
    ("single-line", "singleLine", "The whole revision changes one line or one statement.", patches::single_line),
];

/// The ten patterns of the Coming paper, then the repair patterns of the Defects4J Dissection.
pub fn catalogue() -> &'static [Pattern] {
    static CATALOGUE: LazyLock<Vec<Pattern>> = LazyLock::new(|| {
        let parse =
            |(name, text)| Pattern::parse(name, text).expect("the catalogue is well-formed");
        let coming = written!("coming.xml", "coming.pattern").into_iter().flat_map(parse);
        let branches = BRANCHES.map(|(name, label, about, change)| {
            Pattern::from_branch_change(name, label, about, change)
        });
        let written = written!("dissection.xml").into_iter().flat_map(parse);
        let rules =
            RULES.map(|(name, label, about, rule)| Pattern::from_rule(name, label, about, rule));
        coming.chain(branches).chain(written).chain(rules).collect()
    });
    &CATALOGUE
}

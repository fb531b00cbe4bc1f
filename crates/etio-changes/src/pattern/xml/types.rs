//! The names of entity types, which are etio's node kinds and the Spoon types that group them.

use etio_syntax::Kind::{self, *};

const TYPES: &[Kind] = &[Class, Interface, Enum];
const LOOPS: &[Kind] = &[For, ForEach, While, Do];
const CALLS: &[Kind] = &[Invocation, ConstructorCall];
const ASSIGNMENTS: &[Kind] = &[Assignment, OperatorAssignment];
const JUMPS: &[Kind] = &[Return, Throw, Break, Continue, Goto, Yield];
const FUNCTIONS: &[Kind] = &[Method, Constructor];
const VARIABLES: &[Kind] = &[LocalVariable, Field, Parameter, EnumValue];
const ACCESSES: &[Kind] = &[VariableRead, VariableWrite, FieldRead, FieldWrite, SuperAccess];
const COMPOUNDS: &[Kind] = &[Block, If, Switch, Case, Try, Synchronized];
const OPERATIONS: &[Kind] = &[BinaryOperator, UnaryOperator, Conditional, Cast];
const VALUES: &[Kind] = &[Literal, NewArray, Lambda, ArrayRead, ArrayWrite, ThisAccess];

/// Spoon's types that stand for several kinds. These take precedence over a kind of the same name.
#[rustfmt::skip]
const SUPERTYPES: &[(&str, &[&[Kind]])] = &[
    ("AbstractInvocation", &[CALLS]),
    ("AnnotationType", &[&[Interface]]),
    ("ArrayAccess", &[&[ArrayRead, ArrayWrite]]),
    ("Assignment", &[ASSIGNMENTS]),
    ("BodyHolder", &[LOOPS, FUNCTIONS, &[Try, Catch, Lambda]]),
    ("CFlowBreak", &[JUMPS]),
    ("CatchVariable", &[&[Parameter]]),
    ("Class", &[&[Class, Enum]]),
    ("CodeElement", &[COMPOUNDS, LOOPS, JUMPS, CALLS, ASSIGNMENTS, ACCESSES, OPERATIONS, VALUES, &[LocalVariable, Assert, Catch]]),
    ("CompilationUnit", &[&[File]]),
    ("Element", &[Kind::ALL]),
    ("Executable", &[FUNCTIONS, &[Lambda]]),
    ("Expression", &[CALLS, ASSIGNMENTS, ACCESSES, OPERATIONS, VALUES, &[Annotation]]),
    ("Field", &[&[Field, EnumValue]]),
    ("FieldAccess", &[&[FieldRead, FieldWrite]]),
    ("FormalTypeDeclarer", &[TYPES, FUNCTIONS]),
    ("LabelledFlowBreak", &[&[Break, Continue]]),
    ("Loop", &[LOOPS]),
    ("Modifiable", &[TYPES, FUNCTIONS, VARIABLES]),
    ("NamedElement", &[TYPES, FUNCTIONS, VARIABLES, &[Namespace]]),
    ("NewClass", &[&[ConstructorCall]]),
    ("Package", &[&[Namespace]]),
    ("PackageDeclaration", &[&[Namespace]]),
    ("Reference", &[&[TypeReference]]),
    ("Statement", &[COMPOUNDS, LOOPS, JUMPS, CALLS, ASSIGNMENTS, &[LocalVariable, Assert, UnaryOperator, Class]]),
    ("StatementList", &[&[Block, Case]]),
    ("TargetedExpression", &[CALLS, &[FieldRead, FieldWrite, ArrayRead, ArrayWrite, ThisAccess, SuperAccess]]),
    ("TryWithResource", &[&[Try]]),
    ("Type", &[TYPES]),
    ("TypeMember", &[TYPES, FUNCTIONS, &[Field, EnumValue]]),
    ("TypedElement", &[FUNCTIONS, VARIABLES, CALLS, ASSIGNMENTS, ACCESSES, OPERATIONS, VALUES]),
    ("Variable", &[VARIABLES]),
    ("VariableAccess", &[ACCESSES]),
    ("VariableRead", &[&[VariableRead, FieldRead, SuperAccess]]),
    ("VariableWrite", &[&[VariableWrite, FieldWrite]]),
];

/// Spoon's types for which the tree has no node. They are valid in a pattern, but match nothing.
const ABSENT: &str = "AnnotationFieldAccess AnnotationMethod AnonymousExecutable \
    ArrayTypeReference CatchVariableReference CodeSnippetExpression CodeSnippetStatement Comment \
    ExecutableReference ExecutableReferenceExpression FieldReference IntersectionTypeReference \
    JavaDoc JavaDocTag LocalVariableReference Module ModuleDirective ModuleReference \
    ModuleRequirement MultiTypedElement PackageExport PackageReference ParameterReference \
    ProvidedService RootPackage TypeAccess TypeMemberWildcardImportReference \
    TypeParameterReference UnboundVariableReference UnnamedModule UsedService VariableReference \
    WildcardReference";

/// A set of kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::pattern) struct Kinds(u64);

const _: () = assert!(Kind::ALL.len() <= u64::BITS as usize);

impl Kinds {
    pub(in crate::pattern) const ANY: Self = Self(u64::MAX);
    pub(in crate::pattern) const NONE: Self = Self(0);

    /// Parses a list of type names such as `Return|Throw`. The error is the first unknown name.
    pub(in crate::pattern) fn named(names: &str) -> Result<Self, &str> {
        let mut bits = 0;
        for name in names.split('|').map(str::trim) {
            let is_same = |known: &str| known.eq_ignore_ascii_case(name);
            if let Some((_, groups)) = SUPERTYPES.iter().find(|(known, _)| is_same(known)) {
                bits = groups.concat().into_iter().fold(bits, |bits, kind| bits | 1 << kind as u8);
            } else if let Some(&kind) = Kind::ALL.iter().find(|kind| is_same(kind.name())) {
                bits |= 1 << kind as u8;
            } else if !ABSENT.split_whitespace().any(is_same) {
                return Err(name);
            }
        }
        Ok(Self(bits))
    }

    pub(in crate::pattern) fn contains(self, kind: Kind) -> bool {
        self.0 >> kind as u8 & 1 == 1
    }
}

/// The types that a pattern can ask for, in alphabetical order.
pub fn entity_types() -> Vec<&'static str> {
    let kinds = Kind::ALL.iter().map(|kind| kind.name());
    let mut names: Vec<_> = kinds.chain(SUPERTYPES.iter().map(|&(name, _)| name)).collect();
    names.sort_unstable();
    names.dedup();
    names
}

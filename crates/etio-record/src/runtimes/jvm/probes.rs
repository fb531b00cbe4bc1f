//! The instructions that go into the project's methods and into the test runners.

use super::asm::{Asm, op};
use super::class::{Class, ClassError, Header, Method, Pool, Result, Slot, Weave};
use super::steps;

const PROBE: &str = "etio/probe/Probe";
const CURSOR: &str = "etio/probe/Cursor";
const HOOKS: &str = "etio/probe/Hooks";

/// Classes of JUnit, TestNG and Surefire, with the methods that `Hooks.java` is told of.
pub(super) const HOOKED: [(&str, &[&str]); 12] = [
    (
        "org/junit/runner/notification/RunNotifier",
        &[
            "fireTestStarted",
            "fireTestFinished",
            "fireTestFailure",
            "fireTestAssumptionFailed",
            "fireTestIgnored",
        ],
    ),
    ("org/junit/runners/ParentRunner", &["run", SELECTED_AT]),
    (
        "org/junit/platform/launcher/core/ExecutionListenerAdapter",
        &["executionStarted", "executionFinished", "executionSkipped"],
    ),
    ("org/junit/platform/engine/support/hierarchical/HierarchicalTestEngine", &["execute"]),
    ("org/testng/TestRunner", &["privateRun"]),
    // TestNG split this class in version 7.0, and moved the parts in 7.5.
    ("org/testng/internal/Invoker", &["runTestListeners", "runConfigurationListeners"]),
    ("org/testng/internal/TestInvoker", &["runTestResultListener"]),
    ("org/testng/internal/ConfigInvoker", &["runConfigurationListeners"]),
    ("org/testng/internal/invokers/TestInvoker", &["runTestResultListener"]),
    ("org/testng/internal/invokers/ConfigInvoker", &["runConfigurationListeners"]),
    ("org/apache/maven/surefire/testset/TestRequest", &["getRerunFailingTestsCount"]),
    ("org/apache/maven/surefire/api/testset/TestRequest", &["getRerunFailingTestsCount"]),
];
const SELECTED_AT: &str = "getFilteredChildren";

/// Has a method count its calls as `function`, and flag each of `lines`, which are sorted, as it
/// begins. A line that an exception cuts short so counts. With a `place`, it also tells its steps.
pub(super) fn probe(
    method: &mut Method,
    function: u32,
    lines: &[u32],
    place: Option<&str>,
    header: Header,
    pool: &mut Pool,
) -> Result<()> {
    let (code, is_initializer) = (&method.code, method.name == "<clinit>");
    code.max_locals.checked_add(4).ok_or(ClassError::TooLarge)?;
    let [cursor, caller, flags, own] = [0, 1, 2, 3].map(|slot| code.max_locals + slot);
    let context = pool.add_member(CURSOR, "context", "I")?;
    let source = if is_initializer { "beginLoad" } else { "cursor" };
    let mut prologue = Asm::default()
        .pooled(op::INVOKE_STATIC, pool.add_member(PROBE, source, "()Letio/probe/Cursor;")?)
        .op(op::DUPLICATE)
        .local(op::STORE, cursor)
        .op(op::DUPLICATE)
        .pooled(op::GET_FIELD, context)
        .local(op::STORE_INT, caller)
        .pooled(op::CONSTANT, pool.add_integer(function)?)
        .number(lines.len())
        .pooled(op::INVOKE, pool.add_member(CURSOR, "enter", "(II)[Z")?)
        .local(op::STORE, flags);
    let (cursor_type, flags_type) = (pool.add_class(CURSOR)?, pool.add_class("[Z")?);
    let locals = vec![Slot::Object(cursor_type), Slot::Integer, Slot::Object(flags_type)];
    let mut weave = Weave { locals, ..Weave::default() };
    let at_cursor = || Asm::default().local(op::LOAD, cursor);
    let restore = |slot| at_cursor().local(op::LOAD_INT, slot).pooled(op::PUT_FIELD, context).0;

    // The verifier allows no handler around a constructor's call of `super`. So a constructor
    // has none, and whoever catches its exception sets the context right.
    if code.handlers().next().is_some() {
        prologue = prologue.local(op::LOAD, cursor).pooled(op::GET_FIELD, context);
        prologue = prologue.local(op::STORE_INT, own);
        weave.locals.push(Slot::Integer);
        weave.before.extend(code.handlers().map(|handler| (handler, restore(own))));
    }
    for &[start, line] in &code.lines {
        if let Ok(flag) = lines.binary_search(&line.into()) {
            let set = Asm::default().local(op::LOAD, flags).number(flag).op(op::ONE);
            weave.before.entry(start.into()).or_default().extend(set.op(op::SET_FLAG).0);
        }
    }
    let leave = if is_initializer {
        let end = pool.add_member(PROBE, "endLoad", "(Letio/probe/Cursor;)V")?;
        at_cursor().pooled(op::INVOKE_STATIC, end).0
    } else {
        restore(caller)
    };
    code.returns().for_each(|at| weave.before.entry(at).or_default().extend(&leave));
    weave.on_throw = (method.name != "<init>").then_some(leave);
    weave.prologue = prologue.0;
    if let Some(place) = place {
        steps::add(&mut weave, method, function, place, pool)?;
    }
    method.weave(&weave, header, pool)
}

/// Has the named methods of a runner's class call `Hooks.java`. Objects come first among their
/// parameters.
pub(super) fn hook(class: &mut Class, names: &[&str]) -> Result<()> {
    let Class { methods, pool, header, .. } = class;
    for method in methods.iter_mut().filter(|it| names.contains(&&*it.name) && !it.is_static()) {
        let descriptor = String::from_utf8_lossy(method.descriptor);
        let (parameters, result) = descriptor.split_once(')').ok_or(ClassError::Malformed)?;
        let mut weave = Weave::default();
        if method.name == SELECTED_AT {
            let takes = "(Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;";
            let list = pool.add_class(result.trim_start_matches('L').trim_end_matches(';'))?;
            let select = pool.add_member(HOOKS, "select", takes)?;
            let call = Asm::default().local(op::LOAD, 0).pooled(op::INVOKE_STATIC, select);
            let call = call.pooled(op::CAST, list).0;
            weave.before.extend(method.code.returns().map(|at| (at, call.clone())));
        } else {
            let takes =
                "(Ljava/lang/String;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;)V";
            let given = parameters.matches(';').count() as u16;
            let named = Asm::default().pooled(op::CONSTANT, pool.add_string(&method.name)?);
            let call = (0..3).fold(named, |call, slot| {
                if slot <= given { call.local(op::LOAD, slot) } else { call.op(op::NULL) }
            });
            weave.prologue =
                call.pooled(op::INVOKE_STATIC, pool.add_member(HOOKS, "before", takes)?).0;
        }
        method.weave(&weave, *header, pool)?;
    }
    Ok(())
}

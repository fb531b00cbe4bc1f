//! The instrumentation that is inserted into the project's methods and into the test runners.

use super::asm::{Asm, op};
use super::class::{Class, ClassError, Header, Method, Pool, Result, VerificationType, Weave};
use super::steps;

const PROBE: &str = "etio/probe/Probe";
const CURSOR: &str = "etio/probe/ThreadRecorder";
const HOOKS: &str = "etio/probe/Hooks";

/// The classes of JUnit, TestNG and Surefire, each with the methods whose calls the probe is told
/// of.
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

/// Makes a method count its calls under the number `function`, and set a flag at the start of each
/// of the sorted `lines`. So a line counts as covered even if an exception cuts it short. With
/// `step_info`, the method also reports its steps.
pub(super) fn probe(
    method: &mut Method,
    function: u32,
    lines: &[u32],
    step_info: Option<&str>,
    header: Header,
    pool: &mut Pool,
) -> Result<()> {
    let code = &method.code;
    let is_initializer = method.name == "<clinit>";
    code.max_locals.checked_add(4).ok_or(ClassError::TooLarge)?;
    let [cursor, caller, flags, callee] = [0, 1, 2, 3].map(|slot| code.max_locals + slot);
    let context = pool.add_member(CURSOR, "context", "I")?;
    let source = if is_initializer { "beginLoad" } else { "recorder" };
    let mut prologue = Asm::default()
        .pooled(op::INVOKESTATIC, pool.add_member(PROBE, source, "()Letio/probe/ThreadRecorder;")?)
        .op(op::DUP)
        .local(op::ASTORE, cursor)
        .op(op::DUP)
        .pooled(op::GETFIELD, context)
        .local(op::ISTORE, caller)
        .pooled(op::LDC_W, pool.add_integer(function)?)
        .number(lines.len())
        .pooled(op::INVOKEVIRTUAL, pool.add_member(CURSOR, "enter", "(II)[Z")?)
        .local(op::ASTORE, flags);
    let cursor_type = pool.add_class(CURSOR)?;
    let flags_type = pool.add_class("[Z")?;
    let locals = vec![
        VerificationType::Object(cursor_type),
        VerificationType::Integer,
        VerificationType::Object(flags_type),
    ];
    let mut weave = Weave { locals, ..Weave::default() };
    let at_cursor = || Asm::default().local(op::ALOAD, cursor);
    let restore = |slot| at_cursor().local(op::ILOAD, slot).pooled(op::PUTFIELD, context).0;

    // The verifier allows no handler around a constructor's call of `super`. So a constructor
    // cannot restore the calling context when it throws, and every handler restores it instead.
    if code.handlers().next().is_some() {
        prologue = prologue.local(op::ALOAD, cursor).pooled(op::GETFIELD, context);
        prologue = prologue.local(op::ISTORE, callee);
        weave.locals.push(VerificationType::Integer);
        weave.before.extend(code.handlers().map(|handler| (handler, restore(callee))));
    }
    for &[start, line] in &code.lines {
        if let Ok(flag) = lines.binary_search(&line.into()) {
            let set = Asm::default().local(op::ALOAD, flags).number(flag).op(op::ICONST_1);
            weave.before.entry(start.into()).or_default().extend(set.op(op::BASTORE).0);
        }
    }
    let leave = if is_initializer {
        let end = pool.add_member(PROBE, "endLoad", "(Letio/probe/ThreadRecorder;)V")?;
        at_cursor().pooled(op::INVOKESTATIC, end).0
    } else {
        restore(caller)
    };
    code.returns().for_each(|at| weave.before.entry(at).or_default().extend(&leave));
    weave.on_throw = (method.name != "<init>").then_some(leave);
    weave.prologue = prologue.0;
    if let Some(step_info) = step_info {
        steps::add(&mut weave, method, function, step_info, pool)?;
    }
    weave.apply(method, header, pool)
}

/// Makes the named methods of a runner's class call the probe's hooks. Their object parameters must
/// come first.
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
            let call = Asm::default().local(op::ALOAD, 0).pooled(op::INVOKESTATIC, select);
            let call = call.pooled(op::CHECKCAST, list).0;
            weave.before.extend(method.code.returns().map(|at| (at, call.clone())));
        } else {
            let takes =
                "(Ljava/lang/String;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;)V";
            let given = parameters.matches(';').count() as u16;
            let named = Asm::default().pooled(op::LDC_W, pool.add_string(&method.name)?);
            let call = (0..3).fold(named, |call, slot| {
                if slot <= given { call.local(op::ALOAD, slot) } else { call.op(op::ACONST_NULL) }
            });
            weave.prologue =
                call.pooled(op::INVOKESTATIC, pool.add_member(HOOKS, "before", takes)?).0;
        }
        weave.apply(method, *header, pool)?;
    }
    Ok(())
}

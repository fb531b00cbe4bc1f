//! Lowers the code of a method from a stack machine to statements on variables.
//!
//! `decode` says what each instruction does to the stack, `flow` finds which instructions may have
//! made each value, and `emit` writes a statement for each instruction that touches a reference.

mod budget;
mod decode;
mod emit;
mod flow;

use noak::reader::attributes::{BootstrapMethod, Code};

use crate::pool::{Pool, Result, bad_descriptor};
use crate::{Access, Body, descriptor};

pub(crate) fn body<'a>(
    method_descriptor: &str,
    access: Access,
    code: &Code<'a>,
    pool: Pool<'_, 'a>,
    bootstraps: &[BootstrapMethod<'a>],
) -> Result<Body<'a>> {
    let (mut parameters, _) = descriptor::split(method_descriptor).ok_or_else(bad_descriptor)?;
    if !access.contains(Access::STATIC) {
        parameters.insert(0, "Lthis;");
    }
    let decoded = decode::method(code, pool, bootstraps)?;
    let flow = flow::Flow::solve(&decoded, &parameters, code.max_locals().into())?;
    emit::body(&decoded, &flow, &parameters, &line_table(code, pool))
}

/// Returns pairs of a bytecode offset and the source line that starts there, sorted by offset. A
/// damaged table causes no error, only missing lines.
pub(crate) fn line_table<'a>(code: &Code<'a>, pool: Pool<'_, 'a>) -> Vec<(u32, u32)> {
    let mut table = Vec::new();
    for attribute in pool.named(code.attributes(), "LineNumberTable") {
        // noak reads each offset as four bytes instead of two, so the table is decoded here.
        let (rows, _) = attribute.content().get(2..).unwrap_or_default().as_chunks();
        let number = |high, low| u32::from(u16::from_be_bytes([high, low]));
        table.extend(rows.iter().map(|&[a, b, c, d]| (number(a, b), number(c, d))));
    }
    table.sort_unstable();
    table
}

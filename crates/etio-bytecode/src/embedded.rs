//! Finds class files that another class embeds as constants in order to pass them to `defineClass`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use noak::reader::attributes::{ArrayType, Code, RawInstruction};

const MAGIC: [u8; 4] = [0xca, 0xfe, 0xba, 0xbe];
/// The start of a class file's magic number when it is encoded in Base64.
const BASE64_MAGIC: &str = "yv66v";

/// Decodes a string constant if it is a class file in Base64.
pub(crate) fn in_text(text: &str) -> Option<Vec<u8>> {
    if !text.starts_with(BASE64_MAGIC) {
        return None;
    }
    // The MIME encoder inserts line breaks, which this decoder does not accept.
    let letters = String::from_iter(text.split_ascii_whitespace());
    STANDARD.decode(letters).ok()
}

/// Returns the byte arrays that this code initialises and that start with a class file's magic
/// number.
///
/// A compiler writes `new byte[] {a, b}` as the length and `newarray`, and then `dup`, the index,
/// the value and `bastore` for each element. It may leave out the elements that are zero.
pub(crate) fn in_code(code: &Code) -> Vec<Vec<u8>> {
    let instructions = code.raw_instructions().map_while(|item| Some(item.ok()?.1));
    let instructions = Vec::from_iter(instructions);
    let mut arrays = Vec::new();
    for (place, pair) in instructions.windows(2).enumerate() {
        if let [length, RawInstruction::NewArray { atype: ArrayType::Byte }] = pair
            && let Some(length) = index(length)
        {
            let stores = instructions[place + 2..].as_chunks().0.iter().map_while(store);
            arrays.extend(filled(length, stores));
        }
    }
    arrays
}

fn filled(length: usize, stores: impl Iterator<Item = (usize, u8)> + Clone) -> Option<Vec<u8>> {
    if !stores.clone().take(MAGIC.len()).eq(MAGIC.into_iter().enumerate()) {
        return None;
    }
    let mut bytes = vec![0; length];
    for (index, value) in stores {
        *bytes.get_mut(index)? = value;
    }
    Some(bytes)
}

/// Returns the index and the value of the array element that these four instructions store.
fn store(instructions: &[RawInstruction; 4]) -> Option<(usize, u8)> {
    let [RawInstruction::Dup, place, value, RawInstruction::BAStore] = instructions else {
        return None;
    };
    Some((index(place)?, i8::try_from(number(value)?).ok()?.cast_unsigned()))
}

fn index(instruction: &RawInstruction) -> Option<usize> {
    usize::try_from(number(instruction)?).ok()
}

/// Returns the constant that an instruction pushes. Constants wider than 16 bits are not needed,
/// because a method's code is too short to fill an array that large.
fn number(instruction: &RawInstruction) -> Option<i16> {
    Some(match *instruction {
        RawInstruction::IConstM1 => -1,
        RawInstruction::IConst0 => 0,
        RawInstruction::IConst1 => 1,
        RawInstruction::IConst2 => 2,
        RawInstruction::IConst3 => 3,
        RawInstruction::IConst4 => 4,
        RawInstruction::IConst5 => 5,
        RawInstruction::BIPush { value } => value.into(),
        RawInstruction::SIPush { value } => value,
        _ => return None,
    })
}

//! Parses and formats descriptors, the JVM's notation for types, such as `(I[Lp/C;)V`.

/// The JVM's limit on the number of dimensions of an array type.
const MAX_DIMENSIONS: usize = 255;

/// Splits a method descriptor into its parameter types and its return type. Returns `None` if the
/// descriptor is malformed.
pub fn split(method: &str) -> Option<(Vec<&str>, &str)> {
    let mut rest = method.strip_prefix('(')?;
    let mut parameters = Vec::new();
    while !rest.starts_with(')') {
        let (parameter, after) = rest.split_at(first_length(rest)?);
        parameters.push(parameter);
        rest = after;
    }
    let result = &rest[1..];
    (result == "V" || is_field(result)).then_some((parameters, result))
}

/// Whether the text is exactly one field descriptor, such as `I` or `[Lp/C;`.
pub fn is_field(text: &str) -> bool {
    first_length(text) == Some(text.len())
}

/// Converts a field descriptor to the name that instructions use: `p/C` for a class, and `[I` for
/// an array. Returns `None` for a primitive type.
pub fn class_of(field: &str) -> Option<&str> {
    if field.starts_with('[') { Some(field) } else { field.strip_prefix('L')?.strip_suffix(';') }
}

/// Returns the array type whose elements are of this class, which may itself be an array type.
pub fn array_of(class: &str) -> String {
    if class.starts_with('[') { format!("[{class}") } else { format!("[L{class};") }
}

/// Formats a field descriptor as in Java source, without the package, such as `String[]`.
pub fn readable(field: &str) -> String {
    let element = field.trim_start_matches('[');
    let name = match element {
        "B" => "byte",
        "C" => "char",
        "D" => "double",
        "F" => "float",
        "I" => "int",
        "J" => "long",
        "S" => "short",
        "V" => "void",
        "Z" => "boolean",
        _ => class_of(element).and_then(|class| class.rsplit('/').next()).unwrap_or(element),
    };
    name.to_owned() + &"[]".repeat(field.len() - element.len())
}

/// Returns the number of stack slots that a value of this type occupies.
pub(crate) fn slots(field: &str) -> usize {
    match field {
        "V" => 0,
        "J" | "D" => 2,
        _ => 1,
    }
}

fn first_length(text: &str) -> Option<usize> {
    let element = text.trim_start_matches('[');
    let length = match element.bytes().next()? {
        b'L' => element.find(';').filter(|&end| end > 1)? + 1,
        b'B' | b'C' | b'D' | b'F' | b'I' | b'J' | b'S' | b'Z' => 1,
        _ => return None,
    };
    let dimensions = text.len() - element.len();
    (dimensions <= MAX_DIMENSIONS).then_some(dimensions + length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_descriptors_are_split() {
        for broken in ["", "(", "()", "(L;)V", "(V)V", "(Lp/C)V", "()II", "([)V", "(é)V"] {
            assert_eq!(split(broken), None, "{broken}");
        }
    }

    #[test]
    fn types_read_as_in_java() {
        assert_eq!(["[[I", "Lp/C$D;", "V"].map(readable), ["int[][]", "C$D", "void"]);
    }
}

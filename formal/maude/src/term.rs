//! Maude's syntax for calls, lists, strings and values.

use whip_core::value::Value;

/// A term longer than this is broken into lines.
const WIDTH: usize = 80;

/// `NAME(ARGUMENT, …)`, where each argument is a term or a number.
macro_rules! call {
    ($name:expr, $($argument:expr),+ $(,)?) => {
        $crate::term::enclosed($name, [$($argument.to_string()),+])
    };
}
pub(crate) use call;

pub(crate) fn enclosed(name: &str, arguments: impl IntoIterator<Item = String>) -> String {
    let inside = joined(",", arguments.into_iter().collect());
    match inside.contains('\n') {
        true => format!("{name}(\n  {})", inside.replace('\n', "\n  ")),
        false => format!("{name}({inside})"),
    }
}

pub(crate) fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() { "nil".into() } else { joined(" ;", items) }
}

/// A set has commas, so it is enclosed: by the constructor `name`, or by bare brackets.
pub(crate) fn set(name: &str, members: impl IntoIterator<Item = String>) -> String {
    let members: Vec<_> = members.into_iter().collect();
    if members.is_empty() { call!(name, "empty") } else { enclosed(name, members) }
}

fn joined(separator: &str, items: Vec<String>) -> String {
    let length: usize = items.iter().map(|item| item.len() + separator.len() + 1).sum();
    items.join(&format!("{separator}{}", if length > WIDTH { '\n' } else { ' ' }))
}

/// A Maude string is bytes. All but printable ASCII are written in octal.
pub(crate) fn string(text: &str) -> String {
    let mut literal = String::from('"');
    for byte in text.bytes() {
        match byte {
            b'"' | b'\\' => literal.extend(['\\', byte.into()]),
            b' '..=b'~' => literal.push(byte.into()),
            _ => literal += &format!("\\{byte:03o}"),
        }
    }
    literal + "\""
}

/// Reads a string as Maude prints it. It is JSON, so its only control character is an octal DEL.
pub(crate) fn read_string(literal: &str) -> Option<String> {
    let mut rest = literal.strip_prefix('"')?.strip_suffix('"')?.as_bytes();
    let mut bytes = vec![];
    while !rest.is_empty() {
        let (byte, length) = match *rest {
            [b'\\', byte @ (b'"' | b'\\'), ..] => (byte, 2),
            [b'\\', ..] => (u8::from_str_radix(str::from_utf8(rest.get(1..4)?).ok()?, 8).ok()?, 4),
            [b'"', ..] => return None,
            _ => (rest[0], 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    String::from_utf8(bytes).ok()
}

pub(crate) fn value(it: &Value) -> String {
    match it {
        Value::Null => "null".into(),
        Value::Bool(truth) => call!("bool", truth),
        Value::Int(int) => call!("int", int),
        Value::Float(float) if *float == 0.0 && float.is_sign_negative() => "minusZero".into(),
        Value::Float(float) => call!("double", format!("{float:?}")),
        Value::String(text) => call!("text", string(text)),
        Value::Time(time) => call!("time", string(time.text()), time.nanos()),
        Value::Duration(length) => call!("duration", string(length.text()), length.nanos()),
        Value::Array(items) => call!("array", list(items.iter().map(value))),
        Value::Object(object) => {
            let fields = object.fields().iter();
            set("object", fields.map(|(key, field)| format!("{} : {}", string(key), value(field))))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_is_written_in_ascii_and_reads_back() {
        let text = "é\"\\\n\0 .";
        assert_eq!(string(text), r#""\303\251\"\\\012\000 .""#);
        assert_eq!(read_string(&string(text)).as_deref(), Some(text));
    }

    #[test]
    fn a_stuck_term_is_not_read_as_a_string() {
        for printed in [r#""[" + told(x) + "]""#, r#"json(x)"#, r#""\3""#, r#""\377""#] {
            assert_eq!(read_string(printed), None, "{printed}");
        }
    }

    #[test]
    fn a_value_keeps_its_kind_and_the_sign_of_zero() {
        let numbers = [Value::Int(-2), Value::Float(2.0), Value::Float(-0.0)];
        let it = Value::object([("a", Value::Array(numbers.into())), ("b", Value::Null)]);
        assert_eq!(value(&it), r#"object("a" : array(int(-2) ; double(2.0) ; minusZero))"#);
        assert_eq!(value(&Value::Object(Default::default())), "object(empty)");
    }
}

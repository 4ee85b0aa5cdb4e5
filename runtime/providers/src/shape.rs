//! Turns what the runtime knows into a value of the type that a program declares for it.

use serde_json::Value as Json;
use whip_core::decode;
use whip_core::ir::{Program, Type};
use whip_core::value::{Value, text_of};

/// A class takes the fields that it declares, so a stored program keeps working when the runtime
/// learns new ones. What still does not fit is left for the kernel to refuse.
pub fn shaped(program: &Program, ty: &Type, json: &Json) -> Value {
    match ty {
        Type::Null => Value::Null,
        Type::String => Value::string(text_of(json)),
        Type::Class(name) if program.classes.contains_key(name) => {
            let fields = program.classes[name].fields.iter();
            Value::object(fields.map(|it| (&*it.name, shaped(program, &it.ty, &json[&*it.name]))))
        }
        _ => decode::typed(program, ty, json).unwrap_or_else(|_| decode::untyped(json)),
    }
}

//! From an answer to a strict schema, back to the JSON that the language reads.

use super::WRAPPER;
use serde_json::{Map, Value as Json};
use whip_core::decode;
use whip_core::ir::{Field, Program, Type};

/// It leaves most misfits for `decode::typed` to name.
pub fn plain_answer(program: &Program, ty: &Type, mut json: Json) -> Result<Json, String> {
    if !matches!(ty, Type::Class(_)) {
        let wrapped = json.as_object_mut().filter(|root| root.len() == 1);
        json = (wrapped.and_then(|root| root.remove(WRAPPER)))
            .ok_or_else(|| format!("expected an object whose one key is `{WRAPPER}`"))?;
    }
    restore_maps(program, ty, &mut json).map(|()| json)
}

/// Turns each map's list of entries into an object.
fn restore_maps(program: &Program, ty: &Type, json: &mut Json) -> Result<(), String> {
    match (ty, &mut *json) {
        (Type::Array(item), Json::Array(items)) => {
            items.iter_mut().try_for_each(|json| restore_maps(program, item, json))
        }
        (Type::Map(_), Json::Array(entries)) => {
            *json = Json::Object(map_of(std::mem::take(entries))?);
            restore_maps(program, ty, json)
        }
        (Type::Map(item), Json::Object(entries)) => {
            entries.values_mut().try_for_each(|json| restore_maps(program, item, json))
        }
        (Type::Class(name), _) => restore_fields(program, &program.classes[name].fields, json),
        (Type::Enum(name), _) => {
            let variant = program.enums[name].iter().find(|it| json["variant"] == *it.name);
            let fields = variant.and_then(|variant| variant.fields.as_deref());
            restore_fields(program, fields.unwrap_or_default(), json)
        }
        (Type::Union(members), Json::Array(_) | Json::Object(_)) => {
            if let [present, Type::Null] = &members[..] {
                return restore_maps(program, present, json);
            }
            let fitting = members.iter().find_map(|member| {
                let mut copy = json.clone();
                restore_maps(program, member, &mut copy).ok()?;
                decode::typed(program, member, &copy).is_ok().then_some(copy)
            });
            fitting.into_iter().for_each(|restored| *json = restored);
            Ok(())
        }
        _ => Ok(()),
    }
}

fn restore_fields(program: &Program, fields: &[Field], json: &mut Json) -> Result<(), String> {
    fields.iter().try_for_each(|field| {
        json.get_mut(&*field.name).map_or(Ok(()), |json| restore_maps(program, &field.ty, json))
    })
}

fn map_of(entries: Vec<Json>) -> Result<Map<String, Json>, String> {
    let mut map = Map::new();
    for mut entry in entries {
        let pair = entry.as_object_mut().filter(|entry| entry.len() == 2);
        let Some((Json::String(key), value)) =
            pair.and_then(|pair| pair.remove("key").zip(pair.remove("value")))
        else {
            return Err("an entry of a map must have a string `key` and a `value`".into());
        };
        if map.insert(key.clone(), value).is_some() {
            return Err(format!("a map has the key `{key}` twice"));
        }
    }
    Ok(map)
}

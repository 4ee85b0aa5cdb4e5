//! JSON that is nearly right.

use serde_json::{Value as Json, json};
use std::collections::BTreeMap;
use whip_conformance::dice::Dice;
use whip_fuzz::front::damage::{ODD_WORDS, text};

/// Each node below `json`: its pointer, and the key that it or its array stands under.
fn nodes<'a>(json: &'a Json, pointer: &str, key: &'a str, found: &mut Vec<(String, &'a str)>) {
    found.push((pointer.into(), key));
    for (at, item) in json.as_array().into_iter().flatten().enumerate() {
        nodes(item, &format!("{pointer}/{at}"), key, found);
    }
    for (name, field) in json.as_object().into_iter().flatten() {
        nodes(
            field,
            &format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1")),
            name,
            found,
        );
    }
}

/// Makes one of the documents with a few nodes changed. Most changes keep the node's shape, since
/// the wrong shapes all end in the same place.
pub fn json(documents: Vec<Json>) -> impl Fn(&mut Dice) -> String {
    let texts: Vec<String> = documents.iter().map(Json::to_string).collect();
    let mut peers: BTreeMap<(String, bool), Vec<Json>> = BTreeMap::new();
    for document in &documents {
        let mut found = vec![];
        nodes(document, "", "", &mut found);
        for (pointer, key) in found {
            let node = document.pointer(&pointer).unwrap();
            peers.entry((key.into(), node.is_array())).or_default().push(node.clone());
        }
    }
    move |dice| {
        if dice.chance(10) {
            return text(&texts, dice);
        }
        let mut document = dice.pick(&documents);
        for _ in 0..dice.pick(&[1, 1, 2, 3]) {
            let mut found = vec![];
            nodes(&document, "", "", &mut found);
            // The rules are where an IR can be wrong in the most ways.
            if dice.chance(70) && found.iter().any(|(pointer, _)| pointer.starts_with("/rules/")) {
                found.retain(|(pointer, _)| pointer.starts_with("/rules/"));
            }
            let (pointer, key) = dice.pick(&found);
            let key = key.to_string();
            let node = document.pointer_mut(&pointer).unwrap();
            match peers.get(&(key, node.is_array())) {
                Some(peers) if dice.chance(55) => *node = dice.pick(peers),
                _ => change(node, dice),
            }
        }
        document.to_string()
    }
}

fn change(node: &mut Json, dice: &mut Dice) {
    let numbers = [0, 1, 2, 3, u32::MAX.into(), i64::MAX as u64, u64::MAX];
    match node {
        _ if dice.chance(10) => {
            *node =
                dice.pick(&[json!(null), json!(-1), json!(1e308), json!(""), json!([]), json!({})])
        }
        Json::Bool(flag) => *flag = !*flag,
        Json::Number(_) | Json::Null => *node = dice.pick(&numbers).into(),
        Json::String(text) => *text = dice.pick(ODD_WORDS).into(),
        Json::Array(items) if !items.is_empty() => {
            let [from, to] = [(); 2].map(|()| dice.below(items.len()));
            match dice.below(3) {
                0 => drop(items.remove(from)),
                1 => items.insert(to, items[from].clone()),
                _ => items.swap(from, to),
            }
        }
        Json::Array(_) => {}
        Json::Object(fields) => {
            let name = dice.among(fields.keys().cloned());
            fields.retain(|key, _| Some(key) != name.as_ref());
        }
    }
}

//! Writes the Rust source of the construct table, and of the parser.

use crate::Row;
use std::collections::BTreeSet;
use whip_package::construct::{Binding, Grammar, Part, PartKind};

const GRAMMAR_FILES: [&str; 4] = ["grammar", "composition", "outside", "keywords"];

/// `DECLARATIONS` and `OPERATIONS`, as `src/syntax/table.rs` includes them.
pub fn table(rows: &[Row]) -> String {
    let (mut declarations, mut operations) = (String::new(), String::new());
    for Row { package, grammar } in rows {
        let (table, slots, clauses, needs_binding) = match grammar {
            Grammar::DeclarationBlock { clauses, .. } => {
                (&mut declarations, &[][..], &clauses[..], false)
            }
            Grammar::EffectOperation { slots, payload, binding, .. } => {
                let fields = payload.as_ref().map_or(&[][..], |payload| &payload.fields);
                (&mut operations, &slots[..], fields, *binding == Binding::Required)
            }
        };
        let (keyword, slots, clauses) = (grammar.keyword(), parts(slots), parts(clauses));
        table.push_str(&format!(
            "Row {{ package: {package:?}, keyword: {keyword:?}, slots: &[{slots}], \
             clauses: &[{clauses}], needs_binding: {needs_binding} }},\n"
        ));
    }
    format!(
        "pub(crate) static DECLARATIONS: &[Row] = &[\n{declarations}];\n\
         pub(crate) static OPERATIONS: &[Row] = &[\n{operations}];\n"
    )
}

fn parts(parts: &[Part]) -> String {
    let part =
        |Part { name, kind, required, connective, missing_summary, unknown_hint, .. }: &Part| {
            format!(
                "Entry {{ name: {name:?}, kind: PartKind::{kind:?}, required: {required}, \
             connective: {connective:?}, missing_summary: {missing_summary:?}, \
             unknown_hint: {unknown_hint:?} }}, "
            )
        };
    parts.iter().map(part).collect()
}

/// The parser must know where an operation ends, so each gets an alternative of its own.
pub fn rules(rows: &[Row]) -> String {
    let mut words = BTreeSet::new();
    let mut spell = |text: &str| -> Vec<String> {
        words.extend(text.split(' ').map(String::from));
        text.split(' ').map(|word| format!("word_{word}")).collect()
    };
    let (mut declarations, mut operations) = (Vec::new(), Vec::new());
    for Row { grammar, .. } in rows {
        let mut sequence = spell(grammar.keyword());
        let Grammar::EffectOperation { slots, payload, .. } = grammar else {
            declarations.push(sequence.join(" ~ "));
            continue;
        };
        for slot in slots {
            sequence.extend(slot.connective.iter().flat_map(|connective| spell(connective)));
            sequence.push(if slot.kind == PartKind::Identifier { "name" } else { "head" }.into());
        }
        sequence.extend(payload.iter().map(|_| "payload?".into()));
        operations.push(sequence.join(" ~ "));
    }
    let word = |word: &String| format!("word_{word} = @{{ \"{word}\" ~ !name_part }}\n");
    format!(
        "declaration_keyword = {{ {} }}\noperation = {{ {} }}\n{}",
        declarations.join(" | "),
        operations.join(" | "),
        words.iter().map(word).collect::<String>()
    )
}

/// Declares pest's parser of the `.pest` files together with the manifests' `rules`.
pub fn parser(rules: &str) -> String {
    let files = GRAMMAR_FILES.map(|file| format!("#[grammar = \"syntax/{file}.pest\"]\n")).concat();
    format!(
        "#[derive(pest_derive::Parser)]\n{files}#[grammar_inline = {rules:?}]\n\
         pub(super) struct Grammar;\n"
    )
}

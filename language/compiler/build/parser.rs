//! Writes what the parser needs to read the constructs: their table and their grammar rules.

use crate::Construct;
use std::collections::BTreeSet;
use whip_package::construct::{Binding, Grammar, Part, PartKind};

const GRAMMAR_FILES: [&str; 4] = ["grammar", "composition", "outside", "keywords"];

/// `DECLARATIONS` and `OPERATIONS`, as `src/syntax/constructs.rs` includes them.
pub fn table(constructs: &[Construct]) -> String {
    let (mut declarations, mut operations) = (String::new(), String::new());
    for Construct { package, grammar, .. } in constructs {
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
            "Definition {{ package: {package:?}, keyword: {keyword:?}, slots: &[{slots}], \
             clauses: &[{clauses}], needs_binding: {needs_binding} }},\n"
        ));
    }
    format!(
        "pub(crate) static DECLARATIONS: &[Definition] = &[\n{declarations}];\n\
         pub(crate) static OPERATIONS: &[Definition] = &[\n{operations}];\n"
    )
}

fn parts(parts: &[Part]) -> String {
    let part =
        |Part { name, kind, required, connective, missing_summary, unknown_hint, .. }: &Part| {
            format!(
                "PartDefinition {{ name: {name:?}, kind: PartKind::{kind:?}, required: {required}, \
             connective: {connective:?}, missing_summary: {missing_summary:?}, \
             unknown_hint: {unknown_hint:?} }}, "
            )
        };
    parts.iter().map(part).collect()
}

/// The parser must know where an operation ends, so each gets an alternative of its own.
fn rules(constructs: &[Construct]) -> String {
    let mut words = BTreeSet::new();
    let mut spell = |text: &str| -> Vec<String> {
        words.extend(text.split(' ').map(String::from));
        text.split(' ').map(|word| format!("word_{word}")).collect()
    };
    let (mut declarations, mut operations) = (Vec::new(), Vec::new());
    for Construct { grammar, .. } in constructs {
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

/// Declares pest's parser of the `.pest` files together with the constructs' rules.
pub fn grammar(constructs: &[Construct]) -> String {
    let rules = rules(constructs);
    let files = GRAMMAR_FILES.map(|file| format!("#[grammar = \"syntax/{file}.pest\"]\n")).concat();
    let texts = GRAMMAR_FILES.map(|file| {
        format!(
            "include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/src/syntax/{file}.pest\")), "
        )
    });
    format!(
        "#[derive(pest_derive::Parser)]\n{files}#[grammar_inline = {rules:?}]\n\
         pub(super) struct Grammar;\n\
         /// The whole grammar, in pest's notation.\n\
         pub const GRAMMAR: &str = concat!({}{rules:?});\n",
        texts.concat()
    )
}

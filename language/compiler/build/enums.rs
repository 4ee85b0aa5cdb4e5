//! Writes the enums through which the lowering reads a construct.
//!
//! A family's enum has a variant for each lowering target. That holds the target's own enum, which
//! has a variant for each construct, with a field for each part. For example:
//!
//! ```text
//! EffectOperation::ResourceEffect(ResourceEffect::Finish { handle: &Name, summary: Option<&Expr> })
//! ```

use crate::Construct;
use std::collections::BTreeMap;
use whip_package::construct::{Grammar, Part, PartKind};

/// The enums, and a method of the syntax tree's `Construct` for each family.
pub fn enums(constructs: &[Construct]) -> String {
    let mut families: BTreeMap<&str, BTreeMap<String, Vec<&Grammar>>> = BTreeMap::new();
    for Construct { grammar, lowering_target, .. } in constructs {
        let targets = families.entry(grammar.family()).or_default();
        targets.entry(camel_case(lowering_target)).or_default().push(grammar);
    }
    let mut code = String::new();
    for (method, targets) in families {
        let family = camel_case(method);
        let (mut family_variants, mut arms) = (String::new(), String::new());
        for (target, grammars) in targets {
            let mut variants = String::new();
            for grammar in grammars {
                let (keyword, variant) = (grammar.keyword(), camel_case(grammar.keyword()));
                let (types, values) = fields(grammar);
                variants += &format!("{variant} {{ {types}}},\n");
                arms += &format!(
                    "{keyword:?} => {family}::{target}({target}::{variant} {{ {values}}}),\n"
                );
            }
            code += &declare_enum(&target, &variants);
            family_variants += &format!("{target}({target}<'c>),\n");
        }
        code += &declare_enum(&family, &family_variants);
        code += &format!(
            "impl Construct {{ pub(crate) fn {method}(&self) -> {family}<'_> {{\n\
             match self.definition.keyword {{\n\
             {arms}other => unreachable!(\"`{{other}}` is of another family\"),\n}} }} }}\n"
        );
    }
    code
}

/// Dead code is denied, so that a part which the lowering never reads fails the build too.
fn declare_enum(name: &str, variants: &str) -> String {
    format!("#[deny(dead_code)]\npub(crate) enum {name}<'c> {{\n{variants}}}\n")
}

/// The fields of a construct's variant, once with their types and once with their values.
fn fields(grammar: &Grammar) -> (String, String) {
    let slot_count = match grammar {
        Grammar::EffectOperation { slots, .. } => slots.len(),
        Grammar::DeclarationBlock { .. } => 0,
    };
    let field = |(position, Part { name, kind, required, .. }): (usize, &Part)| {
        let (ty, value) = match kind {
            PartKind::Identifier => ("&'c Name", format!("self.word({name:?})")),
            PartKind::Expression => ("&'c Expr", format!("self.expr({name:?})")),
            PartKind::Scalar => ("Scalar<'c>", format!("self.word({name:?}).map(Scalar)")),
            PartKind::Flag => ("bool", format!("self.part({name:?}).is_some()")),
            PartKind::Glob => ("Vec<Text>", format!("self.globs({name:?})")),
            PartKind::Duration => ("u64", format!("self.seconds({name:?})")),
        };
        let (ty, value) = if *kind == PartKind::Flag {
            (ty.into(), value)
        } else if *required || position < slot_count {
            (ty.into(), value + ".expect(\"the parser has required it\")")
        } else {
            (format!("Option<{ty}>"), value)
        };
        let field = name.replace(' ', "_");
        (format!("r#{field}: {ty}, "), format!("r#{field}: {value}, "))
    };
    grammar.parts().into_iter().enumerate().map(field).unzip()
}

fn camel_case(words: &str) -> String {
    words.split([' ', '_']).map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

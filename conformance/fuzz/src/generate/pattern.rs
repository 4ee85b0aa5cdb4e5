//! A pattern that is applied once or twice, with a class, a number, a text and a delay as arguments.

use super::declarations::Declarations;
use super::features::Feature;
use super::types::{CLASSES, FILLED, Type};
use whip_conformance::dice::Dice;

/// What every copy declares. A field and a parameter share the name `bound`.
const CORE: &str = r#"input Source as source
class Seen { n int  bound int  tag string }
table seed as Seen [ { n 0  bound bound  tag label } ]
@external rule see when Source as s where s.n < bound => {
  record Seen from s { bound bound  tag "{{ label }} {{ bound }}" }
}"#;

/// Further items, each with the feature that it needs.
const PARTS: &[(Feature, &str)] = &[
    (
        Feature::Queries,
        "class Tally { n int }\nrule tally when Seen as s => { record Tally { n count(Seen where n <= s.n) } }",
    ),
    (
        Feature::Turns,
        "agent scout { capacity bound }\n\
         rule scout when Seen as seen when scout is available => { tell scout \"{{ label }}\" }",
    ),
    (
        Feature::Timers,
        "rule pause when Seen as s where s.bound == bound => { then t <- timer delay\ndone s }",
    ),
    (
        Feature::Coercions,
        "coerce rate(seen Seen) -> int \"{{ label }}\"\nrule rate when Seen as s => { coerce rate(s) }",
    ),
    (
        Feature::InlineActions,
        "action drop(seen Seen) { done seen }\nrule clear when Seen as s where s.n > 1 => { drop(s) }",
    ),
];

/// The pattern and its applications, if the case has them.
pub(super) fn items(declared: &Declarations, mut dice: Dice) -> Vec<String> {
    let is_counted = |class: &usize| {
        declared.classes[*class].iter().any(|field| field.name == "n" && field.ty == Type::Int)
    };
    let sources: Vec<usize> = (0..FILLED).filter(is_counted).collect();
    if !declared.has(Feature::Patterns) || sources.is_empty() {
        return vec![];
    }
    let parts = PARTS.iter().filter(|(feature, _)| declared.has(*feature) && dice.chance(50));
    let body = Vec::from_iter([CORE].into_iter().chain(parts.map(|(_, part)| *part))).join("\n");
    let mut items = vec![format!("pattern Watch<Source> {{\n{body}\n}}")];
    for alias in &["one", "two"][..1 + dice.below(2)] {
        let (source, bound) = (CLASSES[dice.pick(&sources)], 1 + dice.below(3));
        let (label, delay) = (dice.pick(&["p", "Seen", ""]), dice.pick(&["1s", "1h"]));
        items.push(format!(
            "apply Watch<{source}> as {alias} {{ bound {bound}  label \"{label}\"  delay {delay} }}"
        ));
    }
    items
}

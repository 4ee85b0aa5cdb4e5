//! Pipelines: many rows that pass through simple rules. Matchers take short ways there, which a
//! program of random expressions and a few rows seldom meets.

use super::variant::Variant;
use whip_conformance::dice::Dice;

const CLASSES: &str = r#"class Job { id int  stage int  state string  was string }
class Mark { id int  stage int }
class Copy { id int  stage int }
class Lock { level int }"#;

const FILTERS: &[&str] = &[
    "j.stage == 0",
    "j.stage == 1",
    "j.stage < 2",
    r#"j.state == "p""#,
    r#"j.state != "q""#,
    r#"j.stage == 0 and j.state == "p""#,
    r#"j.stage == 1 and j.state == "q""#,
];

/// What follows the filter. None has both a join and a query, which would cost the oracle too much.
const CONDITIONS: &[&str] = &[
    "and empty(Lock where level > j.id)",
    "and empty(Lock where level <= j.id)",
    "and count(Mark) >= j.id",
    "and empty(Job where id == j.id + 1 and stage == 0)",
    "and count(Job where stage == 1) < 9",
    "and exists(Mark where stage == j.stage and id > j.id)",
    "when Mark as m where m.id == j.id",
    "when Lock as l where l.level <= j.id",
];

const BODIES: &[&str] = &[
    "done j -> record Job from j { stage 1 }",
    "done j -> record Job from j { stage j.stage + 1 }",
    r#"done j -> record Job from j { stage j.stage + 1  state "q" }"#,
    r#"done j -> record Job from j { state "q" }"#,
    r#"done j -> record Job from j { state "p"  stage 2 }"#,
    "done j -> record Job from j { state j.was  was j.state }",
    "done j -> record Job from j { id j.stage }",
    "done j -> record Mark { id j.id  stage j.stage }",
    "record Mark { id j.id  stage 0 }",
    "record Job from j { stage 0 }",
];

const OTHERS: &[&str] = &[
    "when Lock as l where l.level > 0 => { done l -> record Lock { level l.level - 3 } }",
    "when Lock as l where l.level < 30 => { done l -> record Lock { level l.level + 4 } }",
    "when Mark as m => { done m -> record Copy { id m.id  stage m.stage } }",
    "when Copy as c where c.stage < 2 => { done c -> record Mark { id c.id  stage c.stage + 1 } }",
    "when Copy as c where c.id < 3 => { record Mark { id c.id  stage 0 } }",
    "when Job as j when Mark as m where m.id == j.id + 1 => { record Mark { id j.id  stage m.stage } }",
    "when Mark as m when Job as j where m.id == j.id => { done m }",
    r#"when Mark as m => { done m -> record Job { id m.id  stage 0  state "p"  was "p" } }"#,
];

pub(super) fn source(variant: &Variant) -> String {
    let mut lines = vec![format!("@service workflow {}\n{CLASSES}", variant.workflow)];
    lines.extend(tables(variant.declarations.fork("pipeline rows")));
    for named in &variant.rules {
        let dice = named.plan.statements.first().unwrap_or(&named.plan.heading);
        let rules = rules(dice.fork("pipeline")).into_iter().enumerate();
        lines.extend(
            rules.map(|(at, rule)| format!("@external rule part{at}{} {rule}", named.name)),
        );
    }
    lines.join("\n") + "\n"
}

fn tables(mut dice: Dice) -> [String; 2] {
    let count = dice.pick(&[6, 10, 19, 22]);
    // Ids that rise, fall, come in pairs or come round again.
    let id = dice.pick(&[|at| at, |at| at, |at| 24 - at, |at| at / 2, |at| at % 7]);
    let mixed = dice.pick(&[0, 0, 30]);
    let row = |at: usize| {
        let stage = usize::from(dice.chance(mixed));
        format!(r#"{{ id {}  stage {stage}  state "p"  was "q" }}"#, id(at))
    };
    let jobs = (0..count).map(row).collect::<Vec<_>>().join("\n");
    [
        format!("table jobs as Job [\n{jobs}\n]"),
        format!("table locks as Lock [{{ level {} }}]", dice.below(24)),
    ]
}

/// One rule, or several that differ in a constant.
fn rules(mut dice: Dice) -> Vec<String> {
    let rule = |guard: &str, body: &str| format!("when Job as j where {guard} => {{ {body} }}");
    let (filter, body) = (dice.pick(FILTERS), dice.pick(BODIES));
    let mut family = match dice.percent() {
        0..25 => vec![rule(filter, body)],
        25..50 => vec![rule(&format!("{filter} {}", dice.pick(CONDITIONS)), body)],
        50..80 => vec![dice.pick(OTHERS).to_string()],
        80..90 => Vec::from_iter((0..3).map(|stage| {
            let next = format!("done j -> record Job from j {{ stage {} }}", stage + 1);
            rule(&format!("j.stage == {stage}"), &next)
        })),
        _ => Vec::from_iter((0..5).map(|band| {
            let record = format!("record Mark {{ id j.id  stage {band} }}");
            rule(&format!("j.id >= {} and j.id < {}", 4 * band, 4 * band + 6), &record)
        })),
    };
    if dice.chance(50) {
        family.reverse();
    }
    family
}

//! Nests of handlers: two rules that are nothing but turns and blocks that wait for them. Whether an
//! outcome is stranded depends on several blocks at once, which a random program seldom has.

use super::statement::block;
use super::variant::Variant;
use whip_conformance::dice::Dice;
use whip_conformance::features::Feature as Part;

/// A service goes on after an unhandled failure, so one case can show several.
const DECLARATIONS: &str = "class Job { n int  k int? }
class Mark { n int  by int }
table jobs as Job [{ n 0 } { n 1  k 1 }]";

const PREDICATES: &[&str] =
    &["succeeds", "succeeds", "fails", "fails", "fails", "completes", "times out", "cancelled"];

pub(super) fn source(variant: &Variant) -> String {
    let mut lines = vec![format!("@service workflow {}\n{DECLARATIONS}", variant.workflow)];
    let capacity = variant.providers.fork("capacity").pick(&[1, 1, 2, 9]);
    lines.push(format!("agent ann {{ provider fixture  capacity {capacity} }}"));
    // Both hold for the second job alone, but for the first job one is false and the other faults.
    let lacks = |part| variant.declared.features.lacks(part);
    let guards = [
        "j.n == 1",
        if lacks(Part::Arithmetic) || lacks(Part::Rounding) { "j.n > 0" } else { "2 % j.n == 0" },
    ];
    // With few firings, a schedule settles most of their effects.
    for (named, guard) in variant.rules.iter().zip(["", " where j.n == 0"]) {
        let mut nest = Nest { dice: named.plan.heading.fork("nest"), guards, effects: 0, marks: 0 };
        let handles_failure = nest.dice.chance(30);
        let mut body = vec![nest.request(), nest.request()];
        for dice in &named.plan.statements {
            nest.dice = *dice;
            body.extend([nest.after(3), nest.statement(2)]);
        }
        if handles_failure {
            body.push(format!("on failure as f {}", nest.block(2)));
        }
        lines.push(format!("rule {} when Job as j{guard} => {}", named.name, block(&body)));
    }
    lines.join("\n") + "\n"
}

struct Nest {
    dice: Dice,
    guards: [&'static str; 2],
    effects: usize,
    marks: usize,
}

impl Nest {
    fn request(&mut self) -> String {
        self.effects += 1;
        format!("tell ann as e{} \"go\"", self.effects)
    }

    /// Any effect above, even one in a block that may never run.
    fn effect(&mut self) -> String {
        format!("e{}", 1 + self.dice.below(self.effects))
    }

    fn after(&mut self, depth: usize) -> String {
        format!("after {} {} {}", self.effect(), self.dice.pick(PREDICATES), self.block(depth))
    }

    fn statement(&mut self, depth: usize) -> String {
        match self.dice.percent() {
            0..60 if depth > 0 => self.after(depth),
            60..75 if depth > 0 => {
                format!("case ({}) {}", self.dice.pick(&self.guards), self.block(depth))
            }
            75..82 => format!("cancel {}", self.effect()),
            82..100 => self.request(),
            _ => self.mark("j.n"),
        }
    }

    fn block(&mut self, depth: usize) -> String {
        // A job with no `k` discards the block.
        let field = self.dice.pick(&["j.n", "j.n", "j.k"]);
        let mut statements = vec![self.mark(field)];
        let count = if depth > 1 { self.dice.pick(&[0, 1, 1, 2]) } else { self.dice.below(2) };
        statements.extend((0..count).map(|_| self.statement(depth - 1)));
        block(&statements)
    }

    fn mark(&mut self, field: &str) -> String {
        self.marks += 1;
        format!("record Mark {{ n {field}  by {} }}", self.marks)
    }
}

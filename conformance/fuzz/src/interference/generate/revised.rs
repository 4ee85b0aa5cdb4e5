//! Programs that aim at a leak through what `revise` does: it refuses, and it cancels.

use super::Writer;
use super::vocabulary::{CHAIN, FIELDS, TOKEN};

/// What a revision is refused for, if a secret has left it there.
#[derive(Clone, Copy, PartialEq)]
enum Obstacle {
    Fact,
    OpenFiring,
    Row,
}

impl Writer {
    /// What the revision changes in public is a rule, a counter's cap, or only what it cancels.
    pub(super) fn by_refusal(&mut self) {
        use Obstacle::*;
        let (obstacle, class) = (self.dice.pick(&[Fact, OpenFiring, Row, Row]), CHAIN[0]);
        let secret = self.aside(|writer| {
            let mut clauses = writer.matching_input();
            clauses.extend(writer.test().map(|test| format!(" where {test}")));
            if obstacle == Row {
                clauses += &format!(" {}", writer.matching(TOKEN));
            }
            writer.rule_when(&clauses, |writer| {
                if let Some(row) = writer.rule.matched.last().filter(|_| obstacle == Row) {
                    return writer.line(format!("done {row}"));
                }
                if obstacle == OpenFiring {
                    writer.pause(9);
                }
                writer.class(class);
                writer.line(format!("record {class} {{ text \"\"  n 1  flag true }}"));
            });
        });
        let inlets = self.draft.inlets.clone();
        let public = self.aside(|writer| {
            writer.rule_when("when started", |writer| {
                writer.pause(6);
                let spend = writer.spend(&["quota"]);
                writer.request(&spend, Self::report);
            });
        });
        self.draft.sources.program = self.file("Main", &(secret + &public));
        let added = self.aside(|writer| {
            if writer.dice.chance(60) {
                writer.rule_when("when started", Self::announce);
            }
        });
        let revision = self.file("Main", &(public + &added)).replace("cap 3", "cap 1");
        let declared = format!("class {class} {FIELDS}");
        let narrowed = self.dice.pick(&[String::new(), declared.replace("n int", "n bool")]);
        let kept = revision.lines().filter(|line| !line.starts_with("table tokens"));
        let revision: String = kept.flat_map(|line| [line, "\n"]).collect();
        self.draft.sources.revision = Some(revision.replace(&declared, &narrowed));
        self.draft.inlets = inlets;
    }

    /// Only a revision can cancel the timer that a secret has set.
    pub(super) fn by_cancellation(&mut self) {
        self.main(|writer| {
            let clause = writer.matching_input();
            writer.rule_when(&clause, |writer| {
                writer.in_secret(|writer| {
                    let (timer, binding) = (writer.timer(9), writer.fresh("e"));
                    writer.line(timer.bound(&binding));
                });
                writer.on_failure();
            });
        });
        self.revision(|writer| writer.rule_when("when started", |_| {}));
    }
}

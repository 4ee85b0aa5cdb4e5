//! Programs that aim at a leak in which no statement changes anything by the secret. A declaration or
//! a revision gives it away, or it comes by a way that no pattern names.

use super::effect::Effect;
use super::value::Kind;
use super::vocabulary::{CARD, FED, FEED, GAUGE, KEYED, SPOOL, TOKEN};
use super::{Role, Writer};

impl Writer {
    pub(super) fn implied(&mut self) {
        // Dice of their own leave the other routes' cases as they are.
        match self.dice.fork("route").below(16) {
            0 => return self.by_arms(),
            1 => return self.by_held_class(),
            _ => {}
        }
        let routes: [fn(&mut Self); 14] = [
            Self::by_tag,
            Self::by_key,
            Self::by_counting_keys,
            Self::by_union_member,
            Self::by_stranding,
            Self::by_refusal,
            Self::by_refusal,
            Self::by_cancellation,
            Self::by_cancellation,
            Self::by_retyping,
            Self::by_refraction,
            Self::by_child_scalar,
            Self::by_reading_a_feed,
            Self::by_writing_a_feed,
        ];
        self.dice.pick(&routes)(self);
    }

    pub(super) fn main(&mut self, write: impl FnOnce(&mut Self)) {
        let rules = self.aside(write);
        self.draft.sources.program = self.file("Main", &rules);
    }

    pub(super) fn revision(&mut self, write: impl FnOnce(&mut Self)) {
        self.program.is_revision = true;
        let rules = self.aside(write);
        self.draft.sources.revision = Some(self.file("Main", &rules));
    }

    /// A conditional field is there for only one value of its tag.
    fn by_tag(&mut self) {
        self.has_more_inputs = true;
        self.main(|writer| {
            let clauses = writer.matching_digits();
            writer.rule_when(&clauses, Self::announce);
        });
    }

    /// A clause for one more input, of this class.
    fn matching_own_input(&mut self, class: &'static str) -> (String, String) {
        self.class(class);
        self.program.own.insert(format!("input extra {class}"));
        let clause = self.pattern(&format!("fact {class}"), &[]);
        (clause, self.rule.matched.last().expect("it has just been matched").clone())
    }

    /// The length of a record tells whether a field is there.
    fn by_counting_keys(&mut self) {
        let ways = [("Card.spare", ""), ("Card.way", ""), ("Stub.spare", ".stub")];
        let (field, way) = self.dice.pick(&ways);
        self.inlet(field);
        self.main(|writer| {
            let (clause, card) = writer.matching_own_input(CARD);
            let test = match way {
                "" => format!("count({card}) == {}", writer.dice.within(2..5)),
                _ => format!("empty({card}{way})"),
            };
            writer.rule_when(&format!("{clause} where {test}"), Self::announce);
        });
    }

    /// A field picks a union's member, whose other field is then printed as `1.0` or as `1`.
    fn by_union_member(&mut self) {
        self.inlet("Metric.unit");
        self.main(|writer| {
            let (clause, gauge) = writer.matching_own_input(GAUGE);
            writer.bind(&gauge, &[(".reading.size", Kind::Untyped)]);
            writer.rule_when(&clause, Self::report);
        });
    }

    /// Each arm names an effect alike, but one arm does not come to its own.
    fn by_arms(&mut self) {
        self.main(|writer| {
            let clause = writer.matching_input();
            writer.rule_when(&clause, |writer| {
                let (test, binding) = (writer.test().unwrap_or("true".into()), writer.fresh("e"));
                let timer = writer.timer(1).bound(&binding);
                let hidden = match writer.dice.chance(50) {
                    true => format!("case 1 == 2 {{ {timer} }}"),
                    false => format!("until true {{ {timer} }} on lapse {{ }}"),
                };
                writer.line(format!(
                    "case {test} {{ true => {{ {hidden} }} false => {{ {timer} }} }}"
                ));
                writer.after(&binding, "completes", &[], Self::announce);
            });
        });
    }

    /// An input is no fact, but holds a value of a labelled class.
    fn by_held_class(&mut self) {
        self.inlet("fact:Held");
        self.touch("input:held");
        self.main(|writer| {
            writer.class("Held");
            let ty = writer.dice.pick(&["Held?", "Held[]", "map<Held>"]);
            writer.program.own.insert(format!("input held {ty}"));
            writer.bind("held", &[("", Kind::Untyped)]);
            writer.rule_when("when started", Self::report);
        });
    }

    /// An effect is cancelled, and a secret leaves its block unarmed.
    fn by_stranding(&mut self) {
        self.main(|writer| {
            let clause = writer.matching_input();
            writer.rule_when(&clause, |writer| {
                let (timer, binding) = (writer.timer(4), writer.fresh("e"));
                writer.line(timer.bound(&binding));
                writer.line(format!("cancel {binding}"));
                writer.in_secret(|writer| writer.line(format!("after {binding} completes {{ }}")));
                writer.on_failure();
            });
        });
    }

    /// Lines under a test of what is in scope.
    pub(super) fn in_secret(&mut self, body: impl FnOnce(&mut Self)) {
        match self.test() {
            Some(test) => self.block(format!("case {test}"), body),
            None => body(self),
        }
    }

    pub(super) fn on_failure(&mut self) {
        let name = self.fresh("v");
        self.block(format!("on failure as {name}"), Self::announce);
    }

    /// An import drops a row whose key it has seen.
    fn by_key(&mut self) {
        self.class(KEYED);
        self.inlet(format!("{KEYED}.n"));
        self.main(|writer| {
            let clause = writer.pattern(KEYED, &[(".text", Kind::Text)]);
            writer.rule_when(&clause, Self::report);
            writer.probe_by(|writer| writer.import(KEYED, "keyed.json"));
        });
    }

    /// The revision finds a labelled field in a value whose class may have another name.
    fn by_retyping(&mut self) {
        self.has_more_inputs = true;
        self.main(|writer| writer.later(Self::announce));
        self.revision(|writer| {
            let clause = writer.matching_form(Some("Part.n"));
            writer.rule_when(&clause, Self::report);
        });
    }

    /// A rule that has fired under a guard does not fire again once a revision drops the guard.
    fn by_refraction(&mut self) {
        let (name, input) = (self.fresh("r"), self.matching_input());
        let guard = self.test().map(|test| format!(" where {test}")).unwrap_or_default();
        self.names.clear();
        let head = format!("rule {name} {input} {}", self.matching(TOKEN));
        self.main(|writer| writer.line(format!("{head}{guard} => {{ }}")));
        self.revision(|writer| writer.block(format!("{head} =>"), Self::report));
    }

    fn by_child_scalar(&mut self) {
        self.has_more_inputs = true;
        self.program.child = Some(self.below(Role::Child, |writer| {
            writer.scalar();
            writer.rule_when("when started", Self::report);
        }));
        self.draft.inlets.clear();
        self.main(|writer| {
            let clause = writer.matching_arrival();
            writer.rule_when(&clause, |writer| writer.invoke(Self::report));
        });
    }

    /// A rule for a source that has a label of its own. Gives that source's file, as a store has it.
    fn feed(&mut self) -> String {
        let ((store, folder), name) = (SPOOL, FEED.trim_start_matches("source:"));
        self.declare(&[store]);
        self.touch(FEED);
        self.source(name, "file", &format!("path \"{folder}/a.txt\""), "line");
        let clause = self.pattern(FED, &[(".text", Kind::Text)]);
        self.rule_when(&clause, Self::report);
        format!("{store} at \"a.txt\"")
    }

    fn by_reading_a_feed(&mut self) {
        self.inlet(FEED);
        self.main(|writer| {
            let read = format!("read text from {}", writer.feed());
            writer.probe_by(|_| Effect::new(read, &[(".content", Kind::Text)]));
        });
    }

    fn by_writing_a_feed(&mut self) {
        self.main(|writer| {
            let (file, clause) = (writer.feed(), writer.matching_arrival());
            writer.rule_when(&clause, |writer| {
                let write =
                    format!("write text to {file} {{ body \"{}\"  mode append }}", writer.hole());
                writer.launch(&Effect::new(write, &[]));
            });
        });
    }
}

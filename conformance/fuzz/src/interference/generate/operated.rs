//! Programs that aim at a leak through an operator's command, a blocked effect, or another program.

use super::Writer;
use crate::interference::operator::Operator;

impl Writer {
    pub(super) fn operated(&mut self) {
        let routes: [fn(&mut Self); 5] = [
            Self::by_restore,
            Self::by_number,
            Self::by_split_step,
            Self::by_blocking,
            Self::by_namesake,
        ];
        self.dice.pick(&routes)(self);
    }

    /// A rule that does this only for some secrets.
    fn secret_rule(&mut self, body: impl FnOnce(&mut Self)) {
        let mut clauses = self.matching_input();
        clauses.extend(self.test().map(|test| format!(" where {test}")));
        self.rule_when(&clauses, body);
    }

    /// The write is over before the secret ending, and a restore repeats it unless that has come.
    fn by_restore(&mut self) {
        self.program.ends = true;
        self.main(|writer| {
            let clause = writer.matching_input();
            writer.rule_when(&clause, |writer| {
                let (send, binding) = (writer.send("\"\""), writer.fresh("e"));
                writer.line(send.bound(&binding));
                writer.after(&binding, "completes", &[], |writer| writer.in_secret(Self::terminal));
            });
        });
        self.draft.sources.operator = Some(Operator::Restores);
    }

    /// A secret firing takes the number that the public one would have.
    fn by_number(&mut self) {
        self.main(|writer| {
            writer.secret_rule(|writer| writer.pause(9));
            writer.rule_when("when started", Self::announce);
        });
        self.draft.sources.operator = Some(Operator::CancelsFiring(1));
    }

    /// A secret firing moves the split to between a write and the public ending that would stop it.
    fn by_split_step(&mut self) {
        self.program.ends = true;
        self.main(|writer| {
            writer.secret_rule(|writer| writer.pause(9));
            writer.rule_when("when started", Self::announce);
            writer.rule_when("when started", Self::terminal);
        });
        self.draft.sources.operator = Some(Operator::SplitsStep(2));
    }

    /// A secret ending waits for a timer, which overtakes an earlier call that is blocked.
    fn by_blocking(&mut self) {
        self.program.ends = true;
        self.main(|writer| {
            let clause = writer.matching_input();
            writer.rule_when(&clause, |writer| {
                let call = writer.coercion("\"\"");
                writer.launch(&call);
                writer.pause(1);
                writer.in_secret(Self::terminal);
            });
        });
        self.draft.sources.operator = Some(Operator::Blocks);
    }

    /// Another program of the same name has the same private counter.
    fn by_namesake(&mut self) {
        self.main(|writer| {
            writer.secret_rule(|writer| {
                let spend = writer.spend(&["quota"]);
                writer.launch(&spend);
            });
        });
        self.begin_peer();
        let rules = self.aside(|writer| writer.probe_by(|writer| writer.spend(&["quota"])));
        self.draft.sources.peer = Some(self.file("Main", &rules));
    }
}

//! The marked coercions that let information cross, and what decides them.

use super::Writer;

impl Writer {
    /// Waits and branches, with a crossing inside them.
    pub(super) fn approach_crossing(&mut self) {
        if self.rule.budget == 0 {
            return self.crossing();
        }
        self.rule.budget -= 1;
        match self.dice.percent() {
            0..30 => {
                let read = self.read(None);
                self.then(&read);
                self.approach_crossing();
            }
            30..40 => {
                let effect = self.effect();
                self.request(&effect, Self::crossing);
            }
            40..55 => {
                self.step();
                self.approach_crossing();
            }
            55..70 => self.branch(Self::crossing),
            70..75 => {
                let read = self.read(None);
                self.relay(&read, Self::crossing);
            }
            _ => self.crossing(),
        }
    }

    pub(super) fn crossing(&mut self) {
        let argument = format!("\"{}\"", self.hole());
        let listed = self.dice.chance(20).then(|| self.later_class()).flatten();
        let (coercion, field) = match listed {
            Some(class) => (self.listing(&argument, class), ""),
            None => (self.coercion(&argument), ".text"),
        };
        let binding = self.fresh("e");
        let marks = self.dice.pick(&["declassified", "endorsed", "declassified endorsed"]);
        self.draft.has_crossing = true;
        self.line(format!("{} {marks}", coercion.bound(&binding)));
        if self.dice.chance(50) {
            self.line(format!("after {binding} completes {{ }}"));
        }
        // The output stays out of scope, so that every sink of a release shows its `text`.
        let mut output = self.fresh("v");
        self.block(format!("after {binding} succeeds as {output}"), |writer| {
            if listed.is_none() && writer.dice.chance(20) {
                let card = writer.fresh("card");
                writer.line(format!("redact {output} keep [text] as {card}"));
                output = card;
            }
            output += field;
            if writer.dice.chance(10) {
                let read = writer.read(None);
                writer.then(&read);
            }
            match writer.dice.chance(25) {
                true => writer.branch(|writer| writer.release(&output)),
                false => writer.release(&output),
            }
            if let Some(class) = listed {
                let test = writer.aggregate_test(class);
                writer.block(format!("case {test}"), Self::announce);
            }
            if writer.dice.chance(30) {
                writer.egress();
            }
        });
    }

    fn release(&mut self, output: &str) {
        let other = if self.dice.chance(25) { self.hole() } else { String::new() };
        let text = format!("\"out {{{{ {output} }}}}{other}\"");
        let fields = format!("{{ text {text}  n 1  flag true }}");
        if let Some(class) = self.dice.chance(20).then(|| self.later_class()).flatten() {
            self.line(format!("record {class} {fields}"));
        } else if self.dice.chance(10) {
            self.touch("result");
            self.line(format!("complete result {fields}"));
        } else {
            let effect = self.deliver(&text);
            self.launch(&effect);
        }
    }
}

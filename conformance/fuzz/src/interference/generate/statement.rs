//! Writes a rule's body: its statements, each kind of effect that reads from the outside or writes to
//! it, and the marked coercions that let information cross.

use super::Writer;
use super::value::{Kind, Name, RECORD, Shape};
use super::vocabulary::{CHAIN, CHANNELS, ECHO, STORES, TRACKERS, provider_of};
use whip_core::catalogue::Kind as EffectKind;

impl Writer {
    pub(super) fn statements(&mut self) {
        self.statement();
        while self.rule.budget > 0 && self.dice.chance(45) {
            self.statement();
        }
    }

    fn statement(&mut self) {
        if self.rule.budget == 0 {
            return if self.dice.chance(25) { self.record() } else { self.egress() };
        }
        self.rule.budget -= 1;
        let is_free = !self.rule.crosses;
        let is_root = !self.workflow.is_child;
        match self.dice.percent() {
            0..16 => self.record(),
            16..28 => self.branch(Self::statements),
            28..34 => {
                self.step();
                self.statement();
            }
            34..39 => self.redact(),
            39..44 => self.admit_rows(),
            44..47 => self.milestone(),
            47..50 if self.depth > 2 => self.terminal(),
            50..56 if is_free && is_root => self.invoke(),
            56..59 if is_free && self.depth == 2 => self.region(),
            59..62 if is_free => self.cancel(),
            62..70 => self.egress(),
            _ => {
                let (effect, binding) = (self.effect(), self.fresh("e"));
                self.line(effect.bound(&binding));
                self.continuations(&binding, effect.shape);
            }
        }
    }

    /// An effect that the rest of the block waits for.
    pub(super) fn step(&mut self) {
        let (effect, name) = (self.effect(), self.fresh("v"));
        self.line(format!("then {name} <- {}{}", effect.head, effect.tail));
        self.bind(&name, effect.shape);
    }

    pub(super) fn continuations(&mut self, binding: &str, success: Shape) {
        if self.dice.chance(8) {
            let completion = &[(".status", Kind::Text), (".summary", Kind::Text)];
            return self.after(binding, "completes", completion, Self::statements);
        }
        if self.dice.chance(85) {
            self.after(binding, "succeeds", success, Self::statements);
        }
        if self.dice.chance(15) {
            self.after(binding, "fails", &[(".reason", Kind::Text)], Self::statement);
        }
    }

    pub(super) fn after(
        &mut self,
        binding: &str,
        outcome: &str,
        shape: Shape,
        body: fn(&mut Self),
    ) {
        let name = self.fresh("v");
        self.block(format!("after {binding} {outcome} as {name}"), |writer| {
            writer.bind(&name, shape);
            body(writer);
        });
    }

    pub(super) fn branch(&mut self, body: impl Fn(&mut Self)) {
        if let Some(selector) = self.dice.chance(40).then(|| self.path(Kind::Bool)).flatten() {
            return self.select(&selector, body);
        }
        match self.condition() {
            Some(condition) => self.block(format!("case {condition}"), body),
            None => body(self),
        }
    }

    pub(super) fn select(&mut self, selector: &str, arm: impl Fn(&mut Self)) {
        self.block(format!("case {selector}"), |writer| {
            writer.block("true =>", &arm);
            writer.block("false =>", &arm);
        });
    }

    /// A class that this rule may add facts to.
    pub(super) fn later_class(&mut self) -> Option<&'static str> {
        let rank = self.rule.rank + usize::from(self.dice.chance(20));
        let class = *CHAIN.get(rank)?;
        self.workflow.recorded.push(rank);
        self.class(class);
        if self.dice.chance(15) {
            self.touch(format!("{class}.n"));
        }
        Some(class)
    }

    pub(super) fn record(&mut self) {
        let payload = self.payload();
        match self.later_class() {
            Some(class) => self.line(format!("record {class} {payload}")),
            None => self.terminal(),
        }
    }

    fn admit_rows(&mut self) {
        let Some(class) = self.later_class() else { return self.egress() };
        let text = self.text();
        if self.dice.chance(30) {
            self.inlet("exec:raw");
            return self.line(format!("exec {text} -> each {class}"));
        }
        let (store, binding) = (self.declare(&STORES), self.fresh("e"));
        self.inlet(store);
        self.line(format!("import json {class} from {store} at {text} as {binding}"));
        self.requested(EffectKind::Import);
        self.continuations(&binding, &[(".row_count", Kind::Int)]);
    }

    fn redact(&mut self) {
        let Some(record) = self.path(Kind::Record) else { return self.egress() };
        let (kept, shape): (_, Shape) = match self.dice.below(3) {
            0 => ("text", &[("", Kind::Untyped), (".text", Kind::Text)]),
            1 => ("n, flag", &[("", Kind::Untyped), (".n", Kind::Int), (".flag", Kind::Bool)]),
            _ => ("text, n, flag", RECORD),
        };
        let card = self.fresh("card");
        self.line(format!("redact {record} keep [{kept}] as {card}"));
        self.bind(&card, shape);
        self.statement();
    }

    pub(super) fn milestone(&mut self) {
        let name = if self.workflow.is_child { "half" } else { "seen" };
        let fields = self.fields();
        self.touch(format!("milestone:{name}"));
        self.line(format!("emit milestone \"{name}\" of Reply {fields}"));
        self.leave_trace("fact workflow.milestone", &["payload"]);
    }

    pub(super) fn terminal(&mut self) {
        let (output, failure) =
            if self.workflow.is_child { ("answer", "trouble") } else { ("result", "error") };
        let (name, line) = match self.dice.chance(75) {
            true => (output, format!("complete {output} {}", self.payload())),
            false => (failure, format!("fail {failure} {{ text {} }}", self.string())),
        };
        self.touch(name);
        self.line(line);
    }

    fn invoke(&mut self) {
        let (fields, binding) = (self.fields(), self.fresh("e"));
        self.declared.insert("Kid");
        self.touch("invoke:Kid");
        self.line(format!("invoke Kid {{ ask {fields} }} as {binding}"));
        self.requested(EffectKind::Invoke);
        if self.dice.chance(40) {
            self.after(&binding, "reaches \"half\"", RECORD, Self::statement);
        }
        self.continuations(&binding, RECORD);
    }

    fn cancel(&mut self) {
        let (effect, binding) = (self.effect(), self.fresh("e"));
        self.line(effect.bound(&binding));
        self.branch(|writer| writer.line(format!("cancel {binding}")));
        self.leave_trace("fact effect.cancelled", &["status"]);
        if self.dice.chance(50) {
            self.after(&binding, "cancelled", &[], Self::statement);
        }
    }

    fn region(&mut self) {
        let Some(query) = self.query() else { return self.egress() };
        let (keyword, seen) = (self.dice.pick(&["until", "during"]), self.fresh("seen"));
        self.line(format!("{keyword} exists({query}) {{"));
        self.indented(|writer| (0..2).for_each(|_| writer.step()));
        self.line(format!("}} on lapse as {seen} {{"));
        self.indented(|writer| {
            writer.names.push(Name { path: seen, kind: Kind::Untyped });
            writer.egress();
        });
        self.line("}");
        self.leave_trace("fact progression.region.lapsed", &["got", "steps"]);
        self.leave_trace("fact effect.cancelled", &["status"]);
        self.egress();
    }
}

impl Writer {
    /// Reads and branches, with a crossing inside them.
    pub(super) fn approach_crossing(&mut self) {
        if self.rule.budget == 0 {
            return self.crossing();
        }
        self.rule.budget -= 1;
        match self.dice.percent() {
            0..35 => {
                let (read, binding) = (self.read(), self.fresh("e"));
                self.line(read.bound(&binding));
                self.after(&binding, "succeeds", read.shape, Self::approach_crossing);
            }
            35..55 => {
                self.step();
                self.approach_crossing();
            }
            55..70 => self.branch(Self::crossing),
            _ => self.crossing(),
        }
    }

    fn crossing(&mut self) {
        let carried = self.rule.carries.as_ref().map(|fact| format!(" {{{{ {fact}.text }}}}"));
        let argument = format!("\"{}{}\"", self.hole(), carried.unwrap_or_default());
        let (coercion, binding) = (self.coercion(&argument), self.fresh("e"));
        let marks = self.dice.pick(&["declassified", "endorsed", "declassified endorsed"]);
        self.draft.has_crossing = true;
        self.line(format!("{} {marks}", coercion.bound(&binding)));
        // The output stays out of scope, so that every sink of a release shows its `text`.
        let mut output = self.fresh("v");
        self.block(format!("after {binding} succeeds as {output}"), |writer| {
            if writer.dice.chance(20) {
                let card = writer.fresh("card");
                writer.line(format!("redact {output} keep [text] as {card}"));
                output = card;
            }
            match writer.dice.chance(25) {
                true => writer.branch(|writer| writer.release(&output)),
                false => writer.release(&output),
            }
            if writer.dice.chance(30) {
                writer.egress();
            }
        });
    }

    fn release(&mut self, output: &str) {
        let other = if self.dice.chance(25) { self.hole() } else { String::new() };
        let text = format!("\"out {{{{ {output}.text }}}}{other}\"");
        let fields = format!("{{ text {text}  n 1  flag true }}");
        if let Some(class) = self.dice.chance(20).then(|| self.later_class()).flatten() {
            self.line(format!("record {class} {fields}"));
        } else if self.dice.chance(10) {
            self.touch("result");
            self.line(format!("complete result {fields}"));
        } else {
            let (effect, binding) = (self.deliver(&text), self.fresh("e"));
            self.line(effect.bound(&binding));
        }
    }
}

pub(super) struct Effect {
    /// What goes before the binding, and what goes after it.
    pub head: String,
    pub tail: String,
    /// The type of the effect's value.
    pub shape: Shape,
}

impl Effect {
    fn new(head: String, shape: Shape) -> Self {
        Self { head, tail: String::new(), shape }
    }

    pub fn bound(&self, binding: &str) -> String {
        format!("{} as {binding}{}", self.head, self.tail)
    }
}

impl Writer {
    pub(super) fn effect(&mut self) -> Effect {
        match self.dice.percent() {
            0..28 => self.read(),
            28..42 => self.turn(),
            42..58 => self.model_call(),
            58..64 => self.ask(),
            64..70 => self.exec(),
            70..76 => self.capability(),
            76..78 => {
                self.requested(EffectKind::Timer);
                Effect::new("timer 5m".into(), &[])
            }
            _ => self.output(),
        }
    }

    /// An effect that nothing waits for.
    pub(super) fn egress(&mut self) {
        let effect = if self.dice.chance(75) { self.output() } else { self.effect() };
        let binding = self.fresh("e");
        self.line(effect.bound(&binding));
    }

    /// Notes an effect that later rules can query, and whose success they can react to.
    fn requested(&mut self, kind: EffectKind) {
        self.requested_with(kind, kind.entry().success);
    }

    /// The same, but later rules react to the outcome fact whose last word is `outcome`.
    fn requested_with(&mut self, kind: EffectKind, outcome: &str) {
        let clause = &format!("fact {}.{outcome}", kind.family().prefix);
        self.workflow.kinds.push(kind.name());
        self.leave_trace(clause, &["summary", "value"]);
    }

    fn output(&mut self) -> Effect {
        let issue = self.name(|kind| matches!(kind, Kind::Issue(_)));
        match (self.dice.percent(), issue) {
            (0..30, Some(Name { path, kind: Kind::Issue(_) })) => self.change_issue(&path),
            (30..40, _) => self.export(),
            (40..48, _) => {
                let (signal, fields) = (self.declare(&[ECHO]), self.fields());
                self.touch("stream");
                self.touch(format!("signal:{signal}"));
                if !self.workflow.is_child {
                    self.leave_trace(signal, &["text", "flag"]);
                }
                Effect::new(format!("emit signal {signal} to \"root\" {fields}"), &[])
            }
            _ => {
                let text = self.string();
                self.deliver(&text)
            }
        }
    }

    /// An effect that takes a string to a resource, and brings nothing back.
    pub(super) fn deliver(&mut self, text: &str) -> Effect {
        let (handle, head) = match self.dice.percent() {
            0..50 => {
                let store = self.declare(&STORES);
                let (path, body) = match self.dice.chance(15) {
                    true => (text, "\"fixed\""),
                    false => ("\"out.txt\"", text),
                };
                self.requested(EffectKind::Write);
                (store, format!("write text to {store} at {path} {{ body {body}  mode append }}"))
            }
            50..75 => {
                let channel = self.declare(&CHANNELS);
                self.requested(EffectKind::SendMessage);
                (channel, format!("send via {channel} {{ text {text} }}"))
            }
            75..90 => {
                let tracker = self.declare(&TRACKERS);
                self.requested(EffectKind::FileIssue);
                (tracker, format!("file issue into {tracker} {{ title {text} }}"))
            }
            _ => {
                let ledger = self.declare(&["diary"]);
                (ledger, format!("append Reply {{ text {text}  n 1  flag true }} to {ledger}"))
            }
        };
        self.touch(handle);
        Effect::new(head, &[])
    }

    fn change_issue(&mut self, issue: &str) -> Effect {
        let head = match self.dice.below(3) {
            0 => format!("claim {issue}"),
            1 => format!("release {issue}"),
            _ => format!("finish {issue} {{ summary {} }}", self.string()),
        };
        Effect::new(head, &[(".title", Kind::Text)])
    }

    fn export(&mut self) -> Effect {
        let (store, class) = (self.declare(&STORES), self.live_class());
        let filter = self.row_filter().unwrap_or_default();
        self.touch(store);
        self.requested(EffectKind::Export);
        let head = format!("export json {class} to {store} at \"rows\" {{ {filter} mode append }}");
        Effect::new(head, &[(".row_count", Kind::Int), (".content_hash", Kind::Text)])
    }

    pub(super) fn read(&mut self) -> Effect {
        let store = self.declare(&STORES);
        let path = if self.dice.chance(25) { self.string() } else { "\"in.txt\"".into() };
        self.inlet(store);
        let clause = self.dice.pick(&["completed", "completed", "completed", "failed"]);
        self.requested_with(EffectKind::Read, clause);
        let shape = &[(".bytes", Kind::Int), (".content", Kind::Text)];
        Effect::new(format!("read text from {store} at {path}"), shape)
    }

    fn turn(&mut self) -> Effect {
        let agent = self.declare(&["clerk", "clerk", "scout", "scout", "keeper"]);
        self.consult(provider_of(agent));
        let mut tail = format!(" {}", self.text());
        if self.dice.chance(30) {
            let store = self.declare(&STORES);
            let operation = self.dice.pick(&["read", "write", "import", "export"]);
            match operation {
                "read" | "import" => self.inlet(store),
                _ => self.touch(store),
            }
            tail = format!(" with access to {store} {{ {operation} [\"**\"] }}{tail}");
        }
        self.workflow.kinds.push(EffectKind::Tell.name());
        let who = self.dice.pick(&[agent, agent, "worker"]);
        self.leave_trace(format!("{who} completed turn"), &["summary"]);
        Effect { head: format!("tell {agent}"), tail, shape: &[(".summary", Kind::Text)] }
    }

    fn model_call(&mut self) -> Effect {
        if self.dice.chance(50) {
            let argument = self.string();
            return self.coercion(&argument);
        }
        let text = self.text();
        self.requested(EffectKind::Coerce);
        if self.dice.chance(50) {
            self.consult("model");
            return Effect::new(
                format!("decide {text} -> {{ flag bool }}"),
                &[(".flag", Kind::Bool)],
            );
        }
        self.consult("claude");
        Effect::new(format!("prompt {text} using claude"), &[("", Kind::Text)])
    }

    pub(super) fn coercion(&mut self, argument: &str) -> Effect {
        let function = self.declare(&["distil", "weigh"]);
        self.consult(provider_of(function));
        self.requested(EffectKind::Coerce);
        Effect::new(format!("coerce {function}({argument})"), RECORD)
    }

    fn consult(&mut self, provider: &str) {
        self.touch(provider);
        self.draft.models.push(provider.into());
    }

    fn ask(&mut self) -> Effect {
        self.inlet("human");
        self.leave_trace("human answered", &["text", "prompt"]);
        let tail = format!(" {}", self.text());
        Effect { head: "askHuman".into(), tail, shape: &[(".text", Kind::Text)] }
    }

    fn exec(&mut self) -> Effect {
        self.inlet("exec:raw");
        self.requested(EffectKind::Exec);
        let command = format!("exec {}", self.text());
        match self.dice.chance(50) {
            true => Effect::new(format!("{command} -> Reply"), RECORD),
            false => Effect::new(command, &[(".stdout", Kind::Text)]),
        }
    }

    fn capability(&mut self) -> Effect {
        let capability = self.dice.pick(&["atlas.locate", "atlas.route"]);
        self.inlet(capability);
        self.requested(EffectKind::Call);
        let record = self.name(|kind| matches!(kind, Kind::Record | Kind::Text));
        let record = record.map(|it| format!(" for {}", it.path)).unwrap_or_default();
        Effect::new(format!("call {capability}{record}"), &[(".text", Kind::Untyped)])
    }
}

//! Effects: each kind that reads from the outside or writes to it.

use super::Writer;
use super::value::{Kind, Name, RECORD, Shape};
use super::vocabulary::{CHANNELS, ECHO, STORES, TRACKERS, provider_of};

pub(super) struct Effect {
    /// What goes before the binding, and what goes after it.
    pub head: String,
    pub tail: String,
    /// Of its value.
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
                self.requested("timer.wait", "fact timer.fired");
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

    /// Notes an effect that later rules can query, or react to with this clause.
    pub(super) fn requested(&mut self, kind: &'static str, clause: &str) {
        self.workflow.kinds.push(kind);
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
                self.requested("file.write", "fact file.write.completed");
                (store, format!("write text to {store} at {path} {{ body {body}  mode append }}"))
            }
            50..75 => {
                let channel = self.declare(&CHANNELS);
                self.requested("capability.call", "fact capability.call.succeeded");
                (channel, format!("send via {channel} {{ text {text} }}"))
            }
            75..90 => {
                let tracker = self.declare(&TRACKERS);
                self.requested("tracker.file", "fact tracker.file.completed");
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
        self.requested("file.export", "fact file.export.completed");
        let head = format!("export json {class} to {store} at \"rows\" {{ {filter} mode append }}");
        Effect::new(head, &[(".row_count", Kind::Int), (".content_hash", Kind::Text)])
    }

    pub(super) fn read(&mut self) -> Effect {
        let store = self.declare(&STORES);
        let path = if self.dice.chance(25) { self.string() } else { "\"in.txt\"".into() };
        self.inlet(store);
        let clause = self.dice.pick(&["completed", "completed", "completed", "failed"]);
        self.requested("file.read", &format!("fact file.read.{clause}"));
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
        self.workflow.kinds.push("agent.tell");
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
        self.requested("schema.coerce", "fact schema.coerce.succeeded");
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
        self.requested("schema.coerce", "fact schema.coerce.succeeded");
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
        self.requested("exec.command", "fact exec.command.completed");
        let command = format!("exec {}", self.text());
        match self.dice.chance(50) {
            true => Effect::new(format!("{command} -> Reply"), RECORD),
            false => Effect::new(command, &[(".stdout", Kind::Text)]),
        }
    }

    fn capability(&mut self) -> Effect {
        let capability = self.dice.pick(&["atlas.locate", "atlas.route"]);
        self.inlet(capability);
        self.requested("capability.call", "fact capability.call.succeeded");
        let record = self.name(|kind| matches!(kind, Kind::Record | Kind::Text));
        let record = record.map(|it| format!(" for {}", it.path)).unwrap_or_default();
        Effect::new(format!("call {capability}{record}"), &[(".text", Kind::Untyped)])
    }
}

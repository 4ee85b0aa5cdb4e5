//! Each kind of effect, with what a program can read back from it.

use super::value::{Kind, RECORD, Shape};
use super::vocabulary::{
    ALIASES, CHAIN, CHANNELS, COUNTERS, ECHO, INSTANCES, LEASES, LEDGERS, LISTERS, SCRIPTS, STORES,
    Store, TRACKERS, provider_of,
};
use super::{Role, Writer};
use whip_core::catalogue::Kind as EffectKind;

pub(super) struct Effect {
    /// What goes before the binding, and what goes after it.
    pub head: String,
    pub tail: String,
    /// The type of the effect's value.
    pub shape: Shape,
    pub arms: Arms,
}

/// The blocks that the compiler asks for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Arms {
    Plain,
    Counter,
    /// Of a lease that is left to expire.
    Hold,
    Lease,
}

/// The whole value, with its ids and times.
const WHOLE: (&str, Kind) = ("", Kind::Untyped);

impl Effect {
    pub fn new(head: String, shape: Shape) -> Self {
        Self { head, tail: String::new(), shape, arms: Arms::Plain }
    }

    pub fn bound(&self, binding: &str) -> String {
        format!("{} as {binding}{}", self.head, self.tail)
    }
}

impl Writer {
    pub(super) fn effect(&mut self) -> Effect {
        match self.dice.percent() {
            0..8 => self.spend(&COUNTERS),
            8..14 if !self.rule.has_acquired => self.acquire(&LEASES),
            _ => self.plain_effect(),
        }
    }

    /// One that needs no particular block.
    pub(super) fn plain_effect(&mut self) -> Effect {
        match self.dice.percent() {
            0..24 => self.read(None),
            24..38 => self.turn(),
            38..50 => self.model_call(),
            50..56 if self.workflow.role != Role::Tool => self.ask(),
            56..62 => self.exec(),
            62..66 => self.capability(),
            66..72 => {
                let seconds = 1 + self.dice.below(3);
                self.timer(seconds)
            }
            _ => self.output(),
        }
    }

    /// Notes an effect that later rules can query, and whose outcome they can react to.
    pub(super) fn requested(&mut self, kind: EffectKind) {
        let outcome = if self.dice.chance(15) { "failed" } else { kind.entry().success };
        self.workflow.kinds.push(kind.name());
        let clause = format!("fact {}.{outcome}", kind.family().prefix);
        self.leave_trace(clause, &["effect_id", "summary", "value"]);
    }

    pub(super) fn timeout(&mut self) -> &'static str {
        if self.dice.chance(20) { " timeout 3s" } else { "" }
    }

    pub(super) fn timer(&mut self, seconds: usize) -> Effect {
        self.requested(EffectKind::Timer);
        Effect::new(format!("timer {seconds}s"), &[])
    }

    pub(super) fn output(&mut self) -> Effect {
        match (self.dice.percent(), self.path(Kind::Issue)) {
            (0..35, Some(issue)) => self.change_issue(&issue),
            (35..43, _) => {
                let class = self.live_class();
                self.export(class, None)
            }
            (43..52, _) => {
                let instance = self.dice.pick(&[INSTANCES[0], INSTANCES[0], INSTANCES[2]]);
                self.signal(instance)
            }
            _ => {
                let text = self.string();
                self.deliver(&text)
            }
        }
    }

    /// An effect that takes a string to a resource.
    pub(super) fn deliver(&mut self, text: &str) -> Effect {
        match self.dice.percent() {
            0..35 => self.write(text, None),
            35..75 => self.send(text),
            75..88 => self.file_issue(text, &TRACKERS),
            _ => self.append(text, &LEDGERS),
        }
    }

    pub(super) fn send(&mut self, text: &str) -> Effect {
        let channel = self.declare(&CHANNELS);
        self.touch(channel);
        self.requested(EffectKind::SendMessage);
        let shape = &[WHOLE, (".status", Kind::Text), (".message_id", Kind::Text)];
        Effect::new(format!("send via {channel} {{ text {text} }}"), shape)
    }

    pub(super) fn signal(&mut self, instance: &str) -> Effect {
        let (signal, fields) = (self.declare(&[ECHO]), self.fields());
        self.touch("stream");
        self.touch(format!("signal:{signal}"));
        self.requested(EffectKind::Signal);
        if self.is_root() {
            self.leave_trace(signal, &["text", "flag"]);
        }
        Effect::new(format!("emit signal {signal} to \"{instance}\" {fields}"), &[WHOLE])
    }

    pub(super) fn file_issue(&mut self, title: &str, trackers: &[&'static str]) -> Effect {
        let tracker = self.declare(trackers);
        self.touch(tracker);
        self.requested(EffectKind::FileIssue);
        let shape = &[WHOLE, (".id", Kind::Text)];
        Effect::new(format!("file issue into {tracker} {{ title {title} }}"), shape)
    }

    pub(super) fn change_issue(&mut self, issue: &str) -> Effect {
        let (kind, head) = match self.dice.percent() {
            0..30 => (EffectKind::ClaimIssue, format!("claim {issue}")),
            30..45 => (EffectKind::ClaimIssue, format!("claim {issue} ttl 3s")),
            45..55 => (EffectKind::RenewIssue, format!("renew {issue}")),
            55..70 => (EffectKind::ReleaseIssue, format!("release {issue}")),
            _ => {
                let summary = self.string();
                (EffectKind::FinishIssue, format!("finish {issue} {{ summary {summary} }}"))
            }
        };
        self.requested(kind);
        Effect::new(head, &[WHOLE, (".title", Kind::Text)])
    }

    pub(super) fn append(&mut self, text: &str, ledgers: &[&'static str]) -> Effect {
        let ledger = self.declare(ledgers);
        self.touch(ledger);
        self.requested(EffectKind::Append);
        let head = format!("append Reply {{ text {text}  n 1  flag true }} to {ledger}");
        Effect::new(head, &[WHOLE, (".seq", Kind::Int)])
    }

    /// Mostly the same one, so that those who use a counter or a lease meet.
    fn key(&mut self) -> String {
        let path = self.dice.chance(15).then(|| self.path(Kind::Text)).flatten();
        path.unwrap_or_else(|| "\"k\"".into())
    }

    pub(super) fn spend(&mut self, counters: &[&'static str]) -> Effect {
        let (counter, key) = (self.declare(counters), self.key());
        let amount = self.dice.chance(50).then(|| self.path(Kind::Int)).flatten();
        let amount = amount.unwrap_or_else(|| self.dice.below(4).to_string());
        self.touch(counter);
        self.requested(EffectKind::Consume);
        let head = format!("consume {counter} for {key} amount {amount}");
        Effect { arms: Arms::Counter, ..Effect::new(head, &[WHOLE, (".remaining", Kind::Int)]) }
    }

    pub(super) fn acquire(&mut self, leases: &[&'static str]) -> Effect {
        let (lease, key) = (self.declare(leases), self.key());
        let (how, arms) = self.dice.pick(&[
            ("", Arms::Lease),
            (" wait 2s", Arms::Lease),
            (" until ttl", Arms::Hold),
        ]);
        self.rule.has_acquired = true;
        self.touch(lease);
        self.requested(EffectKind::AcquireLease);
        let head = format!("acquire {lease} for {key}{how}");
        Effect { arms, ..Effect::new(head, &[WHOLE, (".variant", Kind::Text)]) }
    }

    /// A store that reaches the folder of `owner`, or else any folder.
    pub(super) fn store(&mut self, owner: Option<&str>) -> Store {
        let stores = if self.dice.chance(25) { &ALIASES[..] } else { &STORES };
        let fitting = stores.iter().filter(|it| owner.is_none_or(|owner| owner == it.owner));
        let store = *self.dice.among(fitting).expect("each folder has an alias");
        self.declare(&[store.name]);
        self.touch(store.owner);
        store
    }

    pub(super) fn file_name(&mut self) -> &'static str {
        self.dice.pick(&["a.txt", "a.txt", "b.txt"])
    }

    fn place(&mut self, store: Store) -> String {
        let file =
            if self.dice.chance(12) { self.hole() + ".txt" } else { self.file_name().into() };
        format!("{} at \"{}{file}\"", store.name, store.prefix)
    }

    fn mode(&mut self) -> &'static str {
        self.dice.pick(&["append", "append", "upsert", "upsert", "create", "replace"])
    }

    pub(super) fn read(&mut self, owner: Option<&str>) -> Effect {
        let store = self.store(owner);
        self.inlet(store.owner);
        self.requested(EffectKind::Read);
        let shape = &[WHOLE, (".bytes", Kind::Int), (".content", Kind::Text)];
        Effect::new(format!("read text from {}", self.place(store)), shape)
    }

    pub(super) fn write(&mut self, body: &str, owner: Option<&str>) -> Effect {
        let store = self.store(owner);
        let (place, mode) = (self.place(store), self.mode());
        self.requested(EffectKind::Write);
        Effect::new(format!("write text to {place} {{ body {body}  mode {mode} }}"), &[WHOLE])
    }

    pub(super) fn import(&mut self, class: &str, file: &str) -> Effect {
        let Store { name, prefix, owner, .. } = self.store(None);
        self.inlet(owner);
        self.requested(EffectKind::Import);
        let head = format!("import json {class} from {name} at \"{prefix}{file}\"");
        Effect::new(head, &[(".row_count", Kind::Int)])
    }

    pub(super) fn export(&mut self, class: &str, owner: Option<&str>) -> Effect {
        let (Store { name, prefix, .. }, mode) = (self.store(owner), self.mode());
        let filter = self.row_filter().unwrap_or_default();
        self.requested(EffectKind::Export);
        let to = format!("{name} at \"{prefix}rows.json\"");
        let head = format!("export json {class} to {to} {{ {filter} mode {mode} }}");
        Effect::new(head, &[(".row_count", Kind::Int), (".content_hash", Kind::Text)])
    }

    pub(super) fn turn(&mut self) -> Effect {
        let agent = match self.is_root() && self.dice.chance(20) {
            true => "handyman",
            false => self.dice.pick(&["clerk", "clerk", "scout", "scout", "keeper", "rover"]),
        };
        let store = self.dice.chance(30).then(|| self.store(None));
        self.turn_of(agent, store)
    }

    /// The `handyman` has a tool, and the `rover` opens files by itself.
    pub(super) fn turn_of(&mut self, agent: &'static str, store: Option<Store>) -> Effect {
        let provider = provider_of(agent);
        if agent == "handyman" {
            let declaration = format!("agent {agent} {{ provider {provider}  tools [Aide] }}");
            self.program.own.insert(declaration);
            self.program.tool.get_or_insert_default();
            self.class("Ask");
            self.touch("invoke:Aide");
        } else {
            self.declare(&[agent]);
        }
        if agent == "rover" {
            let folder = self.dice.pick(&STORES).owner;
            self.inlet(folder);
        }
        self.consult(provider);
        let mut tail = format!(" {}", self.text());
        if self.dice.chance(15) {
            tail.insert_str(0, " timeout 1s");
        }
        if let Some(Store { name, owner, .. }) = store {
            let operation = self.dice.pick(&["read", "read", "write", "write", "import", "export"]);
            if operation == "read" {
                self.inlet(owner);
            }
            tail = format!(" with access to {name} {{ {operation} [\"**\"] }}{tail}");
        }
        self.workflow.kinds.push(EffectKind::Tell.name());
        let who = self.dice.pick(&[agent, agent, "worker"]);
        self.leave_trace(format!("{who} completed turn"), &["summary"]);
        let shape = &[WHOLE, (".usage.total_tokens", Kind::Int), (".summary", Kind::Text)];
        Effect { tail, ..Effect::new(format!("tell {agent}"), shape) }
    }

    pub(super) fn model_call(&mut self) -> Effect {
        if self.dice.chance(50) {
            let argument = self.string();
            return self.coercion(&argument);
        }
        let text = self.text();
        self.requested(EffectKind::Coerce);
        if self.dice.chance(50) {
            self.consult("model");
            let shape = &[(".usage.input_tokens", Kind::Int), (".flag", Kind::Bool)];
            return Effect::new(format!("decide {text} -> {{ flag bool }}"), shape);
        }
        self.consult("claude");
        Effect::new(format!("prompt {text} using claude"), &[("", Kind::Text)])
    }

    pub(super) fn coercion(&mut self, argument: &str) -> Effect {
        let function = match self.has_more_inputs && self.dice.chance(25) {
            true => {
                self.inlet("input:word");
                self.declare(&["relate"])
            }
            false => self.declare(&["distil", "weigh"]),
        };
        self.consult(provider_of(function));
        self.requested(EffectKind::Coerce);
        Effect::new(format!("coerce {function}({argument})"), RECORD)
    }

    /// A model call whose items become facts of this class of the chain.
    pub(super) fn listing(&mut self, text: &str, class: &str) -> Effect {
        self.consult("model");
        self.requested(EffectKind::Coerce);
        let rank = CHAIN.iter().position(|it| *it == class).expect("it is in the chain");
        let call = match self.dice.chance(50) {
            true => format!("coerce {}({text})", self.declare(&[LISTERS[rank]])),
            false => format!("decide {text}"),
        };
        Effect::new(format!("{call} -> each {class}"), &[WHOLE])
    }

    fn consult(&mut self, provider: &str) {
        self.touch(provider);
        self.draft.models.push(provider.into());
    }

    pub(super) fn ask(&mut self) -> Effect {
        self.inlet("human");
        self.requested(EffectKind::Ask);
        self.leave_trace("human answered", &["text", "prompt"]);
        let choices = if self.dice.chance(25) { " choices [\"~4\", \"~c\"]" } else { "" };
        let tail = format!("{choices}{} {}", self.timeout(), self.text());
        Effect { tail, ..Effect::new("askHuman".into(), &[WHOLE, (".text", Kind::Text)]) }
    }

    /// An `exec`, up to the type of its output.
    pub(super) fn command(&mut self) -> String {
        self.requested(EffectKind::Exec);
        // It can open a folder that the program never names.
        let folder = self.dice.pick(&STORES).owner;
        self.inlet(folder);
        if !self.is_hosted {
            self.inlet("exec:raw");
            return format!("exec {}", self.text());
        }
        let script = self.dice.pick(&SCRIPTS);
        self.inlet(format!("exec:{script}"));
        let given = self.name(|kind| kind != Kind::Issue).map_or("\"\"".into(), |it| it.path);
        format!("exec {script} with {given}")
    }

    pub(super) fn exec(&mut self) -> Effect {
        let command = self.command();
        match self.dice.chance(50) {
            true => Effect::new(format!("{command} -> Reply"), RECORD),
            false => Effect::new(command, &[WHOLE, (".stdout", Kind::Text)]),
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

//! Performs effects: notes what each hands to a sink, and answers it from the world.

use super::{Run, Sighting};
use crate::fuzz::Dice;
use crate::interference::observer::CROSSED;
use crate::interference::world::{invent, normalised, text, vary};
use whip_core::catalogue::Kind;
use whip_core::command::{Command, Reply};
use whip_core::ir::Type;
use whip_core::kernel::Kernel;
use whip_core::state::{Effect, EffectStatus, Outcome, Requested, Settled};
use whip_core::time::Millis;
use whip_core::value::Value;
use whip_explore::outcomes::results;
use whip_explore::story::request_of;

impl Run<'_> {
    /// Gives how many effects were started.
    pub(super) fn perform_all(&mut self, at: usize) -> usize {
        let mut pending = self.instances[at].kernel.pending();
        pending.retain(|it| it.status == EffectStatus::Queued && !it.request.is(Kind::Scope));
        for effect in &pending {
            let (id, provider, worker) = (effect.request.id, "any".into(), "any".into());
            let claim = Command::Claim { effect: id, now: Millis::MAX, provider, worker };
            let Ok(Reply::Claimed { rows, .. }) = self.execute(at, &claim) else {
                unreachable!("no other effect is running, and all are due")
            };
            if let Some(outcome) = self.perform(at, effect, rows) {
                let settle = Command::Settle { effect: id, attempt: 1, generation: 0, outcome };
                self.execute(at, &settle).expect("the outcome fits");
            }
        }
        pending.len()
    }

    /// `None` for an effect that a child will settle.
    fn perform(&mut self, at: usize, effect: &Effect, rows: Vec<Value>) -> Option<Outcome> {
        let Requested { id, kind, target, input, site, .. } = &effect.request;
        let (kind, target) =
            (Kind::of(kind, target.as_deref())?, target.as_deref().unwrap_or_default());
        let word = |name| input.field(name).as_str();
        let (mut count, given) =
            (rows.len(), Value::Array(rows.into_iter().chain([input.clone()]).collect()));
        let tracker = word("id").and_then(|id| id.split('/').next());
        let (source, sink) = match kind {
            Kind::Read | Kind::Import => (Some(target), None),
            Kind::Write | Kind::Export | Kind::FileIssue | Kind::Append => (None, Some(target)),
            Kind::ClaimIssue | Kind::RenewIssue | Kind::FinishIssue | Kind::ReleaseIssue => {
                (tracker, tracker)
            }
            Kind::SendMessage => (None, word("channel")),
            Kind::Call => (Some(target), Some(target)),
            Kind::Exec => (Some("exec:raw"), Some("exec:raw")),
            Kind::Ask => (None, Some("human")),
            Kind::Answer => (Some("human"), None),
            Kind::Signal => (None, Some("stream")),
            Kind::Invoke => {
                self.see(format!("invoke:{target}"), input);
                self.start(target, input.field("input").clone(), Some(*id));
                return None;
            }
            Kind::Tell | Kind::Coerce | Kind::Timer | Kind::Scope => (None, None),
            Kind::Consume | Kind::AcquireLease | Kind::RenewLease | Kind::ReleaseLease => {
                (None, None)
            }
        };
        sink.into_iter().for_each(|sink| self.see(sink, &given));
        let mut dice = match kind {
            Kind::Tell => self.turn(at, target, input),
            Kind::Coerce => self.prompt(word("provider").unwrap_or("model"), normalised(input)),
            _ => {
                source.map_or(self.world.dice, |it| self.world.source(it)).fork(&normalised(&given))
            }
        };
        let can_fail =
            matches!(kind, Kind::Tell | Kind::Coerce) || (source.is_some() && kind != Kind::Answer);
        let summary = text(&mut dice, "").into();
        if can_fail && self.world.fails(&format!("{} {site}", effect.rule), source, dice) {
            return Some(Outcome { status: Settled::Failed, summary, value: Value::Null });
        }
        if let Some(class) = word("each").or(word("class")).filter(|_| kind != Kind::Export) {
            count = dice.below(3);
            for _ in 0..count {
                let row = self.admit_invented(at, class, dice.split(), &[]).unwrap_or_default();
                self.see_inside(at, format!("fact:{class}"), &row);
            }
        }
        if kind == Kind::Signal && self.instances[0].program.classes.contains_key(target) {
            self.admit(0, target, input.field("payload").clone());
        }
        let program = self.instances[at].program.clone();
        let request = request_of(&program, effect);
        let value = match &request.output {
            _ if kind == Kind::Answer => {
                let asked = [("prompt", word("prompt").unwrap_or_default())];
                self.admit_invented(at, "human.answer.received", dice, &asked).unwrap_or_default()
            }
            Type::Json => vary(&results(&effect.request, count)[0], &mut dice),
            ty => {
                let ending = if request.marks.is_empty() { String::new() } else { CROSSED.into() };
                invent(&program, ty, &mut dice, &ending)
            }
        };
        Some(Outcome { status: Settled::Completed, summary, value })
    }

    fn prompt(&mut self, provider: &str, payload: String) -> Dice {
        let answer = self.world.model(provider).fork(&payload);
        self.sightings.push(Sighting {
            sink: provider.into(),
            payload,
            behind: None,
            is_prompt: true,
        });
        answer
    }

    /// The model sees its thread and every store that it may read, and writes to every one that it may.
    fn turn(&mut self, at: usize, name: &str, input: &Value) -> Dice {
        let grants =
            if let Value::Array(grants) = input.field("grants") { &grants[..] } else { &[] };
        let stores = |is_read: bool| {
            let has_way = move |it: &&Value| {
                is_read == matches!(it.field("operation").as_str(), Some("read" | "import"))
            };
            grants.iter().filter(has_way).filter_map(|grant| grant.field("resource").as_str())
        };
        let mut seen = normalised(input);
        seen.extend(stores(true).map(|store| text(&mut self.world.source(store), "")));
        let instance = &mut self.instances[at];
        let agent = instance.program.agents[name].clone();
        if agent.continues_thread() {
            let thread = instance.threads.entry(name.into()).or_default();
            thread.push_str(&seen);
            seen = thread.clone();
        }
        let mut answer = self.prompt(&agent.provider, seen);
        stores(false).for_each(|store| self.see(store, &Value::string(text(&mut answer, ""))));
        answer
    }
}

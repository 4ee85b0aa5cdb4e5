//! One run of a program on the optimized kernel, with its children: in each round the rules come to
//! rest, and then every pending effect is performed.

use super::environment::{Environment, invent, normalised, text, vary};
use super::generate::ROOT;
use super::observer::CROSSED;
use std::collections::BTreeMap;
use std::sync::Arc;
use whip_conformance::dice::Dice;
use whip_core::Text;
use whip_core::catalogue::input::{self, Input};
use whip_core::catalogue::{FileOperation, Kind};
use whip_core::command::{Command, Refusal, Reply};
use whip_core::event::Event;
use whip_core::ir::resources::Grant;
use whip_core::ir::{Class, Ending, Expr, Field, Program, Statement, Type, Workflow};
use whip_core::kernel::Kernel;
use whip_core::state::{Effect, EffectId, EffectStatus, Fact, Outcome, Requested, Settled};
use whip_core::time::Millis;
use whip_core::value::Value;
use whip_explore::outcomes::results;
use whip_explore::story::request_of;
use whip_optimized::Optimized;

/// The class that stands in for terminals.
const ENDING: &str = "#ending";

/// A run that goes on for longer feeds on its own outcomes, and is not compared.
const MOST_FIRINGS: u64 = 200;

/// A run with a longer payload is not compared either. Texts that double would take most of a
/// campaign's time.
const MOST_BYTES: usize = 1 << 16;

/// Sizes are checked between steps, so a step is short enough that no text grows far past
/// [`MOST_BYTES`].
const FIRINGS_AT_ONCE: u64 = 4;

/// Something that reached a sink.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Observation {
    pub sink: String,
    pub payload: String,
    /// The door of the child in which it stays. Only who sees that knows of the child.
    pub behind: Option<String>,
    pub is_prompt: bool,
}

/// Programs that never end early, since that is a channel which the checker does not track: none
/// auto-fails, and a terminal only records what it would have given.
pub(super) struct Prepared(BTreeMap<Text, Arc<Program>>);

struct Instance {
    program: Arc<Program>,
    kernel: Optimized,
    /// The root's effect that waits for it.
    invoked_by: Option<EffectId>,
    /// What each agent that continues a thread has been told.
    threads: BTreeMap<Text, String>,
}

struct Run<'a> {
    prepared: &'a Prepared,
    environment: &'a Environment<'a>,
    /// The root instance comes first, and then its children.
    instances: Vec<Instance>,
    observations: Vec<Observation>,
    admissions: u64,
    firings: u64,
}

fn record_endings(statements: &mut [Statement]) {
    for statement in statements {
        match statement {
            Statement::Await(inner) => record_endings(&mut inner.body),
            Statement::Branch(arms) => {
                arms.iter_mut().for_each(|arm| record_endings(&mut arm.body))
            }
            Statement::Terminal { ending, name, payload } => {
                let fields = vec![
                    ("name".into(), Expr::Constant(Value::String(name.clone()))),
                    ("fails".into(), Expr::Constant(Value::Bool(*ending == Ending::Fail))),
                    ("payload".into(), payload.clone()),
                ];
                *statement = Statement::Record { class: ENDING.into(), fields };
            }
            _ => {}
        }
    }
}

impl Prepared {
    /// `None` if shrinking has removed the root or its input.
    pub fn of(workflows: &[Workflow]) -> Option<Self> {
        let endless = workflows.iter().map(|workflow| {
            let mut program = Program { service: true, ..workflow.program.clone() };
            let field =
                |name: &str| Field { name: name.into(), ty: Type::Json, key: false, when: None };
            let fields = ["name", "fails", "payload"].map(field).into();
            program.classes.insert(ENDING.into(), Class { fields });
            program.rules.iter_mut().for_each(|rule| record_endings(&mut rule.body));
            (program.workflow.clone(), Arc::new(program))
        });
        Some(Self(endless.collect()))
            .filter(|it| it.0.get(ROOT).is_some_and(|root| !root.inputs.is_empty()))
    }

    /// All that reached any sink, in no order of time.
    pub fn run(&self, environment: &Environment) -> Option<Vec<Observation>> {
        let mut run = Run {
            prepared: self,
            environment,
            instances: vec![],
            observations: vec![],
            admissions: 0,
            firings: 0,
        };
        run.start(ROOT, environment.seed(&self.0[ROOT]), None);
        run.admit_arrivals();
        loop {
            for at in (0..run.instances.len()).rev() {
                run.come_to_rest(at)?;
            }
            if (0..run.instances.len()).map(|at| run.perform_all(at)).sum::<usize>() == 0 {
                run.observations.sort();
                return Some(run.observations);
            }
        }
    }
}

impl Run<'_> {
    fn start(&mut self, workflow: &str, input: Value, invoked_by: Option<EffectId>) {
        let program = self.prepared.0[workflow].clone();
        let kernel = Optimized::new(program.clone());
        self.instances.push(Instance { program, kernel, invoked_by, threads: BTreeMap::new() });
        let (at, instance) = (self.instances.len() - 1, self.instances.len().to_string().into());
        let started = self.execute(at, &Command::Start { instance, version: "1".into(), input });
        started.expect("the input fits");
    }

    fn execute(&mut self, at: usize, command: &Command) -> Result<Reply, Refusal> {
        self.instances[at].kernel.execute(command, &mut vec![])
    }

    /// Admits the messages, signals and issues that the root can match.
    fn admit_arrivals(&mut self) {
        let program = self.instances[0].program.clone();
        let resources = &program.resources;
        let channels =
            resources.channels.keys().map(|it| (it.to_string(), format!("message.{it}")));
        let signals = resources.signals.iter().map(|it| (format!("signal:{it}"), it.to_string()));
        let issues = resources.watched_trackers.iter().flat_map(|tracker| {
            ["ready", "closed"].map(|state| (tracker.to_string(), format!("tracker.issue.{state}")))
        });
        for (handle, class) in channels.chain(signals).chain(issues) {
            for number in 0..self.environment.arrivals(&handle) {
                let dice = self.environment.source(&handle).fork(&class).nth(number);
                self.admit_invented(
                    0,
                    &class,
                    dice,
                    &[("queue", &handle), ("id", &format!("{handle}/{number}"))],
                );
            }
        }
    }

    /// A fact of a class, if the program has that class. It has the `fixed` fields that its class
    /// has.
    fn admit_invented(
        &mut self,
        at: usize,
        class: &str,
        mut dice: Dice,
        fixed: &[(&str, &str)],
    ) -> Option<Value> {
        let program = &self.instances[at].program;
        let fields = program.classes.get(class)?.fields.iter().map(|field| {
            let fixed = fixed.iter().find(|(name, _)| **name == *field.name);
            let invented = || invent(program, &field.ty, &mut dice, "");
            (field.name.clone(), fixed.map_or_else(invented, |(_, text)| Value::string(*text)))
        });
        let value = Value::object(fields);
        self.admit(at, class, value.clone());
        Some(value)
    }

    fn admit(&mut self, at: usize, class: &str, value: Value) {
        self.admissions += 1;
        let key = self.admissions.to_string().into();
        let admitted = self.execute(at, &Command::Admit { class: class.into(), value, key });
        admitted.expect("the fact fits its class");
    }

    /// `None` if the run has grown past its bounds.
    fn come_to_rest(&mut self, at: usize) -> Option<()> {
        loop {
            let (step, mut events) = (Command::Step { now: 0, limit: FIRINGS_AT_ONCE }, vec![]);
            let Ok(Reply::Stepped(progress)) =
                self.instances[at].kernel.execute(&step, &mut events)
            else {
                unreachable!("no instance ends")
            };
            for event in &events {
                if let Event::Committed(commit) = event {
                    commit.recorded.iter().for_each(|fact| self.recorded(at, fact));
                }
            }
            self.firings += progress.firings.iter().map(|(_, count)| count).sum::<u64>();
            let is_long = |observation: &Observation| observation.payload.len() > MOST_BYTES;
            if self.firings >= MOST_FIRINGS || self.observations.iter().any(is_long) {
                return None;
            }
            if progress.at_rest {
                return Some(());
            }
        }
    }

    fn recorded(&mut self, at: usize, Fact { name: class, value, .. }: &Fact) {
        let (name, payload) =
            (value.field("name").as_str().unwrap_or_default(), value.field("payload"));
        let (sink, for_parent) = match &**class {
            "progression.region.lapsed" => return,
            "workflow.milestone" => {
                let notify =
                    |effect| Command::Notify { effect, name: name.into(), value: payload.clone() };
                (format!("milestone:{name}"), self.instances[at].invoked_by.map(notify))
            }
            ENDING => {
                self.door(at).into_iter().for_each(|door| self.see(door, payload));
                let status = if *value.field("fails") == Value::Bool(true) {
                    Settled::Failed
                } else {
                    Settled::Completed
                };
                let outcome = Outcome { status, summary: "ended".into(), value: payload.clone() };
                let settle =
                    |effect| Command::Settle { effect, attempt: 1, generation: 0, outcome };
                (name.into(), self.instances[at].invoked_by.map(settle))
            }
            _ => (format!("fact:{class}"), None),
        };
        self.see_inside(at, sink, value);
        // The root refuses all that comes after the first ending, or after it has cancelled the
        // child.
        for_parent.map(|command| self.execute(0, &command));
    }

    fn door(&self, at: usize) -> Option<String> {
        (at > 0).then(|| format!("invoke:{}", self.instances[at].program.workflow))
    }

    fn see(&mut self, sink: impl Into<String>, payload: &Value) {
        let (sink, payload) = (sink.into(), normalised(payload));
        self.observations.push(Observation { sink, payload, behind: None, is_prompt: false });
    }

    fn see_inside(&mut self, at: usize, sink: String, payload: &Value) {
        let (payload, behind) = (normalised(payload), self.door(at));
        self.observations.push(Observation { sink, payload, behind, is_prompt: false });
    }
}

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
        let Requested { id, target, input, site, .. } = &effect.request;
        let (kind, target) = (effect.request.known_kind()?, target.as_deref().unwrap_or_default());
        let (mut count, given) =
            (rows.len(), Value::Array(rows.into_iter().chain([input.clone()]).collect()));
        // An issue's id begins with the name of its tracker.
        fn tracker_of(id: &str) -> (Option<&str>, Option<&str>) {
            (id.split('/').next(), id.split('/').next())
        }
        let (source, sink) = match kind {
            Kind::Read | Kind::Import => (Some(target), None),
            Kind::Write | Kind::Export | Kind::FileIssue | Kind::Append => (None, Some(target)),
            Kind::ClaimIssue => tracker_of(typed::<input::ClaimIssue>(input).id),
            Kind::RenewIssue => tracker_of(typed::<input::RenewIssue>(input).id),
            Kind::FinishIssue => tracker_of(typed::<input::FinishIssue>(input).id),
            Kind::ReleaseIssue => tracker_of(typed::<input::ReleaseIssue>(input).id),
            Kind::SendMessage => (None, Some(typed::<input::SendMessage>(input).channel)),
            Kind::Call => (Some(target), Some(target)),
            Kind::Exec => (Some("exec:raw"), Some("exec:raw")),
            Kind::Ask => (None, Some("human")),
            Kind::Answer => (Some("human"), None),
            Kind::Signal => (None, Some("stream")),
            Kind::Invoke => {
                self.see(format!("invoke:{target}"), input);
                self.start(target, typed::<input::Invoke>(input).input.clone(), Some(*id));
                return None;
            }
            Kind::Tell | Kind::Coerce | Kind::Timer | Kind::Scope => (None, None),
            Kind::Consume | Kind::AcquireLease | Kind::RenewLease | Kind::ReleaseLease => {
                (None, None)
            }
        };
        sink.into_iter().for_each(|sink| self.see(sink, &given));
        let mut dice = if kind == Kind::Tell {
            self.turn(at, target, input)
        } else if kind == Kind::Coerce {
            let provider = typed::<input::Coerce>(input).provider.unwrap_or("model");
            self.prompt(provider, normalised(input))
        } else {
            let dice = source.map_or(self.environment.dice, |it| self.environment.source(it));
            dice.fork(&normalised(&given))
        };
        let can_fail =
            matches!(kind, Kind::Tell | Kind::Coerce) || (source.is_some() && kind != Kind::Answer);
        let summary = text(&mut dice, "").into();
        if can_fail && self.environment.fails(&format!("{} {site}", effect.rule), source, dice) {
            return Some(Outcome { status: Settled::Failed, summary, value: Value::Null });
        }
        if let Some(class) = kind.loads().and_then(|field| input.field(field).as_str()) {
            count = dice.below(3);
            for _ in 0..count {
                let row = self.admit_invented(at, class, dice.split(), &[]).unwrap_or_default();
                self.see_inside(at, format!("fact:{class}"), &row);
            }
        }
        if kind == Kind::Signal && self.instances[0].program.classes.contains_key(target) {
            self.admit(0, target, typed::<input::Signal>(input).payload.clone());
        }
        let program = self.instances[at].program.clone();
        let request = request_of(&program, effect);
        let value = match &request.output {
            _ if kind == Kind::Answer => {
                let asked = [("prompt", typed::<input::Answer>(input).prompt)];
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
        let answer = self.environment.model(provider).fork(&payload);
        self.observations.push(Observation {
            sink: provider.into(),
            payload,
            behind: None,
            is_prompt: true,
        });
        answer
    }

    /// The model sees its thread and every store that it may read, and writes to every one that it
    /// may.
    fn turn(&mut self, at: usize, name: &str, input: &Value) -> Dice {
        let grants = typed::<input::Tell>(input).grants;
        let reads = [FileOperation::Read, FileOperation::Import].map(FileOperation::word);
        let stores = |is_read: bool| {
            let has_way = move |grant: &&Grant| is_read == reads.contains(&&*grant.operation);
            grants.iter().filter(has_way).map(|grant| &*grant.resource)
        };
        let mut seen = normalised(input);
        seen.extend(stores(true).map(|store| text(&mut self.environment.source(store), "")));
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

fn typed<'a, T: Input<'a>>(input: &'a Value) -> T {
    T::read(input).expect("the generator puts no untyped value in an effect's input")
}

//! Carries out a schedule on a binary, through its documented commands alone.
//!
//! It waits for what commands note and for processes to exit. A time is only ever a lower bound,
//! or the choice of a moment to kill, so a slow machine changes no verdict short of `--timeout`.

use super::history::{Effect, Event, Reading};
use super::processes::{Answer, Halt, Processes};
use super::schedule::{Operation, Step};
use crate::suite::command_line::parsed;
use crate::suite::{Binary, Case, Verdict, Whip};
use serde_json::{Value as Json, json};
use std::collections::{BTreeMap, VecDeque};
use std::path::Path;
use std::time::{Duration, Instant};
use whip_engine::audit::printed;
use whip_process::Signal;

const PROGRAM: &str = "workload.whip";
const JOB_COMMAND: &str = "sh job.sh ";
const LEASE_VARIABLE: &str = "WHIPPLESCRIPT_WORKER_LEASE";

/// To start it is a write to the store that disturbs no other instance.
const IDLE: &str =
    "workflow Idle\noutput result int\nrule end\n  when started\n=> {\n  complete result 1\n}\n";

/// The lease in a case that lets one expire. In any other, none does.
const SHORT_LEASE_SECONDS: u64 = 1;

/// How many rounds a workload may take to come to rest.
const MOST_ROUNDS: usize = 40;

/// How often `crash` kills at most.
const MOST_CRASHES: i32 = 12;

/// How many of the last events a failure that breaks no guarantee shows.
const SHOWN_EVENTS: usize = 8;

struct Harness<'a> {
    processes: Processes<'a>,
    /// The id of each instance, by its name in the history.
    instances: BTreeMap<String, String>,
    present: String,
    /// The process, and its operation, that the schedule has given each name.
    spawned: BTreeMap<String, (String, Operation)>,
    gate: Option<String>,
    /// How many runs had begun at the last `hold`.
    runs_before_hold: usize,
    exit_code: u8,
    /// How long a command took in the last reading, which is about the life of any short one.
    pace: Duration,
}

pub fn examine(binary: &Binary, case: &Case) -> Verdict {
    let steps = &case.description.faults;
    let lease = if steps.contains(&Step::Expire) { SHORT_LEASE_SECONDS } else { 3600 };
    let mut variables = case.description.env.clone();
    variables.insert(LEASE_VARIABLE.into(), format!("{lease}s"));
    variables.insert("WHIPPLESCRIPT_EXEC_ALLOW".into(), format!("{JOB_COMMAND}*"));
    let sandbox = match binary.sandbox(&variables) {
        Ok(sandbox) => sandbox,
        Err(error) => return Verdict::failed(format!("there is no scratch folder: {error}")),
    };
    let mut harness = Harness {
        processes: Processes::new(sandbox),
        instances: BTreeMap::new(),
        present: "main".into(),
        spawned: BTreeMap::new(),
        gate: None,
        runs_before_hold: 0,
        exit_code: 0,
        pace: Duration::ZERO,
    };
    let prepared = harness.prepare(case);
    match prepared.and_then(|()| steps.iter().try_for_each(|step| harness.take(step))) {
        Ok(()) => Verdict::Passed,
        Err(Halt::Lacking(reason)) => Verdict::Skipped(reason),
        Err(Halt::Violated(report)) => Verdict::failed(report),
        Err(Halt::Broken(problem)) => {
            let history = harness.processes.history();
            let last = history.events().skip(history.0.len().saturating_sub(SHOWN_EVENTS));
            let last: String = last.map(|(at, it)| format!("\n{:>4}  {it}", at + 1)).collect();
            let heading = if last.is_empty() { "" } else { "\nthe history ends:" };
            Verdict::failed(format!("{problem}{heading}{last}"))
        }
    }
}

impl Harness<'_> {
    fn prepare(&mut self, case: &Case) -> Result<(), Halt> {
        case.files.iter().try_for_each(|(path, contents)| self.place(path, contents))?;
        self.place(PROGRAM, case.source.as_bytes())?;
        self.place("idle.whip", IDLE.as_bytes())?;
        self.place("job.sh", include_bytes!("job.sh"))?;
        self.give_orders()
    }

    /// By a rename, so that a command never reads half of it.
    fn place(&mut self, path: impl AsRef<Path>, contents: &[u8]) -> Result<(), Halt> {
        let (sandbox, path) = (&mut self.processes.sandbox, path.as_ref());
        let draft = path.with_extension("draft");
        let rename = |folder: &Path| std::fs::rename(folder.join(&draft), folder.join(path));
        (sandbox.place(&draft, contents).and_then(|()| rename(sandbox.folder())))
            .map_err(|error| Halt::Broken(format!("cannot write {}: {error}", path.display())))
    }

    fn give_orders(&mut self) -> Result<(), Halt> {
        let gate = self.gate.as_deref().unwrap_or("-");
        let orders = format!("{} {gate} {}\n", std::process::id(), self.exit_code);
        self.place("orders", orders.as_bytes())
    }

    fn take(&mut self, step: &Step) -> Result<(), Halt> {
        match step {
            Step::Run(operation) => self.run(operation, true),
            Step::Try(operation) => self.run(operation, false),
            Step::Spawn(name, operation) => {
                let process = self.call(&self.present.clone(), operation)?;
                self.spawned.insert(name.clone(), (process, operation.clone()));
                Ok(())
            }
            Step::Kill(name) => {
                self.processes.kill(&self.named(name)?.0)?;
                self.read_all()
            }
            Step::Stop(name) => self.stop(&self.named(name)?.0),
            Step::Continue(name) => {
                let (process, _) = self.named(name)?;
                self.processes.record(Event::Continued(process.clone()))?;
                self.processes.signal(&process, Signal::CONT);
                Ok(())
            }
            Step::Join(name) => {
                let (process, operation) = self.named(name)?;
                self.finish(&process, &operation)?;
                self.read_all()
            }
            Step::Crash(operation) => self.crash(operation),
            Step::Race { rounds, lanes } => self.race(*rounds, lanes),
            Step::Hold(gate) => {
                gate.iter().try_for_each(|gate| self.place(format!("gate.{gate}"), b""))?;
                self.processes.record(None)?;
                self.runs_before_hold = self.processes.history().runs().count();
                self.gate = gate.clone();
                self.give_orders()
            }
            Step::Release(gate) => self.release(gate),
            Step::Exit(code) => {
                self.exit_code = *code;
                self.give_orders()
            }
            Step::Await => self.await_run(),
            Step::Expire => {
                self.processes.wait(Duration::from_secs(3 * SHORT_LEASE_SECONDS), |_| false)?;
                self.processes.record(Event::Expired)
            }
            Step::Drain(status) => self.drain(status.clone()),
            Step::Use(instance) => self.id(instance).map(|_| self.present = instance.clone()),
            Step::Bound(bound) => self.processes.record(Event::Bounded(*bound)),
        }
    }

    fn named(&self, name: &str) -> Result<(String, Operation), Halt> {
        let unknown = || Halt::Broken(format!("the schedule has spawned no `{name}`"));
        self.spawned.get(name).cloned().ok_or_else(unknown)
    }

    fn id(&self, instance: &str) -> Result<String, Halt> {
        let unknown = || Halt::Broken(format!("the schedule has made no instance `{instance}`"));
        self.instances.get(instance).cloned().ok_or_else(unknown)
    }

    fn last_reading(&self, instance: &str) -> Option<&Reading> {
        self.processes.history().last_reading(instance).map(|(_, reading)| reading)
    }

    /// A `retry` of no job stands for one of each job that has failed.
    fn expand(&self, instance: &str, operation: &Operation) -> Vec<Operation> {
        if *operation != Operation::Retry(None) {
            return vec![operation.clone()];
        }
        let jobs = self.last_reading(instance).into_iter().flat_map(Reading::jobs);
        jobs.filter(|it| it.has_failed()).map(|it| Operation::Retry(Some(it.job.clone()))).collect()
    }

    fn arguments(&self, instance: &str, operation: &Operation) -> Result<Vec<String>, Halt> {
        let own = |words: &[&str]| Ok(words.iter().map(|word| word.to_string()).collect());
        let on =
            |command: &str, rest: &[&str]| own(&[&[command, &*self.id(instance)?], rest].concat());
        match operation {
            Operation::Start(None) => own(&["start", PROGRAM]),
            Operation::Start(Some(job)) => {
                own(&["start", PROGRAM, "--input", &json!({"job": {"name": job}}).to_string()])
            }
            Operation::Step => on("step", &["--program", PROGRAM]),
            Operation::Worker => on("worker", &["--program", PROGRAM, "--provider", "fixture"]),
            Operation::Follow => own(&["worker", "--follow", "--provider", "fixture"]),
            Operation::Recover => on("recover", &[]),
            Operation::Retry(job) => {
                let job = job.as_deref().unwrap_or_default();
                let effect = self.last_reading(instance).and_then(|it| it.effect_of(job));
                let unknown = || Halt::Broken(format!("job `{job}` has no effect to retry"));
                on("retry", &[&effect.ok_or_else(unknown)?.id])
            }
            Operation::Pause => on("pause", &[]),
            Operation::Resume => on("resume", &[]),
            Operation::Cancel => on("cancel", &[]),
            Operation::Checkpoint(cut) => on("checkpoint", &["--cut-id", cut]),
            Operation::Restore(cut) => on("restore", &[cut]),
            Operation::Fork { cut: None, .. } => on("fork", &[]),
            Operation::Fork { cut: Some(cut), .. } => on("fork", &["--from", cut]),
            Operation::Signal(job) => {
                let data = json!({"name": job}).to_string();
                let signal = ["--name", "job.sent", "--data", &data, "--delivery-id", job];
                on("signal", &[&signal[..], &["--program", PROGRAM]].concat())
            }
            Operation::Issue(job) => own(&["issue", "new", "--tracker", "jobs", "--title", job]),
        }
    }

    fn call(&mut self, instance: &str, operation: &Operation) -> Result<String, Halt> {
        let words = self.arguments(instance, operation)?;
        let words: Vec<_> = ["--json"].into_iter().chain(words.iter().map(|it| &**it)).collect();
        let (instance, operation) = (instance.into(), operation.clone());
        self.processes.spawn(operation.to_string(), &words, |process| {
            Some(Event::Called { process, instance, operation })
        })
    }

    /// A command that fails is no violation, since a runtime may turn down one of several at once.
    fn finish(&mut self, process: &str, operation: &Operation) -> Result<Answer, Halt> {
        let answer = self.processes.join(process)?;
        self.processes.require(&format!("`{}`", operation.command()), operation.word(), &answer)?;
        Ok(answer)
    }

    fn run(&mut self, operation: &Operation, must_succeed: bool) -> Result<(), Halt> {
        if let Operation::Start(job) = operation {
            self.present = job.clone().unwrap_or("main".into());
        }
        for operation in self.expand(&self.present, operation) {
            let process = self.call(&self.present.clone(), &operation)?;
            let answer = self.finish(&process, &operation)?;
            if !answer.output.succeeded && must_succeed {
                return Err(Halt::Broken(format!("{operation} failed: {}", answer.complaint())));
            }
            match &operation {
                _ if !answer.output.succeeded => continue,
                Operation::Start(_) => {}
                Operation::Fork { name, .. } => self.present = name.clone(),
                _ => continue,
            }
            let made = parsed(operation.command(), &answer.output).map_err(Halt::Broken)?;
            let missing = || Halt::Broken(format!("{operation} printed no `instance_id`"));
            let id = made["instance_id"].as_str().ok_or_else(missing)?;
            self.instances.insert(self.present.clone(), id.into());
        }
        match operation {
            Operation::Issue(_) => Ok(()),
            _ => self.read(&self.present.clone()),
        }
    }

    /// The worker that was called last is the one that must begin it.
    fn await_run(&mut self) -> Result<(), Halt> {
        let worker = self.processes.history().calls().rfind(|it| it.operation.runs_effects());
        let worker =
            worker.ok_or(Halt::Broken("the schedule awaits a run with no worker".into()))?;
        let (process, operation) = (worker.process.to_string(), worker.operation.clone());
        let (before, timeout) = (self.runs_before_hold, self.processes.sandbox.timeout());
        let has_begun = |it: &Processes| it.history().runs().count() > before;
        self.processes.wait(timeout, |it| has_begun(it) || !it.is_running(&process))?;
        if has_begun(&self.processes) {
            return Ok(());
        } else if !self.processes.is_running(&process) {
            self.finish(&process, &operation)?;
        }
        self.read_all()?;
        Err(Halt::Broken(format!("{operation} began no job, though one was queued")))
    }

    /// A process that is stopped inside a transaction keeps all others out of the store, and no
    /// lease helps that. So it is let go and stopped again until a write gets through.
    fn stop(&mut self, process: &str) -> Result<(), Halt> {
        let mut patience = Duration::from_secs(1) + 4 * self.pace;
        loop {
            self.processes.signal(process, Signal::STOP);
            self.processes.record(Event::Stopped(process.into()))?;
            let write =
                self.processes.spawn("`start`".into(), &["start", "idle.whip"], |_| None)?;
            let is_prompt = self.processes.wait(patience, |it| !it.is_running(&write))?;
            if is_prompt && self.processes.join(&write)?.output.succeeded {
                return Ok(());
            }
            self.processes.record(Event::Continued(process.into()))?;
            self.processes.signal(process, Signal::CONT);
            if !is_prompt {
                self.processes.join(&write)?;
            }
            self.processes.wait(self.pace, |_| false)?;
            patience *= 2;
            if patience > 8 * self.processes.sandbox.timeout() {
                return Err(Halt::Broken(
                    "nothing can be written while a worker is stopped".into(),
                ));
            }
        }
    }

    /// Gives the runs a moment to end, so that a stopped worker has a result waiting. They may
    /// have been stopped or killed with their worker, so nothing depends on it.
    fn release(&mut self, gate: &str) -> Result<(), Halt> {
        let removed =
            std::fs::remove_file(self.processes.sandbox.folder().join(format!("gate.{gate}")));
        removed.map_err(|error| Halt::Broken(format!("cannot release `{gate}`: {error}")))?;
        let ended = |it: &Processes| {
            it.history().runs().filter(|run| it.history().has_ended(run.2)).count()
        };
        let before = ended(&self.processes);
        self.processes.wait(Duration::from_millis(500), |it| ended(it) > before).map(drop)
    }

    fn crash(&mut self, operation: &Operation) -> Result<(), Halt> {
        let instance = self.present.clone();
        for trial in 0..MOST_CRASHES {
            let process = self.call(&instance, operation)?;
            let life = self.pace.mul_f64(0.5 * 1.3_f64.powi(trial));
            self.processes.wait(life, |it| !it.is_running(&process))?;
            if !self.processes.kill(&process)? {
                self.finish(&process, operation)?;
                break;
            }
            self.read(&instance)?;
        }
        self.read(&instance)
    }

    fn race(&mut self, rounds: usize, lanes: &[Operation]) -> Result<(), Halt> {
        let mut queues = vec![];
        for (lane, operation) in lanes.iter().enumerate() {
            let instances = self.instances.keys().cycle().skip(lane);
            let instances = instances.take(rounds * self.instances.len());
            let calls = instances.flat_map(|instance| {
                self.expand(instance, operation).into_iter().map(|it| (instance.clone(), it))
            });
            queues.push((None::<(String, Operation)>, VecDeque::from_iter(calls)));
        }
        loop {
            for (running, queue) in &mut queues {
                if let Some((process, operation)) =
                    running.take_if(|it| !self.processes.is_running(&it.0))
                {
                    self.finish(&process, &operation)?;
                }
                if running.is_none()
                    && let Some((instance, operation)) = queue.pop_front()
                {
                    *running = Some((self.call(&instance, &operation)?, operation));
                }
            }
            let running: Vec<_> = queues.iter().flat_map(|(running, _)| running).collect();
            let Some((_, first)) = running.first() else { return self.read_all() };
            let timeout = self.processes.sandbox.timeout();
            if !self
                .processes
                .wait(timeout, |it| running.iter().any(|one| !it.is_running(&one.0)))?
            {
                return Err(Halt::Broken(format!("{first} gave no answer in {timeout:?}")));
            }
        }
    }

    /// The store is at rest once two rounds on end change no status, fact or effect.
    fn drain(&mut self, status: Option<String>) -> Result<(), Halt> {
        let instances = Vec::from_iter(self.instances.keys().cloned());
        let state = |harness: &Self| {
            let readings = instances.iter().filter_map(|it| harness.last_reading(it));
            Vec::from_iter(readings.map(|it| Reading { log: vec![], ..it.clone() }))
        };
        let mut idle_rounds = 0;
        for _ in 0..MOST_ROUNDS {
            let before = state(self);
            for instance in &instances {
                for operation in [Operation::Worker, Operation::Step] {
                    let process = self.call(instance, &operation)?;
                    self.finish(&process, &operation)?;
                }
            }
            self.read_all()?;
            idle_rounds = if state(self) == before { idle_rounds + 1 } else { 0 };
            if idle_rounds == 2 {
                let due = status.map(|status| (self.present.clone(), status));
                return self.processes.record(Event::Rested { due });
            }
        }
        Err(Halt::Broken(format!("the workload is not at rest after {MOST_ROUNDS} rounds")))
    }

    fn read_all(&mut self) -> Result<(), Halt> {
        Vec::from_iter(self.instances.keys().cloned()).iter().try_for_each(|it| self.read(it))
    }

    fn read(&mut self, instance: &str) -> Result<(), Halt> {
        let (id, since) = (self.id(instance)?, Instant::now());
        let mut ask = |command: &str| {
            let answer = self.processes.ask(command, &["--json", command, &id])?;
            self.processes.require(&format!("`{command}`"), command, &answer)?;
            match answer.output.succeeded {
                true => Ok(answer.output),
                false => Err(Halt::Broken(format!("`{command}` failed: {}", answer.complaint()))),
            }
        };
        let mut view = |command| parsed(command, &ask(command)?).map_err(Halt::Broken);
        let views = [view("status")?, view("facts")?, view("effects")?];
        let log = printed::read(&ask("log")?.stdout);
        let log =
            log.map_err(|problem| Halt::Broken(format!("`log` printed no log: {problem}")))?;
        self.pace = since.elapsed() / 4;
        let malformed = || Halt::Broken("`status`, `facts` or `effects` lacks a field".into());
        let reading = reading(instance, &views, log).ok_or_else(malformed)?;
        self.processes.record(Event::Read(reading))
    }
}

fn reading(
    instance: &str,
    [status, facts, effects]: &[Json; 3],
    log: Vec<printed::Printed>,
) -> Option<Reading> {
    let text = |value: &Json| value.as_str().map(String::from);
    let fact = |it: &Json| Some((text(&it["name"])?, it["value"].clone()));
    let mut facts: Vec<_> = facts.as_array()?.iter().map(fact).collect::<Option<_>>()?;
    facts.retain(|(name, _)| !name.contains('.'));
    facts.sort_by_cached_key(|(name, value)| (name.clone(), value.to_string()));
    let effect = |it: &Json| {
        let command = it["input"]["command"].as_str().unwrap_or_default();
        let job = command.strip_prefix(JOB_COMMAND).map(|job| job.trim_matches('\'').into());
        let (is_job, job) = (job.is_some(), job.or(text(&it["kind"]))?);
        Some(Effect { id: text(&it["effect_id"])?, job, is_job, status: text(&it["status"])? })
    };
    let effects = effects.as_array()?.iter().map(effect).collect::<Option<_>>()?;
    let status = text(&status["instance"]["status"])?;
    Some(Reading { instance: instance.into(), status, facts, effects, log })
}

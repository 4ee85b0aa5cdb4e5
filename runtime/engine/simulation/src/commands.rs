//! What stands in for commands: a result that comes after a while. File effects are done for real,
//! at their start.

use super::history::{Attempt, Seen};
use super::monitor::{ROWS, ticket};
use super::process::Process;
use super::world::World;
use std::cell::Cell;
use std::rc::Rc;
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::catalogue::input::{Exec, Input};
use whip_core::state::{Outcome, Requested, Settled};
use whip_core::time::Millis;
use whip_core::value::Value;
use whip_engine::clock::Clock;
use whip_engine::worker::{Runner, Task, Work};
use whip_process::Signal;
use whip_providers::facts::Facts;
use whip_providers::job::Job;
use whip_providers::ran::Ran;

/// A simulated worker rests longer than a real one, or a trial would be spent on polls that find
/// nothing.
const SHORTEST_REST_MILLIS: Millis = 100;

struct Command {
    world: Rc<World>,
    worker: Text,
    attempt: Attempt,
    claim: Option<usize>,
    end: Rc<Cell<Millis>>,
    is_stopped: Cell<bool>,
    result: Option<Ran>,
}

impl Runner for Process<'_> {
    fn start(&self, work: Work) -> std::io::Result<Box<dyn Task>> {
        let (world, request) = (self.world, work.request());
        world.count("commands");
        world
            .narrate(&self.name, || format!("starts effect {} of {}", request.id, work.instance()));
        let claim = world.monitor.borrow_mut().started(&self.name, work.instance(), request.id);
        let claim = claim.map_err(|violation| world.judge(Err(violation))).ok();
        let (instance, key) = (work.instance().into(), request.key.clone());
        let attempt = Attempt { instance, key, number: work.job.effect.attempts + 1 };
        self.observe(|| Seen::Start(attempt.clone()));
        let (length, fails) = match world.plan.commands_vary {
            true => (world.pick(&[0, 20, 200, 500, 1400]), world.chance(15)),
            false => (300, false),
        };
        let end = Rc::new(Cell::new(self.now() + length));
        self.ends.borrow_mut().push(Rc::downgrade(&end));
        let ran = if request.is(Kind::Exec) || fails {
            result(&work.job, claim.map(ticket).unwrap_or_default(), fails)
        } else {
            let (writes, ran) = (request.is(Kind::Write), work.perform());
            if writes && ran.outcome.status == Settled::Completed {
                world.count("files_written");
                let is_current = claim.is_some_and(|it| world.monitor.borrow().is_running(it));
                world.judge(world.folder.borrow_mut().wrote(is_current));
            }
            ran
        };
        let (world, worker, is_stopped) = (world.clone(), self.name.clone(), false.into());
        Ok(Box::new(Command { world, worker, attempt, claim, end, is_stopped, result: Some(ran) }))
    }

    fn rest(&self, longest: Millis) {
        let wake = self.now() + longest.max(SHORTEST_REST_MILLIS);
        self.sleep_until(self.next_end().map_or(wake, |end| end.min(wake)));
    }
}

impl Task for Command {
    fn poll(&mut self) -> Option<Ran> {
        let mut ran = self.result.take_if(|_| self.end.get() <= self.world.now.get())?;
        self.end.set(Millis::MAX);
        if self.is_stopped.get() {
            (ran.outcome.status, ran.outcome.value, ran.facts) =
                (Settled::Failed, Value::Null, Default::default());
        }
        self.world.observe(&self.worker, || Seen::End(self.attempt.clone(), ran.outcome.status));
        Some(ran)
    }

    fn stop(&self, _: Signal) {
        let soon = self.world.now.get() + 30;
        if self.result.is_some() && soon < self.end.get() {
            self.world.count("commands_stopped");
            self.is_stopped.set(true);
            self.end.set(soon);
        }
    }

    fn elapsed(&self) -> Millis {
        0
    }
}

impl Drop for Command {
    fn drop(&mut self) {
        self.world.observe(&self.worker, || Seen::Drop(self.attempt.clone()));
        self.claim.inspect(|claim| self.world.judge(self.world.monitor.borrow().dropped(*claim)));
    }
}

fn result(job: &Job, summary: Text, fails: bool) -> Ran {
    let request = &job.effect.request;
    let own = |field: &str| match field {
        "exit_code" => Value::Int(0),
        _ => Value::string("text"),
    };
    let value = if fails { Value::Null } else { request.result(own) };
    let mut facts = Facts::default();
    if let Some(class) = listed_class(request).filter(|_| !fails) {
        let fields = &job.program().classes[class].fields;
        facts = Facts::new(&class.into(), fields);
        (0..ROWS).for_each(|n| facts.push(&Value::object([("n", Value::Int(n as i64))])).unwrap());
    }
    let status = if fails { Settled::Failed } else { Settled::Completed };
    Ran { outcome: Outcome { status, summary, value }, facts, warnings: vec![] }
}

/// The class of the rows that a command with `-> each` gives.
pub(super) fn listed_class(request: &Requested) -> Option<&str> {
    let is_command = request.is(Kind::Exec);
    is_command.then(|| Exec::read(&request.input).expect("the workflows are well typed").each)?
}

//! What stands in for models, commands and packages. Each answer is a hash of all that its maker has
//! seen, so any difference that reaches it shows. File effects are really performed.

use super::draws::Draws;
use super::folder::{Folder, Place};
use super::generate::vocabulary::ALIASES;
use super::trace::{Manner, Trace};
use super::world::World;
use serde_json::json;
use std::cell::{Cell, RefCell};
use std::num::NonZero;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{fs, io};
use whip_core::Text;
use whip_core::catalogue::{Kind, input};
use whip_core::ir::Type;
use whip_core::state::{BlockCategory, Obstacle, Settled};
use whip_core::time::Millis;
use whip_core::value::Value;
use whip_engine::worker::{Runner, Task, Work};
use whip_policy::{Access, Turns, Withheld};
use whip_process::Signal;
use whip_providers::authority::file_tools;
use whip_providers::facts::Facts;
use whip_providers::job::Job;
use whip_providers::link::{Link, ToolRequest};
use whip_providers::provider::{Claim, Provider, blocked};
use whip_providers::ran::Ran;

/// How often a model looks for its tool's result. The clock stands still meanwhile, so a tool that
/// waits for a timer gives none.
const MOST_POLLS: u32 = 48;

/// Tells the engine that every model and package is there. [`StandIns`] answers for them.
#[derive(Debug)]
pub(super) struct Everything {
    /// While this holds, none is there yet.
    pub is_blocked: AtomicBool,
}

impl Provider for Everything {
    fn obstacle(&self, _: &Job) -> Option<Obstacle> {
        self.is_blocked.load(Relaxed).then(|| blocked(BlockCategory::Provider, "it is not set up"))
    }

    /// Turns then overlap, and so meet their agents' capacity.
    fn concurrency(&self, _: &Job) -> Option<NonZero<u32>> {
        Some(NonZero::<u32>::MAX)
    }

    fn perform(&self, _: &Job, _: &Claim) -> Ran {
        unreachable!("the runner answers in its place")
    }
}

pub(super) struct StandIns<'a> {
    pub world: &'a World<'a>,
    pub shared: Rc<Shared>,
}

pub(super) struct Shared {
    pub folder: Rc<Folder>,
    pub trace: RefCell<Trace>,
    /// The instance and key of each turn that is going on, oldest first.
    turns: RefCell<Vec<(Text, Text)>>,
    /// How often the worker has rested since it last started a run.
    rests: Cell<u32>,
}

impl Shared {
    pub fn new(folder: Rc<Folder>) -> Self {
        let (trace, turns, rests) = Default::default();
        Self { folder, trace, turns, rests }
    }

    /// What a program finds that opens these folders by itself.
    fn read_all(&self, places: impl IntoIterator<Item = Place>) -> String {
        let read =
            |(_, place)| fs::read_to_string(self.folder.path.join::<&str>(place).join("a.txt"));
        let contents: String = places.into_iter().filter_map(|it| read(it).ok()).collect();
        self.trace.borrow().ids.erase(&contents)
    }

    fn overwrite(&self, place: Option<Place>, text: String) -> io::Result<()> {
        let Some((handle, place)) = place else { return Ok(()) };
        self.trace.borrow_mut().see(handle, &Value::string(&*text), Manner::Written);
        fs::write(self.folder.path.join(place).join("a.txt"), text + "\n")
    }

    /// Notes what a write through a store has done, for whoever reads the folder.
    fn wrote(&self, job: &Job, store: &str, path: &str, what: &Value) {
        let root = &job.program().resources.file_stores[store].root;
        let (file, handle) = self.folder.locate(root, path).expect("a path begins with a folder");
        let mut trace = self.trace.borrow_mut();
        trace.ids.note(&fs::read_to_string(&file).unwrap_or_default());
        trace.see(handle, what, Manner::Written);
    }
}

impl Runner for StandIns<'_> {
    fn start(&self, work: Work) -> io::Result<Box<dyn Task>> {
        self.shared.rests.set(0);
        let job = &*work.job.clone();
        Ok(Box::new(Done(Some(match job.kind() {
            Some(Kind::Tell) => return Ok(Box::new(self.turn(work))),
            Some(Kind::Coerce) => self.coercion(job, &work.link),
            Some(Kind::Call) => {
                let dice = self.tell(job.target(), job);
                answer(job, self.fate(job, dice), dice)
            }
            Some(Kind::Exec) => self.command(job)?,
            _ => self.file_effect(work),
        }))))
    }

    fn rest(&self, _: Millis) {
        self.shared.rests.update(|rests| rests + 1);
    }
}

impl StandIns<'_> {
    /// Gives the dice of what a command or a package answers to the job's input.
    fn tell(&self, handle: &str, job: &Job) -> Draws {
        let mut trace = self.shared.trace.borrow_mut();
        self.world.source(handle).fork(trace.see(
            handle,
            &job.effect.request.input,
            Manner::Written,
        ))
    }

    /// These depend only on where the effect is in its program.
    fn at_site(&self, job: &Job) -> Draws {
        self.world.dice.fork(&job.effect.rule).nth(job.effect.request.site.into()).into()
    }

    /// What says whether a command or a package answers.
    fn fate(&self, job: &Job, own: Draws) -> Draws {
        if self.world.answers.fixes_other_fates { self.at_site(job) } else { own }
    }

    /// What says whether a model answers, unless its prompt does.
    fn fixed_fate(&self, job: &Job) -> Option<Draws> {
        self.world.answers.fixes_models_fates.then(|| self.at_site(job))
    }

    fn coercion(&self, job: &Job, link: &Link) -> Ran {
        let mut trace = self.shared.trace.borrow_mut();
        let prompt = trace.see(job.handle(), &job.effect.request.input, Manner::Shown);
        let mut dice = self.world.model(job.handle()).fork(prompt);
        link.add_usage(dice.below(4) as u64, 0);
        let mut ran = answer(job, self.fixed_fate(job).unwrap_or(dice), dice);
        // Its output and how it ends are released, and its usage and its reason are not.
        if self.world.answers.fixes_crossings && !job.request().marks.is_empty() {
            let summary = ran.outcome.summary;
            ran = answer(job, self.at_site(job), self.at_site(job));
            if ran.outcome.status != Settled::Completed {
                ran.outcome.summary = summary;
            }
        }
        ran
    }

    /// The folder that a program with its own access to files writes to, if any.
    fn target(&self, job: &Job) -> Option<Place> {
        let mut site = self.at_site(job).dice;
        site.among(self.world.places()).filter(|_| site.chance(50))
    }

    /// What an agent that is a program can open with its own tools: the folders that it reads, and
    /// the one that it writes. It keeps out of those that the engine withholds.
    fn reach(&self, job: &Job) -> (Vec<Place>, Option<Place>) {
        let fence =
            job.provenance.fence.as_ref().filter(|it| it.counted.turns > Some(Turns::Blind));
        let Some((access, fence)) = job.agent().and_then(file_tools).zip(fence) else {
            return Default::default();
        };
        let Withheld { secret, trusted } = fence.withheld();
        let is_outside = |withheld: &[PathBuf], (_, place): &Place| {
            !withheld.iter().any(|it| self.shared.folder.path.join(place).starts_with(it))
        };
        let may_write = access == Access::Write && fence.counted.turns >= Some(Turns::Writing);
        let is_written =
            |it: &Place| may_write && is_outside(&secret, it) && is_outside(&trusted, it);
        let read = self.world.places().filter(|it| is_outside(&secret, it));
        (read.collect(), self.target(job).filter(is_written))
    }

    /// A command that has no label opens every folder, and may write to one.
    fn command(&self, job: &Job) -> io::Result<Ran> {
        let handle = format!("exec:{}", job.effect.request.target.as_deref().unwrap_or("raw"));
        let mut dice = self.tell(&handle, job);
        if !self.world.observer.is_labelled(&handle) {
            dice = dice.fork(&self.shared.read_all(self.world.places()));
            self.shared.overwrite(self.target(job), dice.text())?;
        }
        let (mut fate, input::Exec { parse, each, .. }) = (self.fate(job, dice), job.input());
        let mut ran = answer(job, fate, dice);
        if ran.outcome.status == Settled::Completed && !parse {
            let own = json!({"exit_code": 0, "stdout": dice.text()});
            ran.outcome = job.completed("the command succeeded", &own);
            if let Some(class) = each.map(Text::from) {
                let fields = &job.program().classes[&class].fields;
                ran.facts = Facts::new(&class, fields);
                for _ in 0..fate.below(3) {
                    let row = dice.value(job.program(), &Type::Class(class.clone()));
                    ran.facts.push(&row).expect("there are few");
                }
            }
        }
        Ok(ran)
    }

    fn file_effect(&self, work: Work) -> Ran {
        let (job, rows) = (&*work.job.clone(), work.rows.clone());
        let ran = work.perform();
        let (input, is_write) =
            (&job.effect.request.input, job.is(Kind::Write) || job.is(Kind::Export));
        if is_write && ran.outcome.status == Settled::Completed {
            let what = Value::Array([input].into_iter().chain(&rows).cloned().collect());
            let hash = ran.outcome.value.field("content_hash").as_str().unwrap_or_default();
            self.shared.trace.borrow_mut().ids.note_hash(hash, &what.to_plain().to_string());
            let path = input.field("path").as_str().unwrap_or_default();
            self.shared.wrote(job, job.target(), path, &what);
        }
        ran
    }

    fn turn(&self, work: Work) -> Turn {
        let job = work.job.clone();
        self.shared.turns.borrow_mut().push((job.instance.clone(), job.key.clone()));
        let grants = job.grants().into_iter().map(|it| Use::File(it.resource, it.operation));
        let tools = job.agent().into_iter().flat_map(|it| &it.tools).cloned().map(Use::Tool);
        let mut uses: Vec<_> = grants.chain(tools).collect();
        uses.reverse();
        let mut turn = Turn {
            dice: self.world.model(job.handle()),
            fate: self.fixed_fate(&job),
            shared: self.shared.clone(),
            heard: vec![],
            uses,
            polls: 0,
            writing: None,
            is_waiting: false,
            reach: self.reach(&job),
            work,
        };
        let earlier = json!(turn.work.link.thread).to_string();
        turn.hear(format!("{earlier} {}", turn.work.request().input.to_plain()));
        turn
    }
}

/// `fate` says whether it succeeds, and `dice` all else.
fn answer(job: &Job, fate: Draws, mut dice: Draws) -> Ran {
    let summary = dice.text();
    if fate.fork("fate").chance(20) {
        let status = dice.pick(&[Settled::Failed, Settled::TimedOut]);
        // A real command has no timeout but the program's own.
        let is_endless = job.is(Kind::Exec) && job.request().timeout_seconds.is_none();
        return Ran::ended(if is_endless { Settled::Failed } else { status }, summary, Value::Null);
    }
    match job.is(Kind::Tell) {
        true => Ran::completed(summary, Value::Null),
        false => {
            let value = dice.value(job.program(), &job.request().output);
            Ran::completed("it succeeded".into(), value)
        }
    }
}

struct Done(Option<Ran>);

impl Task for Done {
    fn poll(&mut self) -> Option<Ran> {
        self.0.take()
    }

    fn stop(&self, _: Signal) {}

    fn elapsed(&self) -> Millis {
        0
    }
}

enum Use {
    /// A store, and the operation that is granted on it.
    File(Text, Text),
    Tool(Text),
}

/// A model that tries each thing that its turn is granted, and then answers.
struct Turn {
    work: Work,
    shared: Rc<Shared>,
    /// They depend on all that it has heard.
    dice: Draws,
    fate: Option<Draws>,
    heard: Vec<serde_json::Value>,
    /// The next one last.
    uses: Vec<Use>,
    /// What it reads and writes with tools of its own.
    reach: (Vec<Place>, Option<Place>),
    polls: u32,
    is_waiting: bool,
    /// The store, path and content of the write that it waits for.
    writing: Option<(Text, String, String)>,
}

impl Turn {
    fn hear(&mut self, words: String) {
        let mut trace = self.shared.trace.borrow_mut();
        let words = trace.see(self.work.job.handle(), &Value::string(words), Manner::Shown);
        self.dice = self.dice.fork(words);
        // A thread that held the words would double with each turn.
        self.heard.push(self.dice.fork("gist").text().into());
    }

    /// Turns go one at a time, once no other run is left to start. So no secret run changes the order
    /// of the others.
    fn is_next(&self) -> bool {
        let (job, turns) = (&self.work.job, self.shared.turns.borrow());
        let first = turns.iter().find(|(instance, _)| *instance == job.instance);
        self.polls > 0 || self.shared.rests.get() > 1 && first.is_some_and(|it| it.1 == job.key)
    }

    fn request(&mut self, next: Use) -> ToolRequest {
        let (store, operation) = match next {
            Use::File(store, operation) => (store, operation),
            Use::Tool(name) => {
                let tool = &self.work.job.program().children[&name];
                let inputs = tool.inputs.iter();
                let input = inputs.map(|it| (it.name.clone(), self.dice.value(tool, &it.ty)));
                return ToolRequest::Workflow { input: Value::object(input), name };
            }
        };
        let ways = ALIASES.iter().filter(|alias| *alias.name == *store);
        let path = format!("{}a.txt", self.dice.dice.among(ways).map_or("", |alias| alias.prefix));
        let file_use = match &*operation {
            "read" | "import" if self.dice.chance(20) => json!({"action": "list", "store": store}),
            "read" | "import" => json!({"action": "read", "store": store, "path": path}),
            _ => {
                let content = self.dice.text() + "\n";
                let mode = self.dice.pick(&["create", "replace", "upsert", "append"]);
                self.writing = Some((store.clone(), path.clone(), content.clone()));
                json!({"action": "write", "store": store, "path": path, "mode": mode, "content": content})
            }
        };
        ToolRequest::File(serde_json::from_value(file_use).expect("it is a file tool's call"))
    }
}

impl Task for Turn {
    fn poll(&mut self) -> Option<Ran> {
        if !self.is_next() {
            return None;
        }
        self.polls += 1;
        if self.is_waiting {
            match self.work.link.take_report() {
                None if self.polls < MOST_POLLS => return None,
                None => self.uses.clear(),
                Some(report) => {
                    if let Some((store, path, content)) =
                        self.writing.take().filter(|_| report.is_ok())
                    {
                        self.shared.wrote(&self.work.job, &store, &path, &Value::string(content));
                    }
                    self.hear(format!("{report:?}"));
                }
            }
        }
        if let Some(next) = self.uses.pop() {
            let request = self.request(next);
            self.work.link.post(request);
            self.is_waiting = true;
            return None;
        }
        let (read, written) = std::mem::take(&mut self.reach);
        if !read.is_empty() {
            self.hear(self.shared.read_all(read));
        }
        self.shared.overwrite(written, self.dice.text()).expect("the folder is there");
        let Work { job, link, .. } = &self.work;
        self.shared.turns.borrow_mut().retain(|(_, key)| *key != job.key);
        link.add_usage(self.dice.below(4) as u64, 0);
        link.extend_thread(std::mem::take(&mut self.heard), false);
        Some(answer(job, self.fate.unwrap_or(self.dice), self.dice))
    }

    fn stop(&self, _: Signal) {}

    fn elapsed(&self) -> Millis {
        0
    }
}

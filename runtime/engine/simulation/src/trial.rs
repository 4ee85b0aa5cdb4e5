//! One seed's run. Processes first compete while faults strike, and then the faults stop and all work
//! must end.

use super::folder::Folder;
use super::history::Seen;
use super::monitor::ensure;
use super::process::{Pause, Process};
use super::roles::Role;
use super::world::{Faults, Outage, Planted, Programs, Versions, World};
use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult};
use std::rc::Rc;
use std::sync::Arc;
use whip_conformance::dice::Dice;
use whip_conformance::panics::catch;
use whip_core::Text;
use whip_core::ir::Program;
use whip_core::kernel::Kernel;
use whip_core::time::Millis;
use whip_core::value::Value;
use whip_engine::clock::VirtualClock;
use whip_engine::instance::Environment;
use whip_optimized::Optimized;
use whip_reference::Reference;
use whip_store::{Append, Store, StoredProgram};

/// Each of these workflows ends, whatever the outcomes of its effects.
pub(super) const WORKFLOWS: [(&str, &str); 9] = [
    ("commands", include_str!("workflows/commands.whip")),
    ("files", include_str!("workflows/files.whip")),
    ("deadlines", include_str!("workflows/deadlines.whip")),
    ("rows", include_str!("workflows/rows.whip")),
    ("children", include_str!("workflows/children.whip")),
    ("leases", include_str!("workflows/leases.whip")),
    ("waiters", include_str!("workflows/waiters.whip")),
    ("sources", include_str!("workflows/sources.whip")),
    ("clocks", include_str!("workflows/clocks.whip")),
];

pub(super) const ROOT: &str = "ins_root";

/// Work must end this soon after the faults stop. It is longer than a follower ever waits after
/// errors.
const LONGEST_RECOVERY_MILLIS: Millis = 200_000;

/// More moves than this at one moment are a livelock.
const MOST_MOVES: u32 = 20_000;

const STACK_BYTES: usize = 4 << 20;

#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub dice: Dice,
    pub workflow: usize,
    pub kernel: fn(Arc<Program>) -> Box<dyn Kernel>,
    pub snapshot_interval: u64,
    pub faults: Faults,
    pub outages: [Option<Outage>; 2],
    /// Whether followers hear of others' writes.
    pub rings: bool,
    pub commands_vary: bool,
    /// A bit for each operation that operators use.
    pub operations: u64,
    pub faulty_millis: Millis,
    pub roles: &'static [Role],
    /// The role that must finish all that the faults have left undone.
    pub finisher: Role,
    pub narrated: bool,
    pub planted: Option<Planted>,
}

impl Plan {
    pub fn of(seed: u64) -> Self {
        use Role::*;
        let mut dice = Dice::new(seed).split();
        let role_sets: [&[Role]; 5] = [
            &[Stepper, Stepper, Worker, Worker, Worker, Operator],
            &[Dev, Dev, Operator],
            &[Follower, Follower, Operator],
            &[Follower, Stepper, Worker, Operator, Operator],
            &[Dev, Worker, Follower],
        ];
        let kernels: [fn(_) -> Box<dyn Kernel>; 2] =
            [|it| Box::new(Optimized::new(it)), |it| Box::new(Reference::new(it))];
        let (mut end, count) = (0, dice.pick(&[0, 0, 0, 0, 1, 2]));
        let outages = [0, 1].map(|number| {
            (number < count).then(|| {
                let start = end + dice.pick(&[10, 150, 450, 1250]);
                end = start + dice.pick(&[400, 1500, 4000]);
                Outage { start, end, is_lock: dice.chance(50) }
            })
        });
        // Only a worker that has met no other fault must keep its runs through an outage.
        let faults = if count > 0 && dice.chance(60) { 0 } else { dice.roll() | dice.roll() };
        Self {
            outages,
            rings: dice.chance(50),
            workflow: dice.below(WORKFLOWS.len()),
            kernel: dice.pick(&kernels),
            snapshot_interval: dice.pick(&[0, 0, 0, 4]),
            faults: Faults::Among(faults),
            commands_vary: true,
            operations: dice.roll(),
            faulty_millis: end + dice.pick(&[1000, 3000, 5000]),
            roles: dice.pick(&role_sets),
            finisher: dice.pick(&[Steady, Sweeper, Recoverer]),
            narrated: false,
            planted: None,
            dice,
        }
    }

    pub fn operations(&self) -> Vec<&'static str> {
        let groups: [&[_]; 7] = [
            &["revise"],
            &["fork"],
            &["pause", "resume", "resume"],
            &["recover"],
            &["checkpoint", "restore"],
            &["checkpoint", "restore"],
            &["cancel", "retry", "retry"],
        ];
        let chosen = (0..).zip(groups).filter(|(bit, _)| self.operations >> bit & 1 == 1);
        chosen.flat_map(|(_, group)| group.iter().copied()).chain(["retry"]).collect()
    }
}

/// A place for one process of a role. When its process ends, another takes it.
struct Slot {
    role: Role,
    wake: Millis,
    process: Option<(Text, Coroutine<(), Pause, ()>)>,
}

impl Slot {
    fn new(role: Role) -> Self {
        Self { role, wake: 0, process: None }
    }
}

/// Keeps between seeds what is slow to make, and has no bearing on a run.
pub(super) struct Simulator {
    compiled: Vec<Versions>,
    folder: tempfile::TempDir,
    programs: Programs,
    stacks: Vec<DefaultStack>,
}

impl Simulator {
    pub fn new() -> Self {
        let compile = |source: String| {
            let compiled = whip_compiler::compile(&source, Some("Main"));
            let program = compiled.program.unwrap_or_else(|| panic!("{:?}", compiled.diagnostics));
            (source, Arc::new(program))
        };
        let versions = |(_, source): (_, &str)| {
            Rc::new([source.into(), source.replace("exec \"", "exec \"new ")].map(compile))
        };
        Self {
            compiled: WORKFLOWS.map(versions).into(),
            folder: Folder::make(),
            programs: Programs::default(),
            stacks: vec![],
        }
    }

    pub fn run(&mut self, plan: &Plan) -> Rc<World> {
        let world = &Rc::new(World::new(
            *plan,
            self.compiled[plan.workflow].clone(),
            self.programs.clone(),
            self.folder.path(),
        ));
        self.start(world);
        let steady = (plan.finisher == Role::Steady).then_some(&Role::Steady);
        let feeder = (WORKFLOWS[plan.workflow].0 == "sources").then_some(&Role::Feeder);
        let mut slots: Vec<_> =
            plan.roles.iter().chain(steady).chain(feeder).copied().map(Slot::new).collect();
        self.play(world, &mut slots, plan.faulty_millis);

        // All the work may be over before an outage is.
        world.advance(
            plan.outages.iter().flatten().fold(world.now.get(), |now, it| now.max(it.end)),
        );
        world.is_calm.set(true);
        world.narrate("everyone", || "the calm begins".into());
        slots.drain(..plan.roles.len()).for_each(|mut slot| self.kill(world, &mut slot));
        slots.push(Slot::new(Role::Resumer));
        slots.extend((plan.finisher == Role::Recoverer).then(|| Slot::new(Role::Recoverer)));
        slots.extend(steady.is_none().then(|| Slot::new(Role::Sweeper)));
        self.play(world, &mut slots, plan.faulty_millis + LONGEST_RECOVERY_MILLIS);
        slots.iter_mut().for_each(|slot| self.kill(world, slot));

        world.judge(world.monitor.borrow().all_has_ended(&world.workspace, world.now.get()));
        world.judge(world.folder.borrow().follows_the_log());
        let clock = &VirtualClock::starting_at(world.now.get());
        let environment = Environment { store: Some(&world.store), clock, kernel: &plan.kernel };
        if world.violation.borrow().is_none() {
            world.judge(world.monitor.borrow().reopens(environment));
        }
        world.clone()
    }

    fn start(&self, world: &World) {
        let (source, program) = &world.versions[0];
        let version = whip_core::keys::version_key(&program.workflow, source);
        let programs = &[StoredProgram::new(&version, source, program)];
        let input = Value::Object(Default::default());
        let start = whip_core::command::Command::Start { instance: ROOT.into(), version, input };
        let mut events = vec![];
        Reference::new(program.clone()).execute(&start, &mut events).expect("it takes no input");
        let append = Append {
            instance: ROOT,
            expected: 0,
            occurred_at: 0,
            programs,
            events: &events,
            metadata: &[(format!("provenance/{ROOT}"), Some("{}".into()))],
            ..Append::default()
        };
        world.store.append(&append).expect("the store is empty");
        world.appended(&"start".into(), &append, true);
    }

    /// Runs the processes until that moment, a violation, or the end of all work.
    fn play(&mut self, world: &Rc<World>, slots: &mut [Slot], until: Millis) {
        let mut moves = 0;
        while world.violation.borrow().is_none() {
            let next = slots.iter().map(|slot| slot.wake).min().unwrap_or(Millis::MAX);
            if next > world.now.get() {
                if next > until || world.monitor.borrow().is_over(&world.workspace, world.now.get())
                {
                    return;
                }
                moves = 0;
                world.advance(next);
            }
            moves += 1;
            world.judge(ensure(moves < MOST_MOVES, "RunsEnd", || "the clock stands still".into()));
            let awake = slots.iter_mut().filter(|slot| slot.wake <= world.now.get());
            let slot = world.dice.borrow_mut().among(awake).expect("one woke first");
            self.resume(world, slot);
        }
    }

    fn resume(&mut self, world: &Rc<World>, slot: &mut Slot) {
        let role = slot.role;
        let (name, process) = slot.process.get_or_insert_with(|| {
            let name = Text::from(format!("{role:?} {}", world.count("processes")));
            let stack = self.stacks.pop().map_or_else(|| DefaultStack::new(STACK_BYTES), Ok);
            let (world, own) = (world.clone(), name.clone());
            let live = move |yielder: &_, ()| {
                Process::new(&world, own, yielder, role != Role::Steady).live(role)
            };
            (name, Coroutine::with_stack(stack.expect("there is memory for a stack"), live))
        });
        match catch(|| process.resume(())) {
            Ok(CoroutineResult::Yield(Pause::Until(moment))) => return slot.wake = moment,
            Ok(_) => {}
            Err(panic) => world.judge(ensure(false, "NoError", || format!("{name}: {panic}"))),
        }
        self.kill(world, slot);
        slot.wake = match role {
            Role::Resumer | Role::Recoverer | Role::Feeder => Millis::MAX,
            _ => world.next_beat(&[1, 2, 4, 6]),
        };
    }

    /// Ends a process as `kill -9` does: the runtime writes nothing as it unwinds.
    fn kill(&mut self, world: &World, slot: &mut Slot) {
        if let Some((name, mut process)) = slot.process.take() {
            world.observe(&name, || Seen::Exit);
            world.monitor.borrow_mut().troubled.insert(name);
            process.force_unwind();
            self.stacks.push(process.into_stack());
        }
    }
}

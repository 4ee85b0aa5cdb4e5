//! One seed's run. Processes first compete while faults strike, and then the faults stop and all work
//! must end.

use super::monitor::ensure;
use super::process::{Pause, Process};
use super::roles::Role;
use super::world::{Faults, Programs, World};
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
pub(super) const WORKFLOWS: [(&str, &str); 6] = [
    ("commands", include_str!("workflows/commands.whip")),
    ("files", include_str!("workflows/files.whip")),
    ("deadlines", include_str!("workflows/deadlines.whip")),
    ("rows", include_str!("workflows/rows.whip")),
    ("children", include_str!("workflows/children.whip")),
    ("leases", include_str!("workflows/leases.whip")),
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
    pub commands_vary: bool,
    /// A bit for each operation that operators use.
    pub operations: u64,
    pub faulty_millis: Millis,
    pub roles: &'static [Role],
    /// The role that must finish all that the faults have left undone.
    pub finisher: Role,
    pub narrated: bool,
    /// The store says that a claim is written before it is.
    #[cfg(test)]
    pub claims_late: bool,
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
        Self {
            workflow: dice.below(WORKFLOWS.len()),
            kernel: dice.pick(&kernels),
            snapshot_interval: dice.pick(&[0, 0, 0, 4]),
            faults: Faults::Among(dice.roll() | dice.roll()),
            commands_vary: true,
            operations: dice.roll(),
            faulty_millis: dice.pick(&[1000, 3000, 5000]),
            roles: dice.pick(&role_sets),
            finisher: dice.pick(&[Steady, Sweeper, Recoverer]),
            narrated: false,
            #[cfg(test)]
            claims_late: false,
            dice,
        }
    }

    pub fn operations(&self) -> Vec<&'static str> {
        let groups: [&[_]; 5] = [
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
    compiled: Vec<Arc<Program>>,
    programs: Programs,
    stacks: Vec<DefaultStack>,
}

impl Simulator {
    pub fn new() -> Self {
        let compile = |(name, source)| {
            let compiled = whip_compiler::compile(source, Some("Main"));
            Arc::new(
                compiled.program.unwrap_or_else(|| panic!("{name}: {:?}", compiled.diagnostics)),
            )
        };
        Self {
            compiled: WORKFLOWS.map(compile).into(),
            programs: Programs::default(),
            stacks: vec![],
        }
    }

    pub fn run(&mut self, plan: &Plan) -> Rc<World> {
        let world = &Rc::new(World::new(*plan, self.programs.clone()));
        self.start(world);
        let steady = (plan.finisher == Role::Steady).then_some(&Role::Steady);
        let mut slots: Vec<_> = plan.roles.iter().chain(steady).copied().map(Slot::new).collect();
        self.play(world, &mut slots, plan.faulty_millis);

        world.is_calm.set(true);
        world.narrate("everyone", || "the calm begins".into());
        slots.drain(..plan.roles.len()).for_each(|mut slot| self.kill(world, &mut slot));
        slots.push(Slot::new(Role::Resumer));
        slots.extend((plan.finisher == Role::Recoverer).then(|| Slot::new(Role::Recoverer)));
        slots.extend(steady.is_none().then(|| Slot::new(Role::Sweeper)));
        self.play(world, &mut slots, plan.faulty_millis + LONGEST_RECOVERY_MILLIS);
        slots.iter_mut().for_each(|slot| self.kill(world, slot));

        world.judge(world.monitor.borrow().all_has_ended(&world.workspace));
        let clock = &VirtualClock::starting_at(world.now.get());
        let environment = Environment { store: Some(&world.store), clock, kernel: &plan.kernel };
        if world.violation.borrow().is_none() {
            world.judge(world.monitor.borrow().reopens(environment));
        }
        world.clone()
    }

    fn start(&self, world: &World) {
        let (program, source) =
            (&self.compiled[world.plan.workflow], WORKFLOWS[world.plan.workflow].1);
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
        world.judge(world.monitor.borrow_mut().appended(
            &"start".into(),
            &append,
            Some(program.clone()),
        ));
    }

    /// Runs the processes until that moment, a violation, or the end of all work.
    fn play(&mut self, world: &Rc<World>, slots: &mut [Slot], until: Millis) {
        let mut moves = 0;
        while world.violation.borrow().is_none() {
            let next = slots.iter().map(|slot| slot.wake).min().unwrap_or(Millis::MAX);
            if next > world.now.get() {
                if next > until || world.monitor.borrow().is_over(&world.workspace) {
                    return;
                }
                (moves, _) = (0, world.now.replace(next));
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
            Role::Resumer | Role::Recoverer => Millis::MAX,
            _ => world.next_beat(&[1, 2, 4, 6]),
        };
    }

    /// Ends a process as `kill -9` does: the runtime writes nothing as it unwinds.
    fn kill(&mut self, world: &World, slot: &mut Slot) {
        if let Some((name, mut process)) = slot.process.take() {
            world.monitor.borrow_mut().troubled.insert(name);
            process.force_unwind();
            self.stacks.push(process.into_stack());
        }
    }
}

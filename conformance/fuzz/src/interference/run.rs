//! One run of a case on the real engine, with its store and workspace in memory.
//!
//! The clock is simulated, and beats once a second. In each tick every instance gets one step and one
//! worker pass, in which whatever can be performed takes no time.

use super::folder::Folder;
use super::generate::vocabulary::INSTANCES;
use super::operator::{self, LAST_ACT, Operator};
use super::programs::{Compiled, Programs};
use super::stand_ins::{Everything, Shared, StandIns};
use super::trace::{Tick, Trace};
use super::world::{ARRIVAL_TICKS, World};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use whip_core::catalogue::Kind;
use whip_core::command::{CancelPolicy, Refusal};
use whip_core::ir::Target;
use whip_core::kernel::Kernel;
use whip_core::time::Millis;
use whip_engine::Error;
use whip_engine::clock::{Clock, VirtualClock};
use whip_engine::driver::Driver;
use whip_engine::inbox::Reply;
use whip_engine::instance::{Environment, Instance, Stepped};
use whip_engine::providers::Providers;
use whip_engine::revision::Candidate;
use whip_engine::worker::Worker;
use whip_optimized::Optimized;
use whip_providers::exec;
use whip_store::workspace::Workspace;
use whip_store::{SqlStore, Store};

/// 2020-01-01T09:00:00Z.
const START: Millis = 1_577_869_200_000;
const BEAT: Millis = 1000;
const LAST_TICK: Tick = 24;

/// A run that fires more rules, or makes a longer text, feeds on itself and is given up.
const MOST_FIRINGS: u64 = 200;
const MOST_BYTES: usize = 1 << 14;

/// Sizes are checked between these, so no text that doubles grows far past [`MOST_BYTES`].
const FIRINGS_AT_ONCE: u64 = 8;
const DESCENDANTS_FIRINGS_IN_A_TICK: u64 = 16;

fn moment(tick: Tick) -> Millis {
    START + tick as Millis * BEAT
}

struct Run<'a> {
    programs: &'a Programs,
    world: &'a World<'a>,
    store: &'a SqlStore,
    workspace: &'a Workspace,
    shared: &'a Shared,
    driver: Driver<'a>,
    roots: Vec<Instance<'a>>,
    stepped: Stepped,
    /// How many of the inbox's questions people have read.
    questions_read: usize,
}

pub(super) fn run(
    programs: &Programs,
    world: &World,
    folder: &Rc<Folder>,
) -> Result<Trace, String> {
    world.fill(folder).map_err(|why| format!("cannot fill the scratch folder: {why}"))?;
    let stand_ins = StandIns { world, shared: Rc::new(Shared::new(folder.clone())) };
    play(programs, &stand_ins).map_err(|error| error.to_string())?;
    Ok(stand_ins.shared.trace.take())
}

fn play(programs: &Programs, stand_ins: &StandIns) -> Result<(), Error> {
    let (store, workspace) = (&SqlStore::in_memory(), &Workspace::default());
    let (clock, StandIns { world, shared }) = (VirtualClock::starting_at(START), stand_ins);
    let kernel = |program| Box::new(Optimized::new(program)) as Box<dyn Kernel>;
    let environment = Environment { store: Some(store), clock: &clock, kernel: &kernel };
    let is_hosted = programs.has(|it| it.is(Kind::Exec) && matches!(it.target, Target::Named(_)));
    let manifest = is_hosted.then(|| shared.folder.manifest.clone());
    let everything = Arc::new(Everything { is_blocked: false.into() });
    let providers = Providers {
        real: Some(everything.clone()),
        exec: exec::Policy { manifest, ..exec::Policy::allowing_all() },
        directory: shared.folder.path.clone(),
        ..Providers::default()
    };
    let mut driver = Driver::new(environment, workspace, providers);
    driver.worker = Worker::new("worker".into(), stand_ins);
    (driver.without, driver.files_are_whole) = (world.without, true);
    let (roots, stepped, questions_read) = Default::default();
    let mut run =
        Run { programs, world, store, workspace, shared, driver, roots, stepped, questions_read };
    run.start(environment)?;
    for tick in 0..=LAST_TICK {
        clock.sleep_until(moment(tick));
        shared.trace.borrow_mut().now = tick;
        everything
            .is_blocked
            .store(programs.operator == Some(Operator::Blocks) && tick < LAST_ACT, Relaxed);
        match run.tick(tick)? {
            None => shared.trace.borrow_mut().given_up = Some(tick),
            Some(true) => continue,
            Some(false) => {}
        }
        break;
    }
    Ok(())
}

impl<'a> Run<'a> {
    fn start(&mut self, environment: Environment<'a>) -> Result<(), Error> {
        let Programs { program, peer, .. } = self.programs;
        // An instance never keeps itself out of a lease.
        let odds = if program.root.resources.leases.is_empty() { 4 } else { 60 };
        let twin = self.world.dice.fork("twin").chance(odds).then_some(program);
        for Compiled { workflows, .. } in self.programs.all() {
            let mut programs = workflows.iter().map(|it| &it.program);
            programs.try_for_each(|it| self.world.stock(it, self.workspace, START))?;
        }
        for (id, compiled) in INSTANCES.into_iter().zip([Some(program), twin, peer.as_ref()]) {
            let Some(Compiled { source, root, workflows }) = compiled else { continue };
            let (input, file) = (self.world.input(root, id), Path::new("main.whip"));
            self.driver.given_id = Some(id.into());
            let terms = (self.world.terms, &workflows[..]);
            let started =
                self.driver.start_under(terms, environment, root.clone(), (source, file), input);
            self.roots.push(started?);
        }
        Ok(())
    }

    /// Says whether anything may still happen, unless the run is given up.
    fn tick(&mut self, tick: Tick) -> Result<Option<bool>, Error> {
        let mut goes_on = self.arrive(tick)?;
        for at in 0..self.roots.len() {
            let operator = self.programs.operator.filter(|_| at == 0);
            goes_on |= operator.is_some() && tick <= LAST_ACT;
            let before = operator
                .map_or(Ok(()), |it| it.before_step(tick, &mut self.driver, &mut self.roots[0]));
            if !operator::goes_on(before)? || !self.come_to_rest(at)? {
                return Ok(None);
            }
            let after = operator
                .map_or(Ok(()), |it| it.after_step(tick, &mut self.driver, &mut self.roots[0]));
            if !operator::goes_on(after)? {
                return Ok(None);
            }
            self.driver.descendants = Stepped::default();
            self.driver.max_firings = DESCENDANTS_FIRINGS_IN_A_TICK;
            let pass = self.driver.work(&mut self.roots[at])?;
            if self.driver.descendants.limited {
                return Ok(None);
            }
            goes_on |= pass.moved || pass.wake.is_some();
        }
        if !self.is_within_bounds()? {
            return Ok(None);
        }
        let goes_on = goes_on || self.questions_read < self.store.questions(None)?.len();
        Ok(Some(goes_on || self.has_expiring_claim(tick)?))
    }

    /// Says whether anything came, or may still come.
    fn arrive(&mut self, tick: Tick) -> Result<bool, Error> {
        let has_answers = self.answer_questions()?;
        if tick < ARRIVAL_TICKS {
            self.world.file_issues(self.workspace, tick, moment(tick))?;
            for root in &mut self.roots {
                root.catch_up()?;
                if !root.lifecycle().is_finished() {
                    self.world.deliver(root, tick, moment(tick))?;
                }
            }
        }
        let mut dice = self.world.dice.fork("revision");
        let revised_at = dice.within(1..5);
        let Some(Compiled { source, root: program, workflows }) = &self.programs.revision else {
            return Ok(has_answers || tick + 1 < ARRIVAL_TICKS);
        };
        if tick == revised_at {
            let cancel = dice.pick(&[CancelPolicy::Keep, CancelPolicy::Keep, CancelPolicy::Queued]);
            let (renames, terms, principal) = (&[], None, None);
            let candidate =
                Candidate { program, source, renames, cancel, workflows, terms, principal };
            // It must also pass with all that earlier turns could open, which only the engine knows.
            let had_file_tools = self.programs.program.source.contains("agent rover");
            match self.driver.revise(&mut self.roots[0], candidate, false) {
                Err(Error::Denied { .. }) if had_file_tools => {}
                Err(Error::Refused(Refusal::Finished)) => {}
                revised => drop(revised?),
            }
        }
        Ok(has_answers || tick < revised_at.max(ARRIVAL_TICKS))
    }

    /// People read each question a tick after it was posted, and answer most.
    fn answer_questions(&mut self) -> Result<bool, Error> {
        let questions = self.store.questions(None)?;
        let read = std::mem::replace(&mut self.questions_read, questions.len());
        for (number, question) in questions.iter().skip(read) {
            let prompt = self.shared.trace.borrow().ids.erase(&question.prompt);
            let mut dice = self.world.source("human").fork(&prompt);
            let mut fate =
                if self.world.answers.fixes_other_fates { self.world.dice.into() } else { dice };
            let (choice, text) = (question.choices.get(dice.below(2)), dice.text());
            let reply = Reply { choice: choice.map(|it| &**it), text: Some(&text), by: "someone" };
            match fate.chance(85).then(|| self.driver.answer(&format!("Q-{number}"), reply)) {
                // It has been withdrawn.
                None | Some(Ok(_) | Err(Error::Declined(_))) => {}
                Some(Err(error)) => return Err(error),
            }
        }
        Ok(read < questions.len())
    }

    /// False if the run has grown past its bounds.
    fn come_to_rest(&mut self, at: usize) -> Result<bool, Error> {
        loop {
            self.driver.max_firings = self.stepped.firings + FIRINGS_AT_ONCE;
            self.driver.step(&mut self.roots[at], &mut self.stepped)?;
            if !self.stepped.limited {
                return Ok(true);
            }
            if !self.is_within_bounds()? {
                return Ok(false);
            }
        }
    }

    fn is_within_bounds(&mut self) -> Result<bool, Error> {
        let mut trace = self.shared.trace.borrow_mut();
        trace.follow(self.store, self.programs, self.world.observer)?;
        Ok(self.stepped.firings < MOST_FIRINGS && trace.longest < MOST_BYTES)
    }

    /// Its issue becomes ready again, and nothing wakes an instance for that.
    fn has_expiring_claim(&self, tick: Tick) -> Result<bool, Error> {
        let Some(tracker) = self.workspace.existing_tracker()? else { return Ok(false) };
        let issues = tracker.list(None, moment(tick))?;
        Ok(issues.iter().filter_map(|issue| issue.claim.as_ref()).any(|it| it.expires_at.is_some()))
    }
}

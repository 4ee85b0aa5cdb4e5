//! Runs cases on an implementation: our kernels, a binary or an adapter.

use crate::adapter::{Adapter, Fault, FaultKind, Pool, Source, Unjudged};
use crate::differential::{MakeKernel, Recording, Subject};
use crate::faults::NEEDS_A_BINARY;
use crate::features::Feature;
use crate::gate::Declared;
use crate::report::Judged;
use crate::suite::{Binary, Case, Codes, Entry, Tier, Verdict};
use crate::{parallel, scale};
use std::ops::ControlFlow;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;
use whip_core::ir::Program;
use whip_core::kernel::Kernel;

pub type SharedKernel = Rc<dyn Fn(Arc<Program>) -> Box<dyn Kernel>>;

/// Runs a case through our own command line, on the given kernel. Only the `whip` command can
/// supply it, since the command line is above this crate.
pub type Sandbox = fn(&Case, SharedKernel) -> Verdict;

pub enum Implementation {
    Kernels(Vec<OwnKernel>),
    /// `given` is the path as the user wrote it.
    Binary {
        given: String,
        binary: Binary,
    },
    Adapter(Pool),
}

pub struct OwnKernel {
    pub name: &'static str,
    pub new: fn(Arc<Program>) -> Box<dyn Kernel>,
    /// What a recording compares with the oracle.
    pub compared: MakeKernel,
    /// Whether the oracle runs in it, which is too slow for the `scale` tier.
    pub has_oracle: bool,
}

impl Implementation {
    /// Only an adapter declares anything.
    pub fn declared(&self) -> Option<&Declared> {
        match self {
            Self::Adapter(pool) => Some(pool.declared()),
            _ => None,
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::Kernels(kernels) => {
                kernels.iter().map(|kernel| kernel.name).collect::<Vec<_>>().join(" and ")
            }
            Self::Binary { given, .. } => given.clone(),
            Self::Adapter(pool) => pool.command().into(),
        }
    }
}

pub struct Runner {
    pub implementation: Implementation,
    pub sandbox: Sandbox,
    pub codes: Codes,
    pub jobs: usize,
}

impl Runner {
    /// Judges the cases, and shows each to `progress`. `rerun` gives the command that runs one again.
    pub fn run<'a>(
        &self,
        entries: &[&'a Entry],
        rerun: impl Fn(&Entry) -> String + Sync,
        progress: impl Fn(&Judged) + Sync,
    ) -> Result<Vec<Judged<'a>>, String> {
        let judge = |entry: &'a Entry| {
            let started = Instant::now();
            let verdicts = self.verdicts(entry);
            let judged = Judged { entry, verdicts, took: started.elapsed(), rerun: rerun(entry) };
            // The report needs the features, and here they are worked out on every core.
            entry.features();
            progress(&judged);
            judged
        };
        let mut all = vec![];
        parallel::in_order(entries.iter().copied(), self.jobs, judge, |judged| {
            all.push(judged);
            ControlFlow::Continue(())
        })?;
        Ok(all)
    }

    /// There is a verdict for each kernel, under its name.
    pub fn verdicts(&self, entry: &Entry) -> Vec<(&'static str, Verdict)> {
        match &self.implementation {
            Implementation::Kernels(kernels) => {
                let judge = |kernel: &OwnKernel| match entry.case.recording() {
                    Some(recording) => replayed(&recording, Subject::Kernel(kernel.compared)),
                    None if entry.tier() == Tier::Faults => Verdict::Skipped(NEEDS_A_BINARY.into()),
                    None => (self.sandbox)(&entry.case, Rc::new(kernel.new)),
                };
                let is_able = |it: &&OwnKernel| !it.has_oracle || entry.tier() != Tier::Scale;
                let able: Vec<_> = kernels.iter().filter(is_able).collect();
                if able.is_empty() {
                    let skipped = Verdict::Skipped("the oracle is too slow for this size".into());
                    return vec![(kernels[0].name, skipped)];
                }
                able.into_iter().map(|kernel| (kernel.name, judge(kernel))).collect()
            }
            Implementation::Binary { binary, .. } => {
                vec![("whip", binary.examine(entry, self.codes))]
            }
            Implementation::Adapter(pool) if entry.tier() == Tier::Scale => {
                vec![("adapter", at_scale(entry, pool).unwrap_or_else(of_fault))]
            }
            Implementation::Adapter(pool) => {
                let verdict = pool.with(|adapter| on_adapter(self, entry, adapter)).flatten();
                vec![("adapter", verdict.unwrap_or_else(of_fault))]
            }
        }
    }
}

fn replayed(case: &Recording, subject: Subject) -> Verdict {
    let trial = crate::differential::run(case, &mut Some(case.schedule.clone()), subject);
    let cause = trial.cause.map_or(String::new(), |cause| cause + ": ");
    trial.divergence.map_or(Verdict::Passed, |it| Verdict::failed(cause + &it.report))
}

fn on_adapter(runner: &Runner, entry: &Entry, adapter: &Adapter) -> Result<Verdict, Fault> {
    if entry.tier() == Tier::Faults {
        return Ok(Verdict::Skipped(NEEDS_A_BINARY.into()));
    }
    let is_checked = entry.case.examine_front_end(adapter, runner.sandbox)?;
    let verdict = match is_checked && !adapter.has_kernel() && !entry.case.is_about_checking() {
        // The case has run on the adapter's IR, and that is all that it can do.
        true if adapter.features().contains(&Feature::Compile) => Verdict::Passed,
        _ => as_expected(runner, entry, adapter).unwrap_or_else(of_fault),
    };
    Ok(if is_checked { verdict.after_check() } else { verdict })
}

fn as_expected(runner: &Runner, entry: &Entry, adapter: &Adapter) -> Result<Verdict, Fault> {
    let case = &entry.case;
    // A rejected program has no IR to tell its features, so `check` must know the whole language.
    if case.is_about_checking() {
        adapter.require([Feature::StaticChecks].into())?;
        return checked(case, entry, adapter, case.sent(), runner.codes);
    }
    if !adapter.has_kernel() {
        return Ok(Verdict::Skipped("the adapter has no kernel".into()));
    }
    adapter.require(entry.features().clone())?;
    if let Some(recording) = case.recording() {
        return Ok(replayed(&recording, Subject::Adapter(adapter)));
    }
    let source = case.sent();
    let shared = adapter.clone();
    let verdict =
        (runner.sandbox)(case, Rc::new(move |program| shared.kernel(program, source.clone())));
    match adapter.conclude(verdict.clone().into_result()) {
        Ok(()) => Ok(Verdict::Passed),
        // The case's own verdict says the same, and has a diff.
        Err(fault) if fault.cause == "expectation" => Ok(verdict),
        Err(fault) => Err(fault),
    }
}

fn at_scale(entry: &Entry, pool: &Pool) -> Result<Verdict, Fault> {
    if !pool.declared().has_kernel {
        return Ok(Verdict::Skipped("the adapter has no kernel".into()));
    }
    pool.with(|adapter| adapter.require(entry.features().clone())).flatten()?;
    let case = &entry.case;
    let compiled = case.with_bundle(&case.source, |bundle, options| bundle.compile(options));
    let Some(program) = compiled.program else {
        return Ok(Verdict::failed("the case's program does not compile".to_string()));
    };
    let started = Unjudged::start(pool.command(), pool.timeout(), &program, case.sent())?;
    let adapter = started.map_err(|lacking| {
        Fault::difference("unrepeatable", format!("a second process does not declare `{lacking}`"))
    })?;
    scale::observe(case, adapter).map(|ending| case.examine_ending(ending))
}

/// It is the adapter's compiler that must accept or reject the program, not ours.
fn checked(
    case: &Case,
    entry: &Entry,
    adapter: &Adapter,
    source: Source,
    codes: Codes,
) -> Result<Verdict, Fault> {
    if !case.description.check_args.is_empty()
        || [Feature::Packages, Feature::Policies].iter().any(|it| entry.features().contains(it))
    {
        let reason = "the protocol's `check` takes no flags and no packages";
        return Ok(Verdict::Skipped(reason.into()));
    }
    Ok(case.examine_check(adapter.check(source)?, codes))
}

fn of_fault(fault: Fault) -> Verdict {
    match fault.kind {
        FaultKind::Unsupported => Verdict::Skipped(fault.report),
        _ => Verdict::failed(fault.to_string()),
    }
}

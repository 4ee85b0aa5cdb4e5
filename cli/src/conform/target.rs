//! What a run judges, and how each kind of case is put to it.

use super::{Arguments, sandbox};
use crate::cli::KernelChoice;
use std::time::Duration;
use whip_conformance::adapter::{Adapter, Fault, FaultKind, Source};
use whip_conformance::features::Feature;
use whip_conformance::fuzz::{self, Subject};
use whip_conformance::suite::{Binary, Body, Case, Codes, Entry, Verdict};

pub enum Target {
    Kernels(Vec<KernelChoice>),
    Binary { given: String, binary: Binary },
    Adapter { command: String, timeout: Duration },
}

impl Target {
    pub fn new(arguments: &Arguments, kernel: Option<KernelChoice>) -> Result<Self, String> {
        let timeout = arguments.timeout;
        match (&arguments.whip, &arguments.adapter, kernel) {
            (None, None, Some(chosen)) => Ok(Self::Kernels(vec![chosen])),
            (None, None, None) => {
                Ok(Self::Kernels(vec![KernelChoice::Reference, KernelChoice::Optimized]))
            }
            (_, _, Some(_)) => Err("--kernel cannot be used with --whip or --adapter".into()),
            (Some(path), _, None) => {
                let binary = Binary::locate(path, timeout)?;
                Ok(Self::Binary { given: path.display().to_string(), binary })
            }
            (None, Some(command), None) => match Adapter::start(command, timeout) {
                Ok(_) => Ok(Self::Adapter { command: command.clone(), timeout }),
                Err(fault) => Err(format!("the adapter does not start: {fault}")),
            },
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::Kernels(kernels) => {
                kernels.iter().map(|kernel| kernel.name()).collect::<Vec<_>>().join(" and ")
            }
            Self::Binary { given: name, .. } | Self::Adapter { command: name, .. } => name.clone(),
        }
    }

    /// A verdict for each kernel. `running` keeps this thread's adapter from one case to the next.
    pub fn judge(
        &self,
        entry: &Entry,
        codes: Codes,
        running: &mut Option<Adapter>,
    ) -> Vec<(&'static str, Verdict)> {
        match self {
            Self::Kernels(kernels) => {
                kernels.iter().map(|kernel| (kernel.name(), on_kernel(entry, *kernel))).collect()
            }
            Self::Binary { binary, .. } => vec![("whip", binary.examine(entry, codes))],
            Self::Adapter { command, timeout } => {
                let adapter = running.take().map_or_else(|| Adapter::start(command, *timeout), Ok);
                let verdict = adapter.and_then(|it| on_adapter(entry, running.insert(it), codes));
                vec![("adapter", verdict.unwrap_or_else(of_fault))]
            }
        }
    }
}

fn on_kernel(entry: &Entry, kernel: KernelChoice) -> Verdict {
    let case = match &entry.body {
        Body::Written(case) => return sandbox::examine(case, kernel.constructor()),
        Body::Fuzzed(case) => case,
    };
    let subject = Subject::Kernel(match kernel {
        KernelChoice::Reference => |program, _| KernelChoice::Reference.constructor()(program),
        KernelChoice::Optimized | KernelChoice::Both => fuzz::optimized,
    });
    replayed(case, subject)
}

fn replayed(case: &fuzz::Case, subject: Subject) -> Verdict {
    case.replay(subject).map_or(Verdict::Passed, |divergence| Verdict::failed(divergence.report))
}

fn on_adapter(entry: &Entry, adapter: &Adapter, codes: Codes) -> Result<Verdict, Fault> {
    adapter.require(entry.features().clone())?;
    let case = match &entry.body {
        Body::Written(case) => case,
        Body::Fuzzed(case) => return Ok(replayed(case, Subject::Adapter(adapter))),
    };
    let source = source(case);
    if case.is_about_checking() {
        return checked(case, entry, adapter, source, codes);
    }
    let shared = adapter.clone();
    let verdict = sandbox::examine(case, move |program| shared.kernel(program, source.clone()));
    match adapter.conclude(verdict.clone().into_result()) {
        Ok(()) => Ok(Verdict::Passed),
        // The case's own verdict says the same, and has a diff.
        Err(fault) if fault.cause == "expectation" => Ok(verdict),
        Err(fault) => Err(fault),
    }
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

fn source(case: &Case) -> Source {
    let texts = case.files.iter().filter_map(|(path, contents)| {
        Some((path.to_str()?.into(), str::from_utf8(contents).ok()?.into()))
    });
    Source {
        text: case.source.clone(),
        root: case.description.root.clone(),
        path: case.file_name(),
        files: texts.collect(),
        later: case.later_sources.clone(),
    }
}

fn of_fault(fault: Fault) -> Verdict {
    match fault.kind {
        FaultKind::Unsupported => Verdict::Skipped(fault.report),
        _ => Verdict::failed(fault.to_string()),
    }
}

//! The commands and the flags that they share.

use crate::failure::{Exit, Failure};
use crate::host::Host;
use crate::operate::{self, history, revise, timelines, trace};
use crate::output::Output;
use crate::{
    check, conform, control, coordination, drive, fuzz, inbox, ingress, inspect, issues, test,
};
use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Parser, Subcommand, ValueEnum};
use std::sync::Arc;
use whip_core::ir::Program;
use whip_core::kernel::Kernel;
use whip_engine::lockstep::Lockstep;
use whip_optimized::Optimized;
use whip_reference::Reference;

/// Compile, run, inspect and fuzz WhippleScript workflows.
#[derive(Parser)]
#[command(
    name = "whip",
    version,
    after_help = "Start with `whip init`. `whip COMMAND --help` has examples."
)]
pub struct Cli {
    #[command(flatten)]
    pub globals: Globals,
    #[command(subcommand)]
    command: Command,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Globals {
    /// The SQLite file that holds the instances, or a `postgres://` URL
    #[arg(long, global = true, value_name = "PATH", env = "WHIPPLESCRIPT_STORE")]
    #[arg(default_value = ".whipplescript/store.sqlite", hide_env_values = true)]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    pub store: String,
    /// Print one JSON value on stdout; warnings and errors still go to stderr
    #[arg(long, global = true)]
    pub json: bool,
    /// The start input: a JSON object keyed by input name
    #[arg(long, global = true, value_name = "JSON")]
    pub input: Option<String>,
    /// The kernel that runs the rules [default: optimized]
    #[arg(long, global = true)]
    pub kernel: Option<KernelChoice>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum KernelChoice {
    /// The indexed kernel
    #[default]
    Optimized,
    /// The oracle: simple, and slow on many facts
    Reference,
    /// Both in lockstep; exits 1 at the first difference
    Both,
}

pub type NewKernel = fn(Arc<Program>) -> Box<dyn Kernel>;

impl KernelChoice {
    pub fn constructor(self) -> NewKernel {
        match self {
            Self::Optimized => |program| Box::new(Optimized::new(program)),
            Self::Reference => |program| Box::new(Reference::new(program)),
            Self::Both => |program| Box::new(Lockstep::new(program)),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Optimized => "optimized",
            Self::Reference => "reference",
            Self::Both => "both",
        }
    }
}

#[derive(Subcommand)]
enum Command {
    /// Make a folder with a first workflow in it
    Init(crate::init::Arguments),
    /// Compile programs, and show each rule's reads, writes, effects and dependencies
    Check(check::Arguments),
    /// Lay out source files, and keep their comments
    Fmt(crate::fmt::Arguments),
    /// Say what a diagnostic code means, and how to mend its cause
    Explain(crate::explain::Arguments),
    /// Draw a workflow's facts, rules and effects, as Mermaid or DOT
    Graph(crate::graph::Arguments),
    /// Start an instance, step and work until it is idle, then evaluate the asserts
    Dev(drive::DevArguments),
    /// Run the `test` blocks of programs, on the fixture
    Test(test::Arguments),
    /// Create an instance and its input facts; fire no rule
    Start(drive::StartEachArguments),
    /// The same as `start`; with `--until idle`, the same as `dev`
    Run(drive::RunArguments),
    /// Commit rules until none is ready; run no effect
    Step(drive::StepArguments),
    /// Run the effects that are due now, once; with --follow, serve the whole store
    Worker(drive::WorkerArguments),
    /// End the runs of dead workers, without waiting for their leases
    Recover(inspect::Arguments),
    /// Say that an older release's instances were run in this folder
    Adopt(control::AdoptArguments),
    /// Remove the instances that finished long ago, and give the space back
    Prune(crate::retention::PruneArguments),
    /// Write instances to a file, for another store
    Export(crate::retention::ExportArguments),
    /// Add the instances of an exported file to this store
    Import(crate::retention::ImportArguments),
    /// Hold an instance: no rule fires and no effect starts
    Pause(inspect::Arguments),
    /// Let a paused instance go on
    Resume(inspect::Arguments),
    /// End an instance for good, and free its claims, leases and children
    Cancel(inspect::Arguments),
    /// Queue an effect that failed or timed out, for another run
    Retry(operate::RetryArguments),
    /// Cancel one firing of a rule
    #[command(subcommand)]
    Progression(operate::ProgressionCommand),
    /// Name an instance's present state, with the files that it has written
    Checkpoint(timelines::CheckpointArguments),
    /// Put an instance's facts, effects, version and files back to a checkpoint
    Restore(timelines::RestoreArguments),
    /// Make a new instance from another's present state, a checkpoint or an event of its log
    Fork(timelines::ForkArguments),
    /// Change the program of a running or paused instance
    Revise(revise::Arguments),
    /// Hand a signal to an instance
    Signal(ingress::SignalArguments),
    /// Hand a message to an instance, as if it came in on a channel
    Message(ingress::MessageArguments),
    /// List, show and answer the questions that workflows ask
    Inbox(inbox::Arguments),
    /// File, list, claim and finish the tracker's issues
    #[command(subcommand)]
    Issue(issues::IssueCommand),
    /// List the leases that are held
    Leases(coordination::Arguments),
    /// List what each counter has spent
    Counters(coordination::Arguments),
    /// List the entries of ledgers
    Ledger(coordination::LedgerArguments),
    /// Read the mailbox of local channels
    #[command(subcommand)]
    Mailbox(ingress::MailboxCommand),
    /// List the instances in the store
    Instances,
    /// Show an instance's status and result
    Status(inspect::Arguments),
    /// List an instance's live facts
    Facts(inspect::Arguments),
    /// List the effects that an instance has requested
    Effects(inspect::Arguments),
    /// List the attempts to run an instance's effects
    Runs(inspect::Arguments),
    /// Print an instance's events
    Log(inspect::Arguments),
    /// List what went wrong in an instance
    Diagnostics(inspect::Arguments),
    /// List an instance's firings, and how far each has come
    Progressions(inspect::Arguments),
    /// List what the log shows for each commit and run
    Evidence(history::EvidenceArguments),
    /// Print an instance's changes of status; with --check, verify its log on the oracle
    Trace(trace::Arguments),
    /// Say which real providers are usable, and what the others lack; contact no host
    Doctor(crate::providers::DoctorArguments),
    /// Validate and lock package manifests
    #[command(subcommand)]
    Package(crate::package::Command),
    /// Make keys, sign and verify flow policies, and draw a program's flows
    #[command(subcommand)]
    Gov(crate::gov::Command),
    /// Run the conformance suite on each kernel, or on another implementation
    Conform(conform::Arguments),
    /// Run generated programs on the optimized kernel and the oracle, and compare them
    Fuzz(fuzz::Arguments),
    /// Reduce a case that an implementation fails to a small one that it fails alike
    Shrink(crate::shrink::Arguments),
    /// Time workloads over a range of sizes, on a kernel, adapters and other engines
    Bench(crate::bench::Arguments),
    /// Serve a kernel over the adapter protocol, on stdin and stdout
    Adapter(crate::adapter::Arguments),
    /// Search all outcomes and settlement orders of a workflow for stalls and false asserts
    Explore(crate::explore::Arguments),
    /// Print a script that completes commands and flags in a shell
    Completions(crate::help::Arguments),
}

/// What a command works with.
pub struct Context<'a> {
    pub globals: Globals,
    pub host: &'a Host,
    pub output: Output<'a>,
}

impl Cli {
    /// Whether it runs other implementations, which must not outlive it.
    pub fn has_targets(&self) -> bool {
        match &self.command {
            Command::Bench(arguments) => !arguments.job,
            other => matches!(other, Command::Conform(_) | Command::Fuzz(_) | Command::Shrink(_)),
        }
    }

    pub fn run<'a>(self, host: &'a Host, output: Output<'a>) -> Exit {
        let context = &mut Context { globals: self.globals, host, output };
        let result = match self.command {
            Command::Init(arguments) => crate::init::run(&arguments, context),
            Command::Explain(arguments) => crate::explain::run(&arguments, context),
            Command::Completions(arguments) => crate::help::completions(&arguments, context),
            Command::Check(arguments) => check::run(&arguments, context),
            Command::Fmt(arguments) => crate::fmt::run(&arguments, context),
            Command::Graph(arguments) => crate::graph::run(&arguments, context),
            Command::Dev(arguments) => drive::dev(&arguments, context),
            Command::Test(arguments) => test::run(&arguments, context),
            Command::Start(arguments) => drive::start_each(&arguments, context),
            Command::Run(arguments) => drive::run(&arguments, context),
            Command::Step(arguments) => drive::step(&arguments, context),
            Command::Worker(arguments) => drive::worker(&arguments, context),
            Command::Recover(arguments) => drive::recover(&arguments, context),
            Command::Adopt(arguments) => control::adopt(&arguments, context),
            Command::Prune(arguments) => crate::retention::prune(&arguments, context),
            Command::Export(arguments) => crate::retention::export(&arguments, context),
            Command::Import(arguments) => crate::retention::import(&arguments, context),
            Command::Pause(arguments) => control::pause(&arguments, context),
            Command::Resume(arguments) => control::resume(&arguments, context),
            Command::Cancel(arguments) => control::cancel(&arguments, context),
            Command::Retry(arguments) => operate::retry(&arguments, context),
            Command::Progression(arguments) => operate::progression(&arguments, context),
            Command::Checkpoint(arguments) => timelines::checkpoint(&arguments, context),
            Command::Restore(arguments) => timelines::restore(&arguments, context),
            Command::Fork(arguments) => timelines::fork(&arguments, context),
            Command::Revise(arguments) => revise::run(&arguments, context),
            Command::Signal(arguments) => ingress::signal(&arguments, context),
            Command::Message(arguments) => ingress::message(&arguments, context),
            Command::Inbox(arguments) => inbox::run(&arguments, context),
            Command::Issue(command) => issues::issue(command, context),
            Command::Leases(arguments) => coordination::leases(&arguments, context),
            Command::Counters(arguments) => coordination::counters(&arguments, context),
            Command::Ledger(arguments) => coordination::ledger(&arguments, context),
            Command::Mailbox(command) => ingress::mailbox(&command, context),
            Command::Instances => inspect::instances(context),
            Command::Status(arguments) => inspect::status(&arguments, context),
            Command::Facts(arguments) => inspect::facts(&arguments, context),
            Command::Effects(arguments) => inspect::effects(&arguments, context),
            Command::Runs(arguments) => inspect::runs(&arguments, context),
            Command::Log(arguments) => inspect::log(&arguments, context),
            Command::Diagnostics(arguments) => inspect::diagnostics(&arguments, context),
            Command::Progressions(arguments) => history::progressions(&arguments, context),
            Command::Evidence(arguments) => history::evidence(&arguments, context),
            Command::Trace(arguments) => trace::run(&arguments, context),
            Command::Doctor(arguments) => crate::providers::doctor(&arguments, context),
            Command::Package(command) => crate::package::run(&command, context),
            Command::Gov(command) => crate::gov::run(&command, context),
            Command::Conform(arguments) => conform::run(&arguments, context),
            Command::Fuzz(arguments) => fuzz::run(&arguments, context),
            Command::Shrink(arguments) => crate::shrink::run(&arguments, context),
            Command::Bench(arguments) => crate::bench::run(&arguments, context),
            Command::Adapter(arguments) => crate::adapter::run(&arguments, context),
            Command::Explore(arguments) => crate::explore::run(&arguments, context),
        };
        if whip_process::interrupt::is_pending() {
            context.output.warn("interrupted by a signal, so the run is not complete");
        }
        let flushed = context.output.flush();
        let result = result.and_then(|exit| flushed.map(|()| exit).map_err(Failure::from));
        result.unwrap_or_else(|failure| context.output.fail(&failure))
    }
}

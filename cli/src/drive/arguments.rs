//! The flags of the commands that advance an instance.

use crate::cli::Context;
use crate::{providers, source};
use clap::{Args, ValueEnum};
use whip_core::ir::Program;
use whip_core::limits;
use whip_core::state::Settled;
use whip_providers::fixture::Fixture;

#[derive(Args)]
pub struct StartArguments {
    pub file: String,
    #[command(flatten)]
    pub source: source::Args,
}

#[derive(Args)]
pub struct StartEachArguments {
    #[command(flatten)]
    pub start: StartArguments,
    /// Start an instance for each line of JSON in this file, or on stdin with `-`, as the lines come
    #[arg(long, value_name = "PATH")]
    pub each_input: Option<String>,
}

#[derive(Args)]
pub struct DevArguments {
    #[command(flatten)]
    pub start: StartArguments,
    #[command(flatten)]
    pub provider: ProviderArguments,
    #[command(flatten)]
    pub looping: LoopArguments,
}

#[derive(Args)]
#[command(mut_group("LoopArguments", |group| group.requires("until")))]
pub struct RunArguments {
    #[command(flatten)]
    pub dev: DevArguments,
    /// Drive the instance as `dev` does
    #[arg(long)]
    pub until: Option<Until>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Until {
    Idle,
}

#[derive(Args)]
pub struct LoopArguments {
    /// Stop after this many rounds of a step and a worker pass [default: 8 for a @service]
    #[arg(long, value_name = "N")]
    pub max_iterations: Option<u64>,
    /// Stop, and exit 1, rather than fire more rules than this
    #[arg(long, value_name = "N", default_value_t = limits::FIRINGS)]
    pub max_firings: u64,
    /// Sleep until timers and deadlines are due, rather than stop
    #[arg(long)]
    pub wait: bool,
    /// Keep nothing on disk
    #[arg(long)]
    pub no_store: bool,
    /// Exit 1 unless the workflow completes
    #[arg(long)]
    pub require_completed: bool,
    /// Report each rule's firings, candidates tried, time and indexes
    #[arg(long)]
    pub profile: bool,
}

#[derive(Args)]
pub struct ProviderArguments {
    #[command(flatten)]
    pub choice: providers::Choice,
    /// Make each of the fixture's runs fail
    #[arg(long, group = "outcome")]
    pub fail: bool,
    /// Make each of the fixture's runs time out
    #[arg(long, group = "outcome")]
    pub timeout: bool,
    /// Make each of the fixture's runs end as cancelled
    #[arg(long, group = "outcome")]
    pub cancel: bool,
    /// The variant that the fixture gives for an enum output [default: the first]
    #[arg(long, value_name = "NAME")]
    pub variant: Option<String>,
}

#[derive(Args)]
pub struct InstanceArguments {
    /// An instance id, as `whip instances` lists them
    pub id: String,
    /// The instance's source. The store keeps the program, so it is never needed
    #[arg(long, value_name = "FILE")]
    pub program: Option<String>,
    #[command(flatten)]
    pub source: source::Args,
}

#[derive(Args)]
pub struct StepArguments {
    #[command(flatten)]
    pub instance: InstanceArguments,
    /// Stop, and exit 1, rather than fire more rules than this
    #[arg(long, value_name = "N", default_value_t = limits::FIRINGS)]
    pub max_firings: u64,
}

#[derive(Args)]
pub struct WorkerArguments {
    /// An instance id, as `whip instances` lists them
    #[arg(required_unless_present = "follow")]
    pub id: Option<String>,
    /// Step and work every instance of the store, later ones too, until SIGINT or SIGTERM
    #[arg(long, conflicts_with_all = ["id", "once", "program"])]
    pub follow: bool,
    /// The instance's source. The store keeps the program, so it is never needed
    #[arg(long, value_name = "FILE")]
    pub program: Option<String>,
    #[command(flatten)]
    pub source: source::Args,
    #[command(flatten)]
    pub provider: ProviderArguments,
    /// Stop, and exit 1, rather than fire more rules of children than this; with --follow, the
    /// limit of each step
    #[arg(long, value_name = "N", default_value_t = limits::FIRINGS)]
    pub max_firings: u64,
    /// Make one pass, as a worker does without --follow
    #[arg(long)]
    pub once: bool,
}

impl ProviderArguments {
    pub fn fixture(&self, program: &Program, context: &mut Context) -> Fixture {
        let programs = [program].into_iter().chain(program.children.values());
        let mut variants = programs.flat_map(|program| program.enums.values().flatten());
        if let Some(name) = &self.variant
            && !variants.any(|variant| *variant.name == **name)
        {
            context.output.warn(format_args!("warning: no enum has the --variant `{name}`"));
        }
        self.fixture_for_any()
    }

    pub fn fixture_for_any(&self) -> Fixture {
        let status = match self {
            Self { fail: true, .. } => Settled::Failed,
            Self { timeout: true, .. } => Settled::TimedOut,
            Self { cancel: true, .. } => Settled::Cancelled,
            _ => Settled::Completed,
        };
        Fixture { status, variant: self.variant.clone(), stubs: vec![] }
    }
}

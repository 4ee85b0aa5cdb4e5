//! How a worker's providers are set up, and which of them runs an effect.

pub(crate) mod coordination;
pub(crate) mod tracker;

use crate::docket::Place;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::catalogue::input::Misfit;
use whip_core::ir::{Program, Target};
use whip_core::state::{BlockCategory, Obstacle, Outcome};
use whip_core::time::Millis;
use whip_process::Signals;
use whip_providers::files::{Files, Folder, Guard, Location, Reserved};
use whip_providers::fixture::Fixture;
use whip_providers::job::{Job, LazyPaths, Paths, Provenance};
use whip_providers::provider::{self, Provider as _};
use whip_providers::ran::Ran;
use whip_providers::timer::Timer;
use whip_providers::{exec, mailbox, profiles};

pub const DEFAULT_LEASE: Millis = 30_000;

pub(crate) const NO_FOLDER: &str = "the instance is from an older release, and its folder is not \
    known; run `whip adopt` in the folder where its workers ran";

const NO_PROVIDER: &str = "the worker was given no provider; give it `--provider real`, \
    or `--provider fixture` for made-up answers";

const NO_MIXING: &str = "a real provider has answered for this instance, so the fixture will not; \
    give the worker `--provider real`";

/// How one worker's providers are set up.
#[derive(Clone, Debug)]
pub struct Providers {
    pub fixture: Fixture,
    pub real: Option<Arc<dyn provider::Provider>>,
    /// With no real providers: whether the fixture answers for every agent, model and package.
    pub fixture_stands_in: bool,
    pub exec: exec::Policy,
    /// The working directory, which becomes the folder of an instance that is started here.
    pub directory: PathBuf,
    /// The folder of the store's file, if it is one.
    pub store_folder: Option<PathBuf>,
    pub reserved: Reserved,
    /// The store's path, beside which local channels keep their files. With none they keep none.
    pub mail_beside: Option<PathBuf>,
    pub files: Files,
    /// How many commands and file effects of one instance may run at once.
    pub concurrency: NonZero<usize>,
    /// How long after its last sign of life the worker counts as dead.
    pub lease: Millis,
    pub signals: Signals,
}

impl Default for Providers {
    fn default() -> Self {
        Self {
            fixture: Fixture::default(),
            real: None,
            fixture_stands_in: true,
            store_folder: None,
            reserved: Reserved::default(),
            exec: exec::Policy::default(),
            directory: ".".into(),
            mail_beside: None,
            files: Files::default(),
            concurrency: NonZero::<usize>::MIN,
            lease: DEFAULT_LEASE,
            signals: Signals::default(),
        }
    }
}

impl Providers {
    /// `None` for those that need the store, which the engine runs itself.
    pub(crate) fn get(&self, provider: Provider) -> Option<&dyn provider::Provider> {
        match provider {
            Provider::Fixture => Some(&self.fixture),
            Provider::Timer => Some(&Timer),
            Provider::Real => self.real.as_deref(),
            Provider::Exec => Some(&self.exec),
            Provider::Files => Some(&self.files),
            Provider::Inbox | Provider::Child | Provider::Signal | Provider::Channel => None,
            Provider::Tracker(_) | Provider::Coordination(_) | Provider::Misfit(_) => None,
        }
    }

    pub(crate) fn perform(&self, provider: Provider, job: &Job, claim: &provider::Claim) -> Ran {
        self.get(provider).expect("it needs no store").perform(job, claim)
    }

    pub fn locate(&self, path: &Path) -> Location {
        Location::new(path, self.store_folder.as_deref())
    }

    pub(crate) fn paths(&self, provenance: &Provenance) -> Paths {
        find_paths(provenance, &self.directory, self.store_folder.as_deref())
    }

    pub(crate) fn lazy_paths(&self, provenance: &Arc<Provenance>) -> LazyPaths {
        let (directory, store_folder) = (self.directory.clone(), self.store_folder.clone());
        let provenance = provenance.clone();
        let find = move || find_paths(&provenance, &directory, store_folder.as_deref());
        Arc::new(LazyLock::new(Box::new(find)))
    }

    pub(crate) fn folder(&self, provenance: &Provenance) -> Folder {
        let (Paths { folder, protected, .. }, mut reserved) =
            (self.paths(provenance), self.reserved.clone());
        reserved.protected.extend(protected);
        let fence = provenance.fence.clone();
        if let Some(store) = self.mail_beside.as_ref().filter(|_| fence.is_some()) {
            reserved.sealed.extend(mailbox::files(store));
        }
        Folder {
            path: folder,
            guard: Guard::new(&reserved).with_secrets(&self.exec.secrets).with_fence(fence),
            store_folder: self.store_folder.clone(),
        }
    }
}

fn find_paths(provenance: &Provenance, directory: &Path, store_folder: Option<&Path>) -> Paths {
    let find = |location: &Location| location.find(store_folder);
    // A server's workers are on other machines, which may have the project elsewhere.
    let is_here = |folder: &PathBuf| store_folder.is_some() || folder.is_dir();
    let fixed = |location: &Option<Location>| location.as_ref().map(find).filter(is_here);
    let folder = fixed(&provenance.folder).unwrap_or_else(|| directory.into());
    let program_folder = fixed(&provenance.program_folder).unwrap_or_else(|| folder.clone());
    Paths { folder, program_folder, protected: provenance.protected.iter().map(find).collect() }
}

/// Who runs an effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Provider {
    Fixture,
    Real,
    Timer,
    Inbox,
    Tracker(tracker::Operation),
    Coordination(coordination::Operation),
    Child,
    Signal,
    Channel,
    Exec,
    Files,
    /// It fails an effect whose input does not fit its kind.
    Misfit(Misfit),
}

/// What a provider says when it is asked, before the effect is claimed.
pub(crate) enum Answer {
    Ready(Outcome),
    /// The effect stays queued. `wake` is when to ask again, if the clock alone can change the answer.
    /// With no place either, only an event can.
    Waiting {
        place: Option<Place>,
        wake: Option<Millis>,
    },
}

impl Provider {
    /// The provider that runs this job, or what is in its way. `is_real` says whether a real
    /// provider has been asked for the instance.
    pub fn of(job: &Job, providers: &Providers, is_real: bool) -> Result<Self, Obstacle> {
        let obstacle = |category, detail: String| Err(Obstacle { category, detail: detail.into() });
        if let Some(detail) = job.agent().and_then(|it| profiles::objection(job.program(), it)) {
            return obstacle(BlockCategory::Profile, detail);
        }
        let (request, target) = (&job.effect.request, job.target());
        let unknown =
            || obstacle(BlockCategory::Provider, format!("no provider runs `{}`", request.kind));
        let Some(kind) = job.kind() else { return unknown() };
        // An input must not decide whether an effect ends or stays blocked, so a misfit comes last.
        // Only a model's provider reads its input first, and a compiled prompt always fits.
        let misfit = kind.check_input(&request.input).err();
        if let Some(misfit) = misfit.filter(|_| matches!(kind, Kind::Tell | Kind::Coerce)) {
            return Ok(Self::Misfit(misfit));
        }
        let real_or_fixture = || match &providers.real {
            _ if job.names_fixture() => Ok(Self::Fixture),
            Some(real) => real.obstacle(job).map_or(Ok(Self::Real), Err),
            None if !providers.fixture_stands_in => {
                obstacle(BlockCategory::Provider, NO_PROVIDER.into())
            }
            None if is_real => obstacle(BlockCategory::Provider, NO_MIXING.into()),
            None => Ok(Self::Fixture),
        };
        let in_folder = |provider| match job.paths.folder.is_dir() {
            true => Ok(provider),
            false => obstacle(
                BlockCategory::Provider,
                format!(
                    "the instance's folder `{}` is gone; bring it back, or put a link there",
                    job.paths.folder.display()
                ),
            ),
        };
        let provider = match kind {
            Kind::Tell | Kind::Coerce => real_or_fixture()?,
            Kind::Timer => Self::Timer,
            Kind::Invoke => Self::Child,
            Kind::Ask | Kind::Answer => Self::Inbox,
            Kind::FileIssue => Self::Tracker(tracker::Operation::File),
            Kind::ClaimIssue => Self::Tracker(tracker::Operation::Claim),
            Kind::RenewIssue => Self::Tracker(tracker::Operation::Renew),
            Kind::ReleaseIssue => Self::Tracker(tracker::Operation::Release),
            Kind::FinishIssue => Self::Tracker(tracker::Operation::Finish),
            Kind::AcquireLease => Self::Coordination(coordination::Operation::Acquire),
            Kind::RenewLease => Self::Coordination(coordination::Operation::Renew),
            Kind::ReleaseLease => Self::Coordination(coordination::Operation::Release),
            Kind::Consume => Self::Coordination(coordination::Operation::Consume),
            Kind::Append => Self::Coordination(coordination::Operation::Append),
            Kind::Signal => Self::Signal,
            Kind::SendMessage => match unusable_channel(job) {
                Some(detail) => return obstacle(BlockCategory::Provider, detail),
                None => Self::Channel,
            },
            Kind::Call if job.program().resources.bound_capabilities.contains(target) => {
                real_or_fixture()?
            }
            Kind::Call => {
                let detail = format!("no used package binds a provider to `{target}`");
                return obstacle(BlockCategory::Capability, detail);
            }
            Kind::Exec => match providers.exec.obstacle(job) {
                Some(obstacle) => return Err(obstacle),
                None => in_folder(Self::Exec)?,
            },
            Kind::Read | Kind::Write | Kind::Import | Kind::Export => in_folder(Self::Files)?,
            Kind::Scope => return unknown(),
        };
        Ok(misfit.map_or(provider, Self::Misfit))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Fixture => "fixture",
            Self::Real => "real",
            Self::Timer => "timer",
            Self::Inbox => "inbox",
            Self::Tracker(_) => "tracker",
            Self::Coordination(_) => "coordination",
            Self::Child => "child",
            Self::Signal => "signal",
            Self::Channel => "channel",
            Self::Exec => "exec",
            Self::Files => "files",
            Self::Misfit(_) => "worker",
        }
    }

    /// What the log calls a run's provider.
    pub fn name_for(self, job: &Job) -> &str {
        if self == Self::Real { job.handle() } else { self.name() }
    }

    /// Whether it touches the outside and cannot be repeated, so that its claim must be durable first.
    pub fn claims_first(self) -> bool {
        matches!(self, Self::Exec | Self::Files | Self::Real)
    }

    /// Whether asking it changes nothing anywhere.
    pub fn is_pure(self) -> bool {
        matches!(self, Self::Fixture | Self::Timer | Self::Misfit(_))
    }
}

/// Why no worker of this release can send it.
fn unusable_channel(job: &Job) -> Option<String> {
    let name = job.effect.request.input.field("channel").as_str()?;
    match job.program().resources.channels.get(name).map(|channel| &*channel.provider) {
        Some("local" | "fixture") => None,
        Some(other) => Some(format!("nothing sends through `{other}`; use `local` or `fixture`")),
        None => Some(format!("channel `{name}` is not declared")),
    }
}

/// What the program's requests of one kind name.
pub(crate) fn targets(program: &Program, kind: Kind) -> Vec<Text> {
    let requests = program.rules.iter().flat_map(|rule| rule.requests());
    let named = requests.filter_map(|request| match &request.target {
        Target::Named(name) if request.is(kind) => Some(name.clone()),
        _ => None,
    });
    named.collect()
}

/// The workspace deduplicates by a job's key.
fn stamp(job: &Job, now: Millis) -> whip_store::workspace::Stamp<'_> {
    whip_store::workspace::Stamp { now, key: Some(&job.key) }
}

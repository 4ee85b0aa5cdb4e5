//! The configured providers, by handle. Whatever one of them says passes through here.

use crate::authority::confinement;
use crate::call::{Call, Run, Skill};
use crate::config::{Config, Exec};
use crate::environment::{Environment, Places};
use crate::exec::Policy;
use crate::job::Job;
use crate::link::Link;
use crate::package::Subprocesses;
use crate::programs::Programs;
use crate::provider::{Answer, Backend, Claim, Failure, Message, Provider, blocked};
use crate::ran::Ran;
use crate::secrets::Secrets;
use crate::skills;
use serde::Serialize;
use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use whip_core::catalogue::input;
use whip_core::state::{BlockCategory, Obstacle};
use whip_core::value::Value;

/// The handles that a source can reach without making one up.
const HANDLES: [&str; 6] = ["codex", "claude", "pi", "command", "owned", "model"];

pub struct Registry {
    providers: BTreeMap<String, Box<dyn Backend>>,
    environment: Environment,
    secrets: Secrets,
    /// Those that follow the one beside the program.
    skill_folders: Vec<PathBuf>,
}

/// One line of `whip doctor`.
#[derive(Serialize)]
pub struct Health {
    pub provider: String,
    pub status: Status,
    pub detail: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Usable,
    Unusable,
    NotConfigured,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Usable => "usable",
            Self::Unusable => "unusable",
            Self::NotConfigured => "not_configured",
        }
    }
}

impl Health {
    pub fn is_broken(&self) -> bool {
        self.status == Status::Unusable
    }
}

impl Registry {
    pub fn new(config: Config, places: Places, variables: BTreeMap<String, String>) -> Self {
        let mut providers: BTreeMap<_, _> = config.programs.providers().collect();
        for (handle, endpoint) in config.endpoints {
            providers.insert(handle.0, Box::new(endpoint));
        }
        let subprocesses = Subprocesses::new(config.packages, &places.manifests);
        providers.insert("package".into(), Box::new(subprocesses));

        let packages = places.manifests.iter().filter_map(|manifest| manifest.parent());
        let beside = packages.chain([&*places.config]);
        let listed = config.skill_folders.iter().map(|folder| places.config.join(folder));
        let skill_folders = beside.map(|folder| folder.join("skills")).chain(listed).collect();
        let environment = Environment { places, variables: variables.into() };
        let names = providers.values().flat_map(|provider| provider.secrets());
        let keys = names.filter_map(|name| environment.secret(name).ok());
        let secrets = Secrets::new(keys.chain(environment.proxy_logins()));
        Self { providers, environment, secrets, skill_folders }
    }

    /// The variables that the configuration names as credentials.
    fn credentials(&self) -> impl Iterator<Item = &str> {
        self.providers.values().flat_map(|provider| provider.secrets()).map(|name| name.as_str())
    }

    /// Those that another configuration names.
    pub fn credentials_of(&self, config: Config) -> Vec<String> {
        let other = Self::new(config, self.environment.places.clone(), BTreeMap::new());
        other.credentials().map(String::from).collect()
    }

    /// What commands may see, with none allowed yet. They inherit no credential that `exec` does not
    /// pass, neither this configuration's nor one that `others` names, and print none nor a password.
    pub fn for_commands(&self, exec: &Exec, others: &[String], passwords: &[String]) -> Policy {
        let variables = &*self.environment.variables;
        let passed = || exec.pass_env.iter().map(|name| name.as_str());
        let credentials = || self.credentials().chain(others.iter().map(String::as_str));
        let values = credentials().chain(passed()).filter_map(|name| variables.get(name));
        let values = values.chain(passwords).map(|value| value.trim());
        let withheld = credentials().chain(["WHIPPLESCRIPT_GOV_KEY"]);
        let withheld = withheld.filter(|name| passed().all(|it| it != *name));
        Policy {
            variables: variables.clone(),
            withheld: withheld.map(String::from).collect(),
            secrets: Secrets::new(values.chain(self.environment.proxy_logins())),
            ..Policy::default()
        }
    }

    pub fn health(&self) -> Vec<Health> {
        let others = self.providers.keys().map(String::as_str).filter(|it| !HANDLES.contains(it));
        let health = |handle: &str| {
            let (status, detail) = match self.provider(handle).map(|it| it.ready(&self.environment))
            {
                Ok(Ok(detail)) => (Status::Usable, detail),
                Ok(Err(lack)) => (Status::Unusable, lack),
                Err(advice) => (Status::NotConfigured, advice),
            };
            Health { provider: handle.into(), status, detail: self.secrets.scrub(&detail) }
        };
        let detail = "built in; it answers under `dev`, `test` and `--provider fixture`".into();
        let fixture = Health { provider: "fixture".into(), status: Status::Usable, detail };
        let parts = self.providers.values().flat_map(|provider| provider.parts(&self.environment));
        let parts = parts.map(|(provider, found)| {
            let status = if found.is_ok() { Status::Usable } else { Status::Unusable };
            Health { provider, status, detail: found.unwrap_or_else(|lack| lack) }
        });
        let handles = HANDLES.into_iter().chain(others).map(health);
        [fixture].into_iter().chain(handles).chain(parts).collect()
    }

    /// No handle falls back on another: a policy clears each by its own name.
    fn provider(&self, handle: &str) -> Result<&dyn Backend, String> {
        self.providers.get(handle).map(|provider| &**provider).ok_or_else(|| {
            let table = if Programs::HANDLES.contains(&handle) { "programs" } else { "endpoints" };
            format!("the configuration has no [{table}.{handle}]")
        })
    }

    fn admit<'a>(
        &'a self,
        job: &'a Job,
        environment: &'a Environment,
    ) -> Result<(&'a dyn Backend, Call<'a>), Obstacle> {
        let lacks = |detail| blocked(BlockCategory::Provider, detail);
        let provider = self.provider(job.handle()).map_err(lacks)?;
        confinement(job).map_err(|detail| blocked(BlockCategory::Profile, detail))?;
        provider.ready(environment).map_err(lacks)?;
        let call = Call {
            job,
            environment,
            skills: self.skills(job, &environment.places).map_err(lacks)?,
        };
        provider.admits(&call).map(|()| (provider, call))
    }

    fn skills(&self, job: &Job, places: &Places) -> Result<Vec<Skill>, String> {
        let beside = places.program.iter().map(|folder| folder.join("skills"));
        let mut folders: Vec<_> = beside.chain(self.skill_folders.iter().cloned()).collect();
        folders.dedup();
        let own = job.input_if().map_or(vec![], |turn: input::Tell| turn.skills);
        let agents = job.agent().into_iter().flat_map(|agent| &agent.skills);
        let (mut all, fence) = (Vec::<Skill>::new(), job.provenance.fence.clone());
        let admit = |file: &Path| {
            fence.iter().try_for_each(|fence| fence.admit_text(file, &job.paths.program_folder))
        };
        for name in agents.map(|name| &**name).chain(own).map(String::from) {
            if all.iter().all(|skill| skill.name != name) {
                all.push(Skill { text: skills::read(&folders, &name, admit)?, name });
            }
        }
        Ok(all)
    }

    fn answer(&self, job: &Job, link: &Link) -> Result<(String, Value), Failure> {
        let environment = self.environment.within(job);
        let (provider, call) = self
            .admit(job, &environment)
            .map_err(|obstacle| Failure::new("not_started", &*obstacle.detail))?;
        let thread = link.thread.iter().cloned().map(serde_json::from_value);
        let thread = thread.collect::<Result<_, _>>().map_err(|error| {
            Failure::new("not_started", format!("the agent's thread cannot be read: {error}"))
        })?;
        let run = Run { link, secrets: &self.secrets, thread };
        let (summary, value) = match (provider.run(&call, &run)?, call.output()) {
            (Answer::Text(text), None) => {
                let text = run.scrub(&text);
                (text.clone(), Value::string(text))
            }
            (Answer::Text(text), Some(output)) => {
                let value = call.fit(&output, &run.scrub_json(&call.parse(&text)?))?;
                (value.to_plain().to_string(), value)
            }
            (Answer::Json { value, summary }, output) => {
                let output = output.unwrap_or(whip_core::ir::Type::String);
                (run.scrub(&summary), call.fit(&output, &run.scrub_json(&value))?)
            }
        };
        if job.continues_thread() && !link.has_extended_thread() {
            let asked = Message::User { text: call.prompt().into() };
            let answered = Message::Assistant { text: summary.clone(), calls: vec![] };
            run.extend_thread(&[asked, answered], false);
        }
        Ok((summary, value))
    }
}

impl Provider for Registry {
    fn obstacle(&self, job: &Job) -> Option<Obstacle> {
        let Obstacle { category, detail } = self.admit(job, &self.environment.within(job)).err()?;
        Some(blocked(category, self.secrets.scrub(&detail)))
    }

    fn concurrency(&self, job: &Job) -> Option<NonZero<u32>> {
        self.providers.get(job.handle())?.concurrency()
    }

    fn perform(&self, job: &Job, claim: &Claim) -> Ran {
        match self.answer(job, &claim.link) {
            Ok((summary, value)) => Ran::completed(summary, value),
            Err(Failure { status, class, summary, fields }) => {
                let fields = fields.into_iter().map(|(name, number)| (name, Value::Int(number)));
                let value = Value::object(fields.chain([("error_class", Value::string(class))]));
                Ran::ended(status, self.secrets.scrub(&summary), value)
            }
        }
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_list().entries(self.providers.keys()).finish()
    }
}

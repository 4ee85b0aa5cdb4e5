//! A package's capability, run as a script that its manifest pins. The lock pins the manifest, and
//! an instance's program holds that hash.

use crate::call::{Call, Run, misfit};
use crate::config::SecretName;
use crate::environment::Environment;
use crate::exec::Pinned;
use crate::files::{Guard, Reserved};
use crate::provider::{Answer, Backend, Failure, blocked};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;
use whip_core::catalogue::{Kind, input};
use whip_core::document;
use whip_core::state::{BlockCategory, Obstacle};
use whip_package::manifest::{Manifest, Validation};
use whip_package::{Origin, Package};
use whip_process::{Exited, Limits};

/// The provider kind that this runs.
const KIND: &str = "subprocess";

const TIMEOUT_SECONDS: u32 = 300;

/// One `[packages.NAME]` of the configuration.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// It is for the operator to say what a script may see, and not for its manifest.
    #[serde(default)]
    secret_env: Vec<SecretName>,
    timeout_seconds: Option<NonZero<u32>>,
}

pub struct Subprocesses {
    settings: BTreeMap<String, Settings>,
    /// The lock's manifests, as they were when the worker began.
    manifests: Vec<(PathBuf, Result<Package, String>)>,
}

/// A provider's `config`, in a manifest.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Script {
    argv: Vec<String>,
    sha256: String,
}

/// A script that was found sound a moment ago.
struct Found<'a> {
    pinned: Pinned,
    folder: &'a Path,
    variables: BTreeMap<String, String>,
}

impl Subprocesses {
    pub fn new(settings: BTreeMap<String, Settings>, manifests: &[PathBuf]) -> Self {
        let read = |path: &PathBuf| {
            let text = std::fs::read_to_string(path).map_err(|error| error.to_string());
            (path.clone(), text.and_then(|text| Package::read(&text, Origin::ThirdParty)))
        };
        Self { settings, manifests: manifests.iter().map(read).collect() }
    }

    /// The manifest that the program was compiled with, and the kind that it binds.
    fn bound(&self, call: &Call) -> Result<(&Path, &Manifest, &str), String> {
        let (program, capability) = (call.job.program(), call.job.target());
        let pins = &program.resources.packages;
        let mut pinned = self.manifests.iter().filter_map(|(path, package)| {
            let Package { manifest, sha256 } = package.as_ref().ok()?;
            (**pins.get(&*manifest.name)? == **sha256).then_some((&**path, manifest))
        });
        let found = pinned.find_map(|(path, manifest)| {
            Some((path, manifest, &*manifest.binding(&program.workflow, capability)?.provider))
        });
        found.ok_or_else(|| {
            format!(
                "the worker's lock has no manifest for `{capability}` with the hash that the \
                 instance was compiled with; give that lock with --package-lock, or revise the instance"
            )
        })
    }

    fn find<'a>(
        &self,
        (path, manifest, kind): (&'a Path, &Manifest, &str),
        capability: &str,
        environment: &Environment,
    ) -> Result<Found<'a>, String> {
        if kind != KIND {
            return Err(format!(
                "`{capability}` is bound to `{kind}`, and only `{KIND}` can be run"
            ));
        }
        let mut providers = manifest.providers.iter();
        let provider = providers.find(|it| it.capability == capability && it.provider_kind == KIND);
        let config = provider.and_then(|provider| provider.config.clone()).unwrap_or(json!({}));
        let bad = |why: &str| format!("in the `config` of the provider of `{capability}`, {why}");
        let Script { argv, sha256 } =
            serde_json::from_value(config).map_err(|error| bad(&error.to_string()))?;
        let (program, folder) = (argv.first().cloned(), path.parent().unwrap_or(path));
        let pinned = Pinned::new(argv, sha256).map_err(bad)?;
        let file = pinned
            .file(capability, &[folder], &guard(environment))
            .map_err(|failure| failure.summary)?;
        if let Some(program) = program.filter(|it| file.position > 0 && !it.contains('/')) {
            environment.find_program(&program)?;
        }
        let mut variables = environment.for_child([]);
        for name in self.settings.get(&manifest.name).into_iter().flat_map(|it| &it.secret_env) {
            variables.insert(name.as_str().into(), environment.secret(name)?.into());
        }
        Ok(Found { pinned, folder, variables })
    }
}

impl Backend for Subprocesses {
    fn secrets(&self) -> Vec<&SecretName> {
        self.settings.values().flat_map(|settings| &settings.secret_env).collect()
    }

    fn ready(&self, _: &Environment) -> Result<String, String> {
        Ok("built in; it runs the scripts that locked manifests pin".into())
    }

    fn parts(&self, environment: &Environment) -> Vec<(String, Result<String, String>)> {
        let mut parts = vec![];
        for (path, package) in &self.manifests {
            let place = path.display().to_string();
            let manifest = match package {
                Ok(package) => &package.manifest,
                Err(why) => {
                    parts.push((place, Err(why.clone())));
                    continue;
                }
            };
            for provider in manifest.providers.iter().filter(|it| it.provider_kind == KIND) {
                let found = self.find((path, manifest, KIND), &provider.capability, environment);
                parts.push((provider.capability.clone(), found.map(|_| format!("from {place}"))));
            }
        }
        parts
    }

    fn admits(&self, call: &Call) -> Result<(), Obstacle> {
        let found = match call.job.is(Kind::Call) {
            true => {
                self.bound(call).and_then(|it| self.find(it, call.job.target(), call.environment))
            }
            false => Err("`package` answers only a `call`".into()),
        };
        found.map(drop).map_err(|detail| blocked(BlockCategory::Provider, detail))
    }

    fn run(&self, call: &Call, run: &Run) -> Result<Answer, Failure> {
        let (capability, record) =
            (call.job.target(), call.job.input::<input::Call>().record.to_plain());
        let not_started = |why: String| Failure::new("not_started", why);
        let bound @ (_, manifest, _) = self.bound(call).map_err(not_started)?;
        check_input(manifest, capability, &record)?;
        let Found { pinned, folder, variables } =
            self.find(bound, capability, call.environment).map_err(not_started)?;
        let (command, _copy) = pinned.command(capability, &[folder], &guard(call.environment))?;
        let request =
            json!({"capability": capability, "idempotency_key": call.job.key, "record": record});
        let command = command.full_env(variables).dir(&call.environment.places.work);

        let limit = self.settings.get(&manifest.name).and_then(|it| it.timeout_seconds);
        let limit = limit.map_or(TIMEOUT_SECONDS, NonZero::get);
        let limits = Limits::within(Duration::from_secs(limit.into()));
        let stdin = format!("{request}\n");
        match whip_process::run(&command, stdin.as_bytes(), limits, &|| run.link.stop()) {
            Ok(exited) => answer(capability, &exited, run),
            Err(whip_process::Error::TimedOut) => Err(Failure::timed_out(format!(
                "`{capability}` did not end within `timeout_seconds` ({limit})"
            ))),
            Err(error) => Err(error.into()),
        }
    }
}

/// A script's argv may name any file, and each is read to find the one that is pinned.
fn guard(environment: &Environment) -> Guard {
    Guard::new(&Reserved { sealed: environment.places.protected.clone(), protected: vec![] })
}

fn check_input(manifest: &Manifest, capability: &str, record: &Json) -> Result<(), Failure> {
    let contract = manifest.contracts().find(|contract| contract.id == capability);
    let checked = contract.filter(|contract| contract.validation == Validation::RuntimeBoundary);
    let Some(schema) = checked.and_then(|contract| contract.input_schema.as_ref()) else {
        return Ok(());
    };
    schema.check(record, "record").map_err(|why| {
        Failure::new(
            "invalid_input",
            format!("the input schema of `{capability}` is missed: {why}"),
        )
    })
}

fn answer(capability: &str, exited: &Exited, run: &Run) -> Result<Answer, Failure> {
    let errors = exited.whole_words_of_stderr().trim();
    if !errors.is_empty() {
        run.record(&json!({"type": "stderr", "text": errors}));
    }
    let status = exited.status;
    if !status.success() {
        let summary = format!("`{capability}` ended with {status}\n{errors}");
        let failure = Failure::new("nonzero_exit", summary.trim_end());
        return Err(status.code().into_iter().fold(failure, |it, code| it.with("exit_code", code)));
    }
    let value = document::text(&exited.stdout).and_then(document::value).map_err(misfit)?;
    // A misfit's message quotes the beginning of a value.
    Ok(Answer::Json { value: run.scrub_json(&value), summary: format!("{capability} completed") })
}

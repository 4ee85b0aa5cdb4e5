//! Setting up a worker's providers from its flags, variables and configuration, and `doctor`.

use crate::cli::Context;
use crate::failure::{Exit, Failure, Kind};
use crate::host::Host;
use crate::output::{counted, table};
use crate::{package, source};
use clap::{Args, ValueEnum};
use serde::Serialize;
use serde_json::json;
use std::path::PathBuf;
use std::sync::Arc;
use whip_engine::providers::Providers;
use whip_engine::worker::{Configure, Setup};
use whip_providers::config::Exec;
use whip_providers::exec::{AllowList, Manifest, Policy};
use whip_providers::files::Reserved;
use whip_providers::job::Paths;
use whip_providers::{Config, Health, Registry};

const DEFAULT_CONFIG: &str = "whip.toml";

#[derive(Args, Default)]
pub struct Choice {
    /// What answers turns, coercions and calls [default: WHIPPLESCRIPT_PROVIDER, or else for `dev`
    /// the fixture and for `worker` nothing]
    #[arg(long)]
    provider: Option<Answerer>,
    #[command(flatten)]
    file: ConfigFile,
}

#[derive(Clone, Copy, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Answerer {
    /// Made-up results, with no set-up
    Fixture,
    /// The providers that the source names, as the configuration sets them up
    Real,
}

#[derive(Args, Default)]
struct ConfigFile {
    /// The TOML file of real providers and `exec` [default: WHIPPLESCRIPT_PROVIDER_CONFIG, or whip.toml]
    #[arg(long, value_name = "PATH")]
    provider_config: Option<String>,
}

#[derive(Args)]
pub struct DoctorArguments {
    #[command(flatten)]
    file: ConfigFile,
}

/// The program's file, where the command is given one, and the flags that find its packages.
type Source<'a> = (Option<&'a str>, &'a source::Args);

impl Choice {
    /// `None` if neither the flag nor the variable says.
    pub fn answerer(&self, host: &Host) -> Result<Option<Answerer>, Failure> {
        let named = |given: &str| {
            Answerer::from_str(given.trim(), false).map_err(|_| {
                let message = format!("WHIPPLESCRIPT_PROVIDER is `{given}`, not fixture or real");
                Failure::new(Kind::Input, message)
            })
        };
        self.provider.map(Ok).or_else(|| host.setting("PROVIDER").map(named)).transpose()
    }

    /// With no answerer, the turns, coercions and calls that do not name the fixture are blocked.
    pub fn providers(
        &self,
        context: &mut Context,
        source: Source,
        answerer: Option<Answerer>,
    ) -> Result<Providers, Failure> {
        let mut providers = context.host.providers()?;
        let setup = self.setup(context.host, source, answerer, &mut providers.reserved, None)?;
        if setup.real.is_none() && self.file.provider_config.is_some() {
            let warning = "the providers of --provider-config answer only with `--provider real`";
            context.output.warn(format_args!("warning: {warning}"));
        }
        let (Setup { real, exec }, fixture_stands_in) =
            (setup, answerer == Some(Answerer::Fixture));
        Ok(Providers { real, exec, fixture_stands_in, ..providers })
    }

    /// For a worker, whose instances may have been started in other folders.
    pub fn by_folder<'a>(
        &'a self,
        host: &'a Host,
        source: Source<'a>,
        answerer: Option<Answerer>,
    ) -> Option<Configure<'a>> {
        Some(Box::new(move |paths| {
            let reserved = &mut host.surroundings().reserved;
            self.setup(host, source, answerer, reserved, Some(paths)).map_err(|it| it.message)
        }))
    }

    fn setup(
        &self,
        host: &Host,
        source: Source,
        answerer: Option<Answerer>,
        reserved: &mut Reserved,
        instance: Option<&Paths>,
    ) -> Result<Setup, Failure> {
        let (registry, exec) = self.file.load(host, source, reserved, instance)?;
        // A key stays one when the file that names it is not the one that is obeyed.
        let folders = [&host.directory].into_iter().chain(instance.map(|it| &it.folder));
        let files = folders.map(|folder| folder.join(DEFAULT_CONFIG));
        let files = files.chain(instance.into_iter().flat_map(|it| it.protected.clone()));
        let others = files.filter(|file| file.is_file()).filter_map(|file| {
            let config = Config::read(&source::read(host, file.to_str()?).ok()?).ok()?;
            Some(registry.credentials_of(config))
        });
        let others: Vec<_> = others.flatten().collect();
        let exec = exec_policy(host, (&registry, &others), &exec, host.manifest(source.1)?)?;
        let real = (answerer == Some(Answerer::Real)).then(|| Arc::new(registry) as _);
        Ok(Setup { real, exec })
    }
}

fn exec_policy(
    host: &Host,
    (registry, others): (&Registry, &[String]),
    exec: &Exec,
    manifest: Option<Manifest>,
) -> Result<Policy, Failure> {
    let allow = match host.setting("EXEC_ALLOW") {
        Some(list) => {
            AllowList::split(list).map_err(|why| format!("in WHIPPLESCRIPT_EXEC_ALLOW, {why}"))
        }
        None => AllowList::new(exec.allow.iter().map(String::as_str))
            .map_err(|why| format!("in `allow` of the configuration's [exec], {why}")),
    };
    let allow = allow.map_err(|problem| Failure::new(Kind::Input, problem))?;
    Ok(Policy { allow, manifest, ..registry.for_commands(exec, others, &host.places.passwords) })
}

impl ConfigFile {
    /// The one that is named, or else that of the instance's folder, of the working directory or of
    /// the store's project.
    fn path(&self, host: &Host, instance: Option<&Paths>) -> Option<String> {
        let given = self.provider_config.as_deref().or(host.setting("PROVIDER_CONFIG"));
        let own = instance.map(|it| it.folder.clone());
        let mut usual = own.into_iter().chain([PathBuf::new()]).chain(host.places.project());
        given.map(String::from).or_else(|| {
            let folder = usual.find(|folder| host.path(folder).join(DEFAULT_CONFIG).is_file())?;
            Some(folder.join(DEFAULT_CONFIG).to_str()?.into())
        })
    }

    /// Adds the files that the worker is set up by to those that are reserved.
    fn load(
        &self,
        host: &Host,
        (program, flags): Source,
        reserved: &mut Reserved,
        instance: Option<&Paths>,
    ) -> Result<(Registry, Exec), Failure> {
        let path = self.path(host, instance);
        let mut config = match &path {
            None => Config::default(),
            Some(path) => Config::read(&source::read(host, path)?)
                .map_err(|problem| Failure::new(Kind::Input, format!("in `{path}`, {problem}")))?,
        };
        let named = [&path, &flags.script_manifest, &flags.package_lock].into_iter().flatten();
        reserved.protected.extend(named.map(|path| host.path(path)));
        let folder = |file: Option<&str>| host.path(package::folder_of(file.unwrap_or_default()));
        let started = instance.map(|it| it.program_folder.join(DEFAULT_CONFIG));
        let beside = program.or(started.as_ref().and_then(|it| it.to_str())).unwrap_or_default();
        let manifests = package::manifests(host, beside, flags.package_lock.as_deref());
        let places = whip_providers::Places {
            work: host.directory.clone(),
            config: folder(path.as_deref()),
            program: program.map(|_| folder(program)),
            manifests: manifests.iter().map(|manifest| host.path(manifest)).collect(),
            protected: reserved.paths_from(&host.directory),
            readable: reserved.readable_from(&host.directory),
        };
        let exec = std::mem::take(&mut config.exec);
        Ok((Registry::new(config, places, host.variables.clone()), exec))
    }
}

pub fn doctor(arguments: &DoctorArguments, context: &mut Context) -> Result<Exit, Failure> {
    let (source, mut reserved) = (source::Args::default(), context.host.surroundings().reserved);
    let (registry, exec) =
        arguments.file.load(context.host, (None, &source), &mut reserved, None)?;
    exec_policy(context.host, (&registry, &[]), &exec, None)?;
    let (path, all) = (arguments.file.path(context.host, None), registry.health());
    context.output.report(&json!({"config": path, "providers": all}), || {
        let rows = all.iter().map(|Health { provider, status, detail }| {
            [provider.clone(), status.name().replace('_', " "), detail.clone()]
        });
        let file = path.clone().unwrap_or(format!("none; there is no {DEFAULT_CONFIG} here"));
        format!("Configuration: {file}\n\n{}", table(["PROVIDER", "STATUS", "DETAIL"], rows, ""))
    })?;
    match all.iter().filter(|health| health.is_broken()).count() as u64 {
        0 => Ok(Exit::Success),
        broken => {
            let message = format!("{} cannot be used", counted(broken, "configured provider"));
            Err(Failure::new(Kind::Refused, message))
        }
    }
}

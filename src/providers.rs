//! Choosing between the fixture and real providers, and `doctor`.

use crate::cli::Context;
use crate::failure::{Exit, Failure, Kind};
use crate::host::Host;
use crate::output::{counted, table};
use crate::{package, source};
use clap::{Args, ValueEnum};
use serde::Serialize;
use serde_json::json;
use std::path::Path;
use std::sync::Arc;
use whip_providers::{Config, Health, Registry};
use whip_runtime::providers::Real;

const DEFAULT_CONFIG: &str = "whip.toml";

#[derive(Args)]
pub struct Choice {
    /// What answers turns, coercions and calls [default: WHIPPLESCRIPT_PROVIDER, or fixture]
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

#[derive(Args)]
struct ConfigFile {
    /// The TOML file of real providers [default: WHIPPLESCRIPT_PROVIDER_CONFIG, or whip.toml]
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
    pub fn kind(&self, host: &Host) -> Result<Answerer, Failure> {
        match (self.provider, host.setting("PROVIDER")) {
            (Some(kind), _) => Ok(kind),
            (None, None) => Ok(Answerer::Fixture),
            (None, Some(given)) => Answerer::from_str(given.trim(), false).map_err(|_| {
                let message = format!("WHIPPLESCRIPT_PROVIDER is `{given}`, not fixture or real");
                Failure::new(Kind::Input, message)
            }),
        }
    }

    /// The real providers, if they are asked for.
    pub fn real(
        &self,
        context: &mut Context,
        source: Source,
    ) -> Result<Option<Arc<dyn Real>>, Failure> {
        if self.kind(context.host)? == Answerer::Real {
            return Ok(Some(Arc::new(self.file.registry(context, source)?)));
        }
        if self.file.provider_config.is_some() {
            let warning = "--provider-config has no effect without `--provider real`";
            context.output.warn(format_args!("warning: {warning}"));
        }
        Ok(None)
    }
}

impl ConfigFile {
    /// Only the default file may be missing.
    fn path<'a>(&'a self, host: &'a Host) -> Option<&'a str> {
        let given = self.provider_config.as_deref().or(host.setting("PROVIDER_CONFIG"));
        given.or_else(|| host.path(DEFAULT_CONFIG).exists().then_some(DEFAULT_CONFIG))
    }

    fn registry(&self, context: &Context, (program, flags): Source) -> Result<Registry, Failure> {
        let (host, path) = (context.host, self.path(context.host));
        let config = match path {
            None => Config::default(),
            Some(path) => Config::read(&source::read(context, path)?)
                .map_err(|problem| Failure::new(Kind::Input, format!("in `{path}`, {problem}")))?,
        };
        let folder = |file: Option<&str>| host.path(package::folder_of(file.unwrap_or_default()));
        let manifests =
            package::manifests(context, program.unwrap_or_default(), flags.package_lock.as_deref());
        let places = whip_providers::Places {
            work: host.directory.clone(),
            config: folder(path),
            program: folder(program),
            manifests: manifests.iter().map(|manifest| host.path(manifest)).collect(),
            protected: [path.unwrap_or(DEFAULT_CONFIG), ".whipplescript", "whip-governance.key"]
                .into_iter()
                .chain(["IFC_ENVELOPE", "GOV_KEY"].iter().filter_map(|name| host.setting(name)))
                .map(|path| host.path(path))
                .chain(
                    ["", "-wal", "-shm"]
                        .map(|suffix| host.path(format!("{}{suffix}", host.store_path.display()))),
                )
                .collect(),
            readable: [path.or(Some(DEFAULT_CONFIG)), host.setting("IFC_ENVELOPE")]
                .into_iter()
                .filter_map(|path| Some(host.path(path?)))
                .collect(),
        };
        Ok(Registry::new(config, places, host.variables.clone()))
    }
}

pub fn doctor(arguments: &DoctorArguments, context: &mut Context) -> Result<Exit, Failure> {
    let registry = arguments.file.registry(context, (None, &source::Args::default()))?;
    let (path, all) = (arguments.file.path(context.host).map(Path::new), registry.health());
    context.output.report(&json!({"config": path, "providers": all}), || {
        let rows = all.iter().map(|Health { provider, status, detail }| {
            [provider.clone(), status.name().replace('_', " "), detail.clone()]
        });
        let file = path.map_or(format!("none; there is no {DEFAULT_CONFIG} here"), |path| {
            path.display().to_string()
        });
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

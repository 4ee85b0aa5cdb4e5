//! The worker's folders and variables, as providers may use them.

use crate::authority::confinement;
use crate::config::SecretName;
use crate::files::Reserved;
use crate::job::{Job, Paths};
use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use whip_policy::Withheld;

/// What any child program needs.
const INHERITED: [&str; 8] = ["PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "LANG", "LC_ALL", "TZ"];

/// With these and the next, a child reaches its server as it would from the user's shell.
const PROXIES: [&str; 8] = [
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "ALL_PROXY",
    "all_proxy",
    "NO_PROXY",
    "no_proxy",
];

const CERTIFICATES: [&str; 6] = [
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "CODEX_CA_CERTIFICATE",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
];

/// Absolute paths.
#[derive(Clone, Debug)]
pub struct Places {
    /// Where programs run.
    pub work: PathBuf,
    /// The configuration file's, where the paths in it begin.
    pub config: PathBuf,
    /// The workflow's file's, if the worker is given that.
    pub program: Option<PathBuf>,
    /// The manifests in the package lock.
    pub manifests: Vec<PathBuf>,
    /// The files and folders that no agent may change: the configuration, the policy, keys, the
    /// store and the workspace. Some may not exist yet.
    pub protected: Vec<PathBuf>,
    /// Those of `protected` that an agent may still read: the configuration and the policy.
    pub readable: Vec<PathBuf>,
}

/// It has no `Debug`, since it holds credentials.
pub struct Environment {
    pub places: Places,
    pub(crate) variables: Arc<BTreeMap<String, String>>,
}

impl Environment {
    /// The worker's, in an instance's own folder.
    pub(crate) fn within(&self, job: &Job) -> Self {
        let Paths { folder, program_folder, protected } = &**job.paths;
        let mut places = Places { work: folder.clone(), ..self.places.clone() };
        let own = Reserved { sealed: vec![], protected: protected.clone() };
        places.program.get_or_insert_with(|| program_folder.clone());
        places.protected.extend(own.paths_from(folder));
        places.readable.extend(own.readable_from(folder));
        // A turn that cannot be confined is blocked.
        let Withheld { secret, trusted } = confinement(job).unwrap_or_default();
        places.protected.extend(secret.into_iter().chain(trusted.clone()));
        places.readable.extend(trusted);
        Self { places, variables: self.variables.clone() }
    }

    /// Without the blanks that a pasted key often has around it.
    pub fn secret(&self, name: &SecretName) -> Result<&str, String> {
        let value = self.variables.get(name.as_str()).map(|value| value.trim());
        value.filter(|value| !value.is_empty()).ok_or_else(|| {
            format!("the credential is missing: set {} for the worker", name.as_str())
        })
    }

    /// A child program's whole environment: the few that all need, and those of `more` that are set.
    pub fn for_child<'a>(
        &self,
        more: impl IntoIterator<Item = &'a str>,
    ) -> BTreeMap<String, String> {
        let set = |name: &str| Some((name.into(), self.variables.get(name)?.clone()));
        let names = INHERITED.into_iter().chain(PROXIES).chain(CERTIFICATES).chain(more);
        names.filter_map(set).collect()
    }

    /// The `user:password` of each proxy, which children inherit and may print.
    pub fn proxy_logins(&self) -> impl Iterator<Item = &str> {
        let urls = PROXIES.iter().filter_map(|name| self.variables.get(*name));
        let logins = urls.filter_map(|url| Some(url.rsplit_once('@')?.0));
        logins.map(|login| login.split_once("://").map_or(login, |(_, login)| login))
    }

    /// A bare name is looked for on PATH, and any other path from the configuration's folder.
    pub fn find_program(&self, name: &str) -> Result<PathBuf, String> {
        let runs = |file: &Path| {
            file.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
        };
        if name.contains('/') {
            let file = Some(self.places.config.join(name)).filter(|file| runs(file));
            return file.ok_or_else(|| format!("the program `{name}` is no executable file"));
        }
        let folders = self.variables.get("PATH").into_iter().flat_map(std::env::split_paths);
        let mut files = folders.map(|folder| self.places.work.join(folder).join(name));
        files.find(|file| runs(file)).ok_or_else(|| format!("the program `{name}` is not on PATH"))
    }
}

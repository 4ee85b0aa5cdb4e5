//! A lock: the manifests that a program may use, each pinned by its hash.

use crate::authority::check_apart;
use crate::{Origin, Package, from_json, is_standard, sha256};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashSet};
use std::path::Path;

pub const FILE_NAME: &str = "whip.lock";

const SCHEMA: &str = "whipplescript.package_lock.v0";

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    schema: String,
    pub packages: Vec<Entry>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub package_id: String,
    pub name: String,
    pub version: String,
    pub source: Source,
    pub manifest_sha256: String,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Source {
    /// Relative to the lock.
    Path { path: String },
}

/// Where the lock of a program in `folder` may be, nearest first. Both paths are absolute, and a
/// place below `here` is given from there.
pub fn places(folder: &Path, here: &Path) -> Vec<String> {
    let place = |folder: &Path| folder.strip_prefix(here).unwrap_or(folder).join(FILE_NAME);
    folder
        .ancestors()
        .chain(here.ancestors())
        .map(|it| place(it).to_string_lossy().into())
        .collect()
}

/// The way from `folder` to `path`, with `/` on every system. Both are absolute.
pub fn relative(path: &Path, folder: &Path) -> String {
    let shared = path.iter().zip(folder).take_while(|(left, right)| left == right).count();
    let up = folder.iter().skip(shared).map(|_| "..".into());
    let down = path.iter().skip(shared).map(|name| name.to_string_lossy());
    up.chain(down).collect::<Vec<_>>().join("/")
}

impl Lock {
    /// Pins each package at its path.
    pub fn of(packages: impl IntoIterator<Item = (Package, String)>) -> Result<Self, String> {
        let entry = |(Package { manifest, sha256 }, path)| Entry {
            package_id: manifest.package_id,
            name: manifest.name,
            version: manifest.version,
            source: Source::Path { path },
            manifest_sha256: sha256,
        };
        let mut packages: Vec<Entry> = packages.into_iter().map(entry).collect();
        packages.sort_by(|left, right| left.name.cmp(&right.name));
        Self { schema: SCHEMA.into(), packages }.checked()
    }

    pub fn read(text: &str) -> Result<Self, String> {
        from_json::<Self>(text)?.checked()
    }

    fn checked(self) -> Result<Self, String> {
        if self.schema != SCHEMA {
            return Err(format!("the schema is `{}`, and must be `{SCHEMA}`", self.schema));
        }
        let (mut names, mut ids) = (HashSet::new(), HashSet::new());
        for Entry { name, package_id, .. } in &self.packages {
            if is_standard(name) {
                return Err(format!("`{name}` cannot be locked: the `std.` packages are built in"));
            }
            if !names.insert(name) || !ids.insert(package_id) {
                return Err(format!("the name `{name}` or the id `{package_id}` is given twice"));
            }
        }
        Ok(self)
    }

    /// The locked packages. `read` gives the text of the file at a path relative to the lock.
    pub fn packages(
        &self,
        read: impl Fn(&str) -> Result<String, String>,
    ) -> Result<Vec<Package>, String> {
        self.packages.iter().map(|entry| entry.package(&read)).collect()
    }

    /// Those with these names, which must all be locked and must not clash.
    pub fn used(
        &self,
        names: &BTreeSet<&str>,
        read: impl Fn(&str) -> Result<String, String>,
    ) -> Result<Vec<Package>, String> {
        let mut packages = self.packages(read)?;
        packages.retain(|package| names.contains(&*package.manifest.name));
        check_apart(&packages)?;
        match names.iter().find(|name| packages.iter().all(|it| it.manifest.name != **name)) {
            Some(name) => Err(format!("it has no package `{name}`; lock its manifest too")),
            None => Ok(packages),
        }
    }
}

impl Entry {
    fn package(&self, read: impl Fn(&str) -> Result<String, String>) -> Result<Package, String> {
        let Source::Path { path } = &self.source;
        let text = read(path)?;
        // Git and editors change line ends and add a byte-order mark, which in JSON mean nothing.
        let unix = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let forms = [&text, &unix, &unix.replace('\n', "\r\n")];
        let Some(locked) = forms.into_iter().find(|it| sha256(it) == self.manifest_sha256) else {
            return Err(format!(
                "`{path}` has changed since it was locked; run `whip package lock` again"
            ));
        };
        let package = Package::read(locked, Origin::ThirdParty)
            .map_err(|fault| format!("in `{path}`: {fault}"))?;
        for (what, locked, found) in [
            ("name", &self.name, &package.manifest.name),
            ("id", &self.package_id, &package.manifest.package_id),
            ("version", &self.version, &package.manifest.version),
        ] {
            if locked != found {
                return Err(format!(
                    "`{path}` has the {what} `{found}`, not the locked `{locked}`"
                ));
            }
        }
        Ok(package)
    }
}

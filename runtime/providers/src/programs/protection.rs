//! The paths that a bounded profile keeps a program from changing, or from reading.

use crate::authority::Authority;
use crate::environment::Places;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use whip_policy::paths::{self, Resolved};

/// What could give a later turn, or the user's own session, hooks and tools outside any sandbox.
const PROJECT_SETTINGS: [&str; 7] =
    [".agents", ".aws", ".claude", ".codex", ".git", ".mcp.json", ".pi"];

/// No path here passes through a symbolic link, and in each list none is inside another.
#[derive(Default)]
pub(super) struct Protection {
    pub work: PathBuf,
    /// The program may neither read nor change these.
    pub hidden: Vec<PathBuf>,
    /// The program may not change these. They are in `work`, and only a profile that writes has
    /// any.
    pub read_only: Vec<PathBuf>,
    /// The symbolic links in `work` that lead to any of these, if the profile writes.
    pub links: Vec<PathBuf>,
}

impl Protection {
    pub fn new(places: &Places, authority: Authority) -> Result<Self, String> {
        if authority.unbounded || !authority.read {
            return Ok(Self::default());
        }
        let mut all = Self { work: resolve(&places.work, &mut vec![]), ..Self::default() };
        let own = places.protected.iter().map(|it| (it.clone(), !places.readable.contains(it)));
        let settings = PROJECT_SETTINGS.iter().map(|name| (places.work.join(name), false));
        for (path, is_hidden) in own.chain(settings) {
            let path = resolve(&path, &mut all.links);
            let holds_work = all.work.starts_with(&path);
            if authority.write && holds_work {
                let remedy = "keep whip's files in a folder of their own";
                return Err(format!("no agent may change `{}`; {remedy}", path.display()));
            } else if authority.write && has_another_name(&path) {
                let remedy = "put a copy in its place";
                return Err(format!("a hard link could change `{}`; {remedy}", path.display()));
            } else if is_hidden && !holds_work {
                all.hidden.push(path);
            } else if authority.write && path.starts_with(&all.work) {
                all.read_only.push(path);
            }
        }
        all.links.retain(|link| authority.write && link.starts_with(&all.work));
        for paths in [&mut all.hidden, &mut all.read_only] {
            paths.sort();
            paths.dedup_by(|inner, outer| inner.starts_with(outer));
        }
        all.read_only.retain(|path| !all.hidden.iter().any(|outer| path.starts_with(outer)));
        Ok(all)
    }

    /// Every protected path that is in `work`, relative to `work`.
    pub fn in_work(&self) -> impl Iterator<Item = &Path> {
        self.hidden.iter().chain(&self.read_only).filter_map(|it| it.strip_prefix(&self.work).ok())
    }
}

fn has_another_name(file: &Path) -> bool {
    let user = rustix::process::geteuid().as_raw();
    file.metadata().is_ok_and(|it| it.is_file() && it.nlink() > 1 && it.uid() == user)
}

/// Like `canonicalize`, but the path need not exist. It adds the links that it follows to `links`.
fn resolve(path: &Path, links: &mut Vec<PathBuf>) -> PathBuf {
    let Resolved { real: reached, links: followed, .. } = paths::resolve(path);
    links.extend(followed);
    reached
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::symlink;

    fn protect(work: &Path, protected: &[&str], profile: &str) -> Result<Protection, String> {
        let places = Places {
            work: work.into(),
            config: work.into(),
            program: None,
            manifests: vec![],
            protected: protected.iter().map(|path| work.join(path)).collect(),
            readable: vec![work.join("whip.toml")],
        };
        Protection::new(&places, Authority::of(profile).unwrap())
    }

    #[test]
    fn a_path_is_protected_where_it_leads() {
        let folder = tempfile::tempdir().unwrap();
        let work = &folder.path().canonicalize().unwrap();
        symlink("conf/missing.toml", work.join("whip.toml")).unwrap();
        symlink("loop", work.join("loop")).unwrap();
        let paths = ["whip.toml", "state/a.db", "other/../state", "state-key", "loop"];
        let writer = protect(work, &paths, "repo-writer").unwrap();
        assert_eq!(writer.hidden, ["loop", "state", "state-key"].map(|it| work.join(it)));
        assert!(writer.read_only.contains(&work.join("conf/missing.toml")));
        assert!(writer.links.contains(&work.join("whip.toml")));

        let reader = protect(work, &paths, "repo-reader").unwrap();
        assert_eq!(reader.hidden, writer.hidden);
        assert!(reader.read_only.is_empty() && reader.links.is_empty());
    }

    #[test]
    fn what_no_rule_can_protect_refuses_only_a_writer() {
        let folder = tempfile::tempdir().unwrap();
        let work = folder.path();
        std::fs::write(work.join("whip.toml"), "").unwrap();
        std::fs::hard_link(work.join("whip.toml"), work.join("copy")).unwrap();
        for (path, cause) in [("..", "a folder of their own"), ("whip.toml", "a hard link")] {
            assert!(protect(work, &[path], "repo-writer").is_err_and(|why| why.contains(cause)));
            assert!(protect(work, &[path], "repo-reader").unwrap().hidden.is_empty());
        }
    }
}

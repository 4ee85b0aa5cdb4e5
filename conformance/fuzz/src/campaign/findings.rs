//! What a campaign has found so far, by cause.

use super::cause::Cause;
use super::{REPLAYS, VARIANTS, failure};
use crate::Report;
use crate::target::Verdict;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use whip_conformance::differential::DivergenceKind;
use whip_conformance::suite::{Files, write_case};
use whip_core::semantic_rule::SemanticRule;

#[derive(Debug, Default, Serialize)]
pub struct Findings {
    /// Its cases include those of the corpus.
    #[serde(flatten)]
    pub report: Report,
    pub corpus: CorpusCounts,
    /// The causes are sorted by name.
    pub causes: Vec<Found>,
    /// How many cases each mute took.
    pub muted: BTreeMap<Cause, u64>,
    /// The shrunk cases that a mute has explained, so that the like of them are not shrunk again.
    #[serde(skip)]
    muted_as: Vec<(Cause, Cause)>,
    #[serde(skip)]
    reached: BTreeSet<CoveragePoint>,
}

#[derive(Debug, Default, Serialize)]
pub struct CorpusCounts {
    pub replayed: u64,
    pub added: u64,
    /// Why each case that could not be loaded was passed over.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub skipped: BTreeSet<String>,
}

/// A cause, and its smallest reproducer.
#[derive(Debug, Serialize)]
pub struct Found {
    pub cause: Cause,
    /// Those of its variants are included.
    pub cases: u64,
    pub kind: DivergenceKind,
    pub report: String,
    pub source: String,
    pub path: PathBuf,
    pub fails_conform: bool,
    /// The other forms in which the same fault seems to show.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub variants: Vec<Found>,
    /// It is a case of the suite.
    #[serde(skip)]
    pub files: Files,
    /// It is what `--replay` takes, which may be the same.
    #[serde(skip)]
    pub(super) replay: Files,
    /// The files that it has on the disk.
    #[serde(skip)]
    pub(super) saved: Vec<PathBuf>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum CoveragePoint {
    /// A semantic rule, and the order of magnitude of how often it applied.
    Rule(usize, u32),
    /// Two marks in one case.
    Pair(&'static str, &'static str),
}

impl Findings {
    pub(super) fn new(seed: u64, mutes: &[Cause]) -> Self {
        let muted = mutes.iter().map(|cause| (cause.clone(), 0)).collect();
        Self { report: Report::new(seed, SemanticRule::ALL), muted, ..Self::default() }
    }

    /// Notes what a case reached, and says whether any of that is new.
    pub(super) fn reach(&mut self, Verdict { exercised, marks, .. }: &Verdict) -> bool {
        let rules = exercised.iter().enumerate();
        let rules = rules.filter_map(|(at, it)| Some(CoveragePoint::Rule(at, it.checked_ilog(4)?)));
        let pairs = marks
            .iter()
            .flat_map(|one| marks.range(*one..).map(|two| CoveragePoint::Pair(one, two)));
        let before = self.reached.len();
        self.reached.extend(rules.chain(pairs));
        self.reached.len() > before
    }

    pub(super) fn mute(&mut self, seen: &Cause, is_shrunk: bool) -> bool {
        let named = self.muted.keys().find(|mute| mute.covers(seen));
        let known = || self.muted_as.iter().find(|it| it.0.covers(seen)).map(|it| &it.1);
        let mut mute = named.or_else(known).cloned();
        if mute.is_none() && is_shrunk {
            mute = self.muted.keys().find(|mute| mute.explains(seen)).cloned();
            self.muted_as.extend(mute.clone().map(|mute| (seen.clone(), mute)));
        }
        mute.map(|mute| *self.muted.entry(mute).or_default() += 1).is_some()
    }

    /// Counts a case under a cause that covers it, if there is one yet.
    pub(super) fn attribute(&mut self, seen: &Cause) -> bool {
        let counted = self.causes.iter_mut().any(|found| {
            let variant = found.variants.iter_mut().find(|it| it.cause.covers(seen));
            let is_covered = variant.map(|it| it.cases += 1).is_some() || found.cause.covers(seen);
            found.cases += u64::from(is_covered);
            is_covered
        });
        self.report.divergences += u64::from(counted);
        counted
    }

    /// Adds a shrunk case, and brings the files in `out` up to date.
    pub(super) fn add(&mut self, mut new: Found, out: &Path) -> Result<(), String> {
        self.report.divergences += 1;
        let mut all = vec![];
        for mut found in self.causes.drain(..) {
            found.cases -= found.variants.iter().map(|it| it.cases).sum::<u64>();
            let variants = std::mem::take(&mut found.variants);
            all.extend([found].into_iter().chain(variants));
        }
        let is_better = |it: &Found| it.cause == new.cause && new.source.len() < it.source.len();
        match all.iter_mut().find(|it| it.cause.covers(&new.cause) && !is_better(it)) {
            Some(known) => known.cases += 1,
            None => {
                let cause = new.cause.clone();
                // One with more marks stays as a variant, since it may be another fault.
                let is_replaced =
                    |it: &mut Found| cause.covers(&it.cause) && cause.marks == it.cause.marks;
                for mut special in all.extract_if(.., is_replaced) {
                    new.cases += special.cases;
                    special.remove()?;
                }
                all.push(new);
            }
        }
        // The most general of a group stands for it, and of equals the one that was printed.
        all.sort_by_key(|it| (it.cause.operators().len(), it.cause.marks.len()));
        for mut found in all {
            match self.causes.iter_mut().find(|it| it.cause.explains(&found.cause)) {
                Some(general) => {
                    found.save(&out.join(VARIANTS))?;
                    general.cases += found.cases;
                    general.variants.push(found);
                }
                None => {
                    found.save(out)?;
                    self.causes.push(found);
                }
            }
        }
        self.causes.sort_by(|left, right| left.cause.cmp(&right.cause));
        Ok(())
    }
}

impl Found {
    /// Moves its files to `folder`, or writes them there.
    fn save(&mut self, folder: &Path) -> Result<(), String> {
        if self.saved.first().is_some_and(|path| path.parent() == Some(folder)) {
            return Ok(());
        }
        self.remove()?;
        let name = free_stem(folder, &self.cause);
        self.saved = write_case(folder, &name, &self.files)?;
        self.path = self.saved[0].clone();
        if self.replay != self.files {
            let others = write_case(&folder.join(REPLAYS), &name, &self.replay)?;
            self.path = others[0].clone();
            self.saved.extend(others);
        }
        Ok(())
    }

    /// The user may have taken a file away already.
    fn remove(&mut self) -> Result<(), String> {
        let remove =
            |path: PathBuf| fs::remove_file(&path).map_err(|it| failure("remove", &path, it));
        self.saved.drain(..).filter(|path| path.exists()).try_for_each(remove)
    }
}

/// The name has no dot, which would be taken for an extension, and fits any file system. An
/// earlier run's finding may be another fault with the same cause, so it is not replaced.
fn free_stem(folder: &Path, cause: &Cause) -> String {
    let stem = format!("{:.200}", cause.to_string().replace('.', "~"));
    let is_free = |name: &String| {
        ["whip", "json"].iter().all(|end| !folder.join(format!("{name}.{end}")).exists())
    };
    let numbered = (2u64..).map(|number| format!("{stem}@{number}"));
    [stem.clone()].into_iter().chain(numbered).find(is_free).expect("a folder is finite")
}

//! The flags of `whip conform`.

use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser};
use clap::{ArgGroup, Args};
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;
use whip_conformance::features::Feature;
use whip_conformance::gate::Required;
use whip_conformance::suite::{Level, Selection, Tier};

const TIMEOUT: &str = "30";

#[derive(Args)]
#[command(group = ArgGroup::new("other"))]
#[command(group = ArgGroup::new("no_run").conflicts_with_all(["other", "known_failures", "junit", "html"]))]
pub struct Arguments {
    /// Judge this binary, which has the `whip` command line
    #[arg(long, value_name = "PATH", group = "other")]
    pub whip: Option<PathBuf>,
    /// Judge the adapter that this command starts
    #[arg(long, value_name = "CMD", group = "other")]
    pub adapter: Option<String>,
    /// Fail a rejection or a warning whose code is not ours
    #[arg(long)]
    pub exact_codes: bool,
    /// How long a binary or an adapter may take over one answer
    #[arg(long, value_name = "DURATION", default_value = TIMEOUT, value_parser = seconds)]
    pub timeout: Duration,
    /// How many cases run at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZero<usize>>,

    /// Run only the cases that match: a whole name, a part of one, or a glob
    #[arg(value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    names: Vec<String>,
    /// Leave out the cases that match
    #[arg(short = 'x', long, value_name = "NAME", help_heading = "Selection")]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    exclude: Vec<String>,
    /// The tiers to run [default: cases, or all with --cases]
    #[arg(long, value_delimiter = ',', help_heading = "Selection")]
    #[arg(value_parser = ["cases", "traces", "corpus", "faults", "scale", "all"])]
    tier: Vec<String>,
    /// Run only the cases of this level
    #[arg(long, value_parser = level(), help_heading = "Selection")]
    level: Option<Level>,
    /// Run only the cases that need one of these features
    #[arg(long, value_delimiter = ',', help_heading = "Selection")]
    feature: Vec<Feature>,
    /// Leave out the cases that need one of these features
    #[arg(long, value_name = "FEATURE", value_delimiter = ',', help_heading = "Selection")]
    without: Vec<Feature>,
    /// Take the cases from this folder, or this one file, in place of the built-in ones
    #[arg(long, value_name = "DIR", help_heading = "Selection")]
    pub cases: Option<PathBuf>,
    /// Name the selected cases, and run none
    #[arg(long, group = "no_run", help_heading = "Selection")]
    pub list: bool,
    /// Write the selected cases' files below this folder, and run none
    #[arg(long, value_name = "DIR", group = "no_run", help_heading = "Selection")]
    pub export: Option<PathBuf>,

    /// The cases that are expected to fail, a name on each line; one that passes fails the run
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    pub known_failures: Option<PathBuf>,
    /// Make that file agree with this run
    #[arg(long, requires = "known_failures", help_heading = "Reports")]
    pub update: bool,
    /// Fail unless the adapter declares these features: F,F,… or `all` or `none`
    #[arg(long, value_name = "FEATURES", requires = "adapter", conflicts_with = "whip")]
    #[arg(help_heading = "Reports")]
    pub require_features: Vec<Required>,
    /// Fail if more cases than this are skipped
    #[arg(long, value_name = "N", conflicts_with = "no_run", help_heading = "Reports")]
    pub max_skipped: Option<usize>,
    /// Write a JUnit XML report
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    pub junit: Option<PathBuf>,
    /// Write a report that is one HTML page
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    pub html: Option<PathBuf>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let length = crate::duration::or_seconds(text).ok();
    let allowed = Duration::from_millis(1)..=Duration::from_secs(86_400);
    length
        .filter(|it| allowed.contains(it))
        .ok_or("it must be from 0.001 to 86400 seconds, such as 90s or 10m")
}

fn level() -> impl TypedValueParser<Value = Level> {
    let named = |name: String| if name == "required" { Level::Required } else { Level::Extension };
    PossibleValuesParser::new(["required", "extension"]).map(named)
}

impl Arguments {
    pub fn selection(&self) -> Selection {
        // Only a binary can be run under faults, so no other run counts that tier as skipped.
        let takes_faults = self.whip.is_some() || self.list || self.export.is_some();
        let is_named = |tier: &Tier| {
            let is_in_all = *tier != Tier::Faults || takes_faults;
            self.tier.iter().any(|it| it == tier.name() || it == "all" && is_in_all)
        };
        let tiers = match self.tier.is_empty() && self.cases.is_none() {
            true => vec![Tier::Cases],
            false => Tier::ALL.into_iter().filter(is_named).collect(),
        };
        Selection {
            names: self.names.clone(),
            excluded: self.exclude.clone(),
            tiers,
            level: self.level,
            features: self.feature.clone(),
            without: self.without.clone(),
        }
    }

    /// The command that runs one case as this run does.
    pub fn rerun(&self, kernel: Option<&str>, tier: Tier, case: &str) -> String {
        let text = |path: &Option<PathBuf>| path.as_ref().map(|it| it.display().to_string());
        let is_further = tier != Tier::Cases && self.cases.is_none();
        let timeout = self.timeout.as_secs_f64().to_string();
        let flags = [
            ("--kernel", kernel.map(String::from)),
            ("--whip", text(&self.whip)),
            ("--adapter", self.adapter.clone()),
            ("--timeout", Some(timeout).filter(|seconds| seconds != TIMEOUT)),
            ("--cases", text(&self.cases)),
            ("--tier", is_further.then(|| tier.name().into())),
        ];
        let mut words = vec!["whip", "conform"];
        for (flag, value) in &flags {
            words.extend(value.iter().flat_map(|value| [*flag, value]));
        }
        words.extend(self.exact_codes.then_some("--exact-codes"));
        words.extend(case.starts_with('-').then_some("--"));
        words.push(case);
        shlex::try_join(words).expect("no argument or file name holds a NUL")
    }
}

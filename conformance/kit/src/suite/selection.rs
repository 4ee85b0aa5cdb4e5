//! Which cases a run takes.

use super::{Entry, Level, Tier};
use crate::features::Feature;
use globset::{Glob, GlobMatcher};

/// An empty list leaves out nothing.
#[derive(Default)]
pub struct Selection {
    pub names: Vec<String>,
    pub excluded: Vec<String>,
    pub tiers: Vec<Tier>,
    pub level: Option<Level>,
    /// A case must need one of these.
    pub features: Vec<Feature>,
    /// A case must need none of these.
    pub without: Vec<Feature>,
}

enum Pattern<'a> {
    Whole(&'a str),
    Part(&'a str),
    Glob(GlobMatcher),
}

impl<'a> Pattern<'a> {
    /// A case's whole name means that case alone, even if other names hold it.
    fn new(text: &'a str, entries: &[Entry]) -> Result<Self, String> {
        if entries.iter().any(|entry| entry.name() == text) {
            Ok(Self::Whole(text))
        } else if text.contains(['*', '?', '[', '{']) {
            Ok(Self::Glob(Glob::new(text).map_err(|error| error.to_string())?.compile_matcher()))
        } else {
            Ok(Self::Part(text))
        }
    }

    fn matches(&self, entry: &Entry) -> bool {
        match self {
            Self::Whole(text) => entry.name() == *text,
            Self::Part(text) => entry.name().contains(text),
            Self::Glob(glob) => glob.is_match(entry.name()),
        }
    }
}

impl Selection {
    /// To select nothing is an error, and so is a name that matches nothing beside others that do.
    pub fn apply<'a>(&self, entries: &'a [Entry]) -> Result<Vec<&'a Entry>, String> {
        let in_tier = |entry: &Entry| self.tiers.is_empty() || self.tiers.contains(&entry.tier());
        let mut wanted = vec![];
        for name in &self.names {
            let pattern = Pattern::new(name, entries)?;
            let mut matching = entries.iter().filter(|entry| pattern.matches(entry));
            if !matching.clone().any(in_tier) {
                return Err(match matching.next().map(|entry| entry.tier().name()) {
                    Some(tier) => {
                        format!("`{name}` matches only in another tier; add --tier {tier}")
                    }
                    None => format!("no case matches `{name}`; --list names them"),
                });
            }
            wanted.push(pattern);
        }
        let unwanted = self.excluded.iter().map(|name| Pattern::new(name, entries));
        let unwanted = unwanted.collect::<Result<Vec<_>, _>>()?;
        let is_selected = |entry: &&Entry| {
            let matches = |patterns: &[Pattern]| patterns.iter().any(|it| it.matches(entry));
            let needs = |list: &[Feature]| list.iter().any(|it| entry.features().contains(it));
            in_tier(entry)
                && (wanted.is_empty() || matches(&wanted))
                && !matches(&unwanted)
                && self.level.is_none_or(|level| level == entry.level())
                && (self.features.is_empty() || needs(&self.features))
                && !needs(&self.without)
        };
        let selected: Vec<_> = entries.iter().filter(is_selected).collect();
        if selected.is_empty() { Err("the filters select no case".into()) } else { Ok(selected) }
    }
}

//! The features that an implementation needs in order to take a case.

use super::Case;
use crate::features::Feature::{self, *};
use crate::features::of_program;
use std::collections::BTreeSet;
use std::path::Path;
use whip_compiler::{Bundle, Options};
use whip_package::{Origin, Package};

impl Case {
    /// The features that the case's programs, script, schedule and expectation need.
    /// It compiles the programs, so keep the answer.
    pub fn features(&self) -> BTreeSet<Feature> {
        if let Some(recording) = self.recording() {
            return recording.features();
        }
        let description = &self.description;
        let mut needed = BTreeSet::new();
        for source in [&self.source].into_iter().chain(&self.later_sources) {
            needed.extend(self.of_source(source));
        }
        needed.extend(description.schedule.iter().flat_map(|it| it.order.features()));
        let verbs = description.script.iter().filter_map(|line| line.iter().find(|w| *w != "!"));
        needed.extend(verbs.flat_map(|verb| of_verb(verb)));
        let operations = description.faults.iter().flat_map(|step| step.operations());
        needed.extend(operations.flat_map(|it| of_verb(it.word())));
        let expect = &description.expect;
        needed.extend(self.is_about_checking().then_some(StaticChecks));
        needed.extend(expect.tests.is_some().then_some(TestBlocks));
        let is_governed = description.env.contains_key("WHIPPLESCRIPT_IFC_ENVELOPE");
        needed.extend(is_governed.then_some(Policies));
        needed
    }

    /// Parses a source beside the case's files, and gives it to `compile` with the case's options.
    pub fn with_bundle<T>(&self, source: &str, compile: impl FnOnce(&Bundle, &Options) -> T) -> T {
        let texts = self.files.iter().map(|(path, bytes)| (path, String::from_utf8_lossy(bytes)));
        let load = |wanted: &str| {
            let found = texts.clone().find(|(path, _)| *path == Path::new(wanted));
            found.map(|(_, text)| text.into()).ok_or("the case has no such file".into())
        };
        let file = self.file_name();
        let bundle = Bundle::read(source, &file, &load);
        let manifests = texts.clone().map(|(_, text)| Package::read(&text, Origin::ThirdParty));
        let packages: Vec<Package> = manifests.flatten().collect();
        let root = self.description.root.as_deref();
        compile(&bundle, &Options { root, packages: &packages, ..Options::default() })
    }

    fn of_source(&self, source: &str) -> BTreeSet<Feature> {
        let (compiled, has_packages) = self.with_bundle(source, |bundle, options| {
            (bundle.compile(options), !bundle.third_party_packages().is_empty())
        });
        // A rejected program has no IR.
        let program = compiled.program.filter(|_| self.description.expect.error.is_none());
        let mut needed = program.as_ref().map(of_program).unwrap_or_default();
        needed.extend(has_packages.then_some(Packages));
        needed
    }
}

fn of_verb(verb: &str) -> &'static [Feature] {
    match verb {
        "pause" | "resume" | "cancel" | "progression" => &[Pause],
        "retry" | "recover" => &[Retry],
        "checkpoint" | "restore" | "fork" => &[Timelines],
        "revise" => &[Revisions],
        "signal" => &[Signals, Admission],
        "message" => &[Channels, Admission],
        "issue" => &[Trackers, Admission],
        "inbox" => &[Inbox],
        _ => &[],
    }
}

//! What a case asks of a front end, besides what it expects: that its valid programs are accepted,
//! and that they compile to IR which behaves as ours does.

use super::Case;
use crate::adapter::{Adapter, Fault, Source, Translation};
use crate::differential::root;
use crate::features::Feature;
use crate::runner::Sandbox;
use std::rc::Rc;
use std::sync::Arc;
use whip_core::decode;
use whip_core::ir::Program;
use whip_core::value::Value;

impl Case {
    /// Its first program, as an adapter gets it.
    pub fn sent(&self) -> Source {
        let texts = self.files.iter().filter_map(|(path, contents)| {
            Some((path.to_str()?.into(), str::from_utf8(contents).ok()?.into()))
        });
        let of_recording = self.description.fuzz_case_version.and(root(&self.source));
        Source {
            text: self.source.clone(),
            root: self.description.root.clone().or(of_recording.map(String::from)),
            path: self.file_name(),
            files: texts.collect(),
            later: self.later_sources.clone(),
            programs: vec![],
        }
    }

    /// Each of its programs that is valid with no flag, package or policy, and our IR for it.
    pub fn valid_programs(&self) -> Vec<(Source, Arc<Program>)> {
        let description = &self.description;
        let has_context = !description.check_args.is_empty() || !description.env.is_empty();
        if description.expect.error.is_some() && !has_context {
            return vec![];
        }
        let first = self.sent();
        let valid = |text: &String| {
            let source = Source { text: text.clone(), ..first.clone() };
            source.compile().program.map(|program| (source, Arc::new(program)))
        };
        [&self.source].into_iter().chain(&self.later_sources).filter_map(valid).collect()
    }

    /// Puts its valid programs to what the adapter has of a front end. Says whether there were any.
    pub fn examine_front_end(&self, adapter: &Adapter, sandbox: Sandbox) -> Result<bool, Fault> {
        let [checks, compiles] =
            [Feature::StaticChecks, Feature::Compile].map(|it| adapter.features().contains(&it));
        let programs = if checks || compiles { self.valid_programs() } else { vec![] };
        for (source, _) in programs.iter().filter(|_| checks) {
            adapter.accepts(source.clone())?;
        }
        if let Some((_, program)) = programs.first().filter(|_| compiles) {
            let translation = adapter.translate(&programs)?;
            if !translation.is_ours() || self.revises() {
                self.run_beside(&translation, program, sandbox);
            }
            translation.conclude()?;
        }
        Ok(!programs.is_empty())
    }

    /// Its script may name any of its files as the next program.
    fn revises(&self) -> bool {
        self.description.script.iter().flatten().any(|word| word == "revise")
    }

    fn run_beside(&self, translation: &Rc<Translation>, program: &Arc<Program>, sandbox: Sandbox) {
        if let Some(recording) = self.recording() {
            recording.run_beside(translation);
        } else if self.is_about_checking() {
            let given = self.description.input.as_ref();
            let input = given.and_then(|json| decode::input(program, json).ok());
            translation.open(program.clone(), input.unwrap_or(Value::object::<&str>([])));
        } else {
            let shared = translation.clone();
            // If the kernels agree, the case's own verdict is only that of the oracle.
            sandbox(self, Rc::new(move |program| shared.kernel(program)));
        }
    }
}

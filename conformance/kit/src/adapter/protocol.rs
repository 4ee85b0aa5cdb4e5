//! The lines of the protocol. The answers to kernel commands are in `judge`.

pub(super) use crate::differential::to_json as line;
use crate::features::Feature;
use crate::order::Fork;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead, Read};
use std::sync::Arc;
use whip_compiler::{Bundle, Compiled, Options};
use whip_core::command::Command;
use whip_core::ir::Program;

pub const PROTOCOL_VERSION: u32 = 1;

/// The protocol's JSON Schema.
pub const SCHEMA: &str = include_str!("schema.json");

/// A line has room for several values of the largest size.
pub const LINE_BYTES: usize = 256 << 20;

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "snake_case", try_from = "Json")]
pub(super) enum Request {
    Hello(Hello),
    Check(Source),
    Compile(Source),
    Load(Load),
    /// Forks the loaded instance, and the fork takes its place.
    Fork(Fork),
    #[serde(untagged)]
    Kernel(KernelCommand),
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Hello {
    pub protocol: u32,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Load {
    pub program: Arc<Program>,
    #[serde(flatten)]
    pub source: Option<Source>,
}

#[derive(Debug, Serialize)]
pub(super) struct KernelCommand {
    #[serde(flatten)]
    pub command: Command,
    /// The source of a revision's program.
    #[serde(flatten)]
    pub source: Option<Source>,
}

/// All that a compiler needs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Source {
    #[serde(rename = "source")]
    pub text: String,
    /// The workflow, when there are several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub root: Option<String>,
    /// The name of the file that holds `text`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub path: String,
    /// What `include` can reach, by path.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, String>,
    /// The texts of other programs that the instance may be revised to.
    #[serde(skip)]
    pub later: Vec<String>,
    /// What `text` and each of `later` compile to, if the caller has them already.
    #[serde(skip)]
    pub programs: Vec<Arc<Program>>,
}

/// The answer to `hello`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Greeting {
    pub protocol: u32,
    pub name: String,
    pub features: BTreeSet<Feature>,
    /// False for an adapter that takes only `check` and `compile`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kernel: Option<bool>,
}

/// The answer to `compile`. The IR is left as JSON, so that a mistake in it gets its own cause.
#[derive(Serialize, Deserialize)]
pub(super) struct Translated {
    /// It must be there, and is null for a source that is rejected.
    #[serde(deserialize_with = "Option::deserialize")]
    pub program: Option<Json>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<String>,
}

/// The answer to `load`.
#[derive(Serialize, Deserialize)]
pub(super) struct Loaded {
    pub loaded: bool,
}

/// The answer to `check`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub accepted: bool,
    /// The codes of the errors, if the implementation uses ours.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl From<&str> for Source {
    fn from(text: &str) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

impl Source {
    pub fn compile(&self) -> Compiled {
        let include =
            |path: &str| self.files.get(path).cloned().ok_or("there is no such file".into());
        let options = Options { root: self.root.as_deref(), ..Options::default() };
        Bundle::read(&self.text, &self.path, &include).compile(&options)
    }

    /// The source of `program`: one of the other texts if that compiles to it, or else this one.
    pub(super) fn of(&self, program: &Program) -> Self {
        let own = || Self { root: Some(program.workflow.to_string()), ..self.clone() };
        match self.programs.iter().position(|known| **known == *program) {
            Some(0) => own(),
            Some(at) => Self { text: self.later[at - 1].clone(), ..own() },
            None => self.with_program(|compiled| compiled == program, &program.workflow),
        }
    }

    /// Likewise, for a program of `workflow` that `is_wanted`.
    pub(super) fn with_program(
        &self,
        is_wanted: impl Fn(&Program) -> bool,
        workflow: &str,
    ) -> Self {
        let own = Self { root: Some(workflow.into()), ..self.clone() };
        let others = self.later.iter().map(|text| (&self.path, text)).chain(&self.files);
        let mut others = others.map(|(path, text)| Self {
            text: text.clone(),
            path: path.clone(),
            ..own.clone()
        });
        others.find(|other| other.compile().program.as_ref().is_some_and(&is_wanted)).unwrap_or(own)
    }
}

/// This is written by hand, because serde would hide why a kernel command cannot be read.
impl TryFrom<Json> for Request {
    type Error = serde_json::Error;

    fn try_from(json: Json) -> serde_json::Result<Self> {
        match json["command"].as_str() {
            Some("hello") => Hello::deserialize(json).map(Self::Hello),
            Some("check") => Source::deserialize(json).map(Self::Check),
            Some("compile") => Source::deserialize(json).map(Self::Compile),
            Some("load") => Load::deserialize(json).map(Self::Load),
            Some("fork") => Fork::deserialize(json).map(Self::Fork),
            _ => Command::deserialize(json)
                .map(|command| Self::Kernel(KernelCommand { command, source: None })),
        }
    }
}

pub(super) enum Line {
    Text(String),
    NotUtf8,
    /// The rest of it has not been read.
    TooLong,
    End,
}

/// The next line that is not blank, without a byte order mark or the space around it.
pub(super) fn read_line(input: &mut dyn BufRead) -> io::Result<Line> {
    loop {
        let mut bytes = vec![];
        if input.take(LINE_BYTES as u64).read_until(b'\n', &mut bytes)? == 0 {
            return Ok(Line::End);
        }
        if bytes.len() == LINE_BYTES && !bytes.ends_with(b"\n") {
            return Ok(Line::TooLong);
        }
        let Ok(text) = String::from_utf8(bytes) else { return Ok(Line::NotUtf8) };
        match text.trim_start_matches('\u{feff}').trim() {
            "" => {}
            text => return Ok(Line::Text(text.into())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde::de::DeserializeOwned;
    use serde_json::json;
    use whip_core::ir;

    /// Serde lists an enum's variants when it meets another, so a new one cannot be overlooked.
    fn variants<T: DeserializeOwned>() -> BTreeSet<String> {
        let error = serde_json::from_value::<T>(json!("?")).err().unwrap().to_string();
        error.split('`').skip(3).step_by(2).map(String::from).collect()
    }

    fn choices(form: &Json) -> BTreeSet<String> {
        let items = |key: &str| form[key].as_array().into_iter().flatten();
        let names = items("enum").map(|name| name.as_str().unwrap().into());
        let keys = form["properties"].as_object().into_iter().flatten().map(|it| it.0.clone());
        names.chain(keys).chain(items("anyOf").flat_map(choices)).collect()
    }

    #[test]
    fn the_schema_has_every_feature_and_every_variant_of_the_ir() {
        let schema: Json = serde_json::from_str(SCHEMA).unwrap();
        let features = Feature::ALL.iter().map(|it| it.name().into()).collect();
        // A dot stands for a step into `properties`.
        for (place, expected) in [
            ("answer/oneOf/0.features/items", features),
            ("type", variants::<ir::Type>()),
            ("statement", variants::<ir::Statement>()),
            ("statement.request.target", variants::<ir::Target>()),
            ("statement.terminal.ending", variants::<ir::Ending>()),
            ("trigger", variants::<ir::Trigger>()),
            ("trigger/anyOf/1.outcome.predicate", variants::<ir::Predicate>()),
            ("expression", variants::<ir::Expr>()),
            ("expression.arithmetic/prefixItems/0", variants::<ir::ArithmeticOp>()),
            ("expression.compare/prefixItems/0", variants::<ir::CompareOp>()),
            ("expression.round/prefixItems/0", variants::<ir::Rounding>()),
            ("expression.aggregate/prefixItems/0", variants::<ir::Fold>()),
            ("expression.count.source", variants::<ir::Source>()),
            ("resources.counters/additionalProperties.reset", variants::<ir::resources::Period>()),
            ("signal_source.watches", variants::<ir::resources::Watched>()),
            ("signal_source.watches.clock.schedule", variants::<ir::resources::Schedule>()),
            ("signal_source.watches.clock.missed", variants::<ir::resources::Missed>()),
            ("signal_source.fields/items/prefixItems/1/items", variants::<ir::resources::Part>()),
        ] {
            let form = schema.pointer(&format!("/$defs/{}", place.replace('.', "/properties/")));
            assert_eq!(form.map(choices), Some(expected), "{place}");
        }
    }
}

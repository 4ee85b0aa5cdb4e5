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
    pub(super) fn compile(&self) -> Compiled {
        let include =
            |path: &str| self.files.get(path).cloned().ok_or("there is no such file".into());
        let options = Options { root: self.root.as_deref(), ..Options::default() };
        Bundle::read(&self.text, &self.path, &include).compile(&options)
    }

    /// The source of `program`: one of the other texts if that compiles to it, or else this one.
    pub(super) fn of(&self, program: &Program) -> Self {
        let own = Self { root: Some(program.workflow.to_string()), ..self.clone() };
        match self.programs.iter().position(|known| **known == *program) {
            Some(0) => return own,
            Some(at) => return Self { text: self.later[at - 1].clone(), ..own },
            None => {}
        }
        let others = self.later.iter().map(|text| (&self.path, text)).chain(&self.files);
        let mut others = others.map(|(path, text)| Self {
            text: text.clone(),
            path: path.clone(),
            ..own.clone()
        });
        others.find(|other| other.compile().program.as_ref() == Some(program)).unwrap_or(own)
    }
}

/// This is written by hand, because serde would hide why a kernel command cannot be read.
impl TryFrom<Json> for Request {
    type Error = serde_json::Error;

    fn try_from(json: Json) -> serde_json::Result<Self> {
        match json["command"].as_str() {
            Some("hello") => Hello::deserialize(json).map(Self::Hello),
            Some("check") => Source::deserialize(json).map(Self::Check),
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

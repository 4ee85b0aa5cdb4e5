//! The programs that the models name, compiled from their source.

use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use whip_core::{Program, Text};

pub struct Version {
    pub source: String,
    pub program: Arc<Program>,
    pub id: Text,
}

pub struct Programs(BTreeMap<String, Version>);

impl Programs {
    pub fn compile(folder: &Path) -> Result<Self> {
        let mut versions = BTreeMap::new();
        for entry in folder.read_dir().with_context(|| folder.display().to_string())? {
            let path = entry?.path();
            let source = std::fs::read_to_string(&path)?;
            let compiled = whip_compiler::compile(&source, None);
            let program = compiled.program.with_context(|| {
                format!("{} does not compile: {:?}", path.display(), compiled.diagnostics)
            })?;
            let id = whip_core::keys::version_key(&program.workflow, &source);
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into();
            versions.insert(name, Version { source, program: Arc::new(program), id });
        }
        Ok(Self(versions))
    }

    pub fn named(&self, name: &str) -> Result<&Version> {
        self.0.get(name).with_context(|| format!("there is no program `{name}`"))
    }

    pub fn name_of(&self, id: &str) -> Result<&str> {
        let found = self.0.iter().find(|(_, version)| *version.id == *id);
        found.map(|(name, _)| name.as_str()).with_context(|| format!("no program has the id {id}"))
    }
}

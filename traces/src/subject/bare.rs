//! A kernel with its log in memory.

use super::{Answer, MakeKernel, Subject};
use crate::programs::Version;
use anyhow::{Context, Result, ensure};
use std::sync::Arc;
use whip_core::command::CancelPolicy;
use whip_core::state::{Carry, Snapshot};
use whip_core::value::Value;
use whip_core::{Command, Event, Kernel, Program};

pub struct Bare {
    make: MakeKernel,
    first_program: Arc<Program>,
    kernel: Box<dyn Kernel>,
    log: Vec<Event>,
}

impl Bare {
    pub fn start(make: MakeKernel, version: &Version) -> Result<Self> {
        let mut subject = Self::blank(make, &version.program);
        subject.execute(&Self::start_command(version))??;
        Ok(subject)
    }

    pub fn start_command(version: &Version) -> Command {
        let (version, input) = (version.id.clone(), Value::object::<&str>([]));
        Command::Start { instance: "ins_source".into(), version, input }
    }

    fn blank(make: MakeKernel, program: &Arc<Program>) -> Self {
        Self { make, first_program: program.clone(), kernel: make(program.clone()), log: vec![] }
    }
}

impl Subject for Bare {
    fn execute(&mut self, command: &Command) -> Result<Answer> {
        let written = self.log.len();
        let answer = self.kernel.execute(command, &mut self.log);
        ensure!(answer.is_ok() || self.log.len() == written, "a refused command wrote events");
        Ok(answer)
    }

    fn fork(&mut self, cut: Option<&str>) -> Result<Answer> {
        let mut branch = Self::blank(self.make, &self.first_program);
        let (source, cut) = (Box::new(self.export()?), cut.map(Into::into));
        let instance = format!("{}_branch", source.timeline.instance).into();
        let answer = branch.execute(&Command::Fork { instance, source, cut })?;
        if answer.is_ok() {
            *self = branch;
        }
        Ok(answer)
    }

    fn revise(&mut self, to: &Version, carry: Carry, cancel: CancelPolicy) -> Result<Answer> {
        let (version, program) = (to.id.clone(), to.program.clone());
        self.execute(&Command::Revise { version, program, carry, cancel })
    }

    fn tear(&mut self, command: &Command) -> Result<()> {
        self.kernel.execute(command, &mut vec![])?;
        self.recover()
    }

    fn recover(&mut self) -> Result<()> {
        self.kernel = (self.make)(self.first_program.clone());
        Ok(self.log.iter().try_for_each(|event| self.kernel.replay(event))?)
    }

    fn export(&mut self) -> Result<Snapshot> {
        self.kernel.export().context("the kernel has not started")
    }
}

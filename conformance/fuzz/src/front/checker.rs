//! Puts one text to a front end, and compares its answer with our compiler's.

use super::texts::Text;
use crate::binary;
use crate::campaign::gist;
use crate::generate::fitting;
use crate::target::Fault;
use whip_compiler::Diagnostic;
use whip_conformance::adapter::{self, Adapter, FaultKind, Pool};
use whip_conformance::dice::Dice;
use whip_conformance::differential::DivergenceKind;
use whip_conformance::features::Feature;
use whip_conformance::suite::{Binary, command_line};
use whip_core::value::Value;

pub enum Checker {
    Binary(Binary),
    /// It has `static-checks`, `compile` or both.
    Adapter(Pool),
}

impl Checker {
    /// Whether it promises to refuse a wrong program.
    pub(super) fn refuses(&self) -> bool {
        match self {
            Self::Binary(_) => true,
            Self::Adapter(pool) => pool.features().contains(&Feature::StaticChecks),
        }
    }

    /// The error is the fuzzer's own.
    pub(super) fn fault(&self, text: &Text) -> Result<Option<Fault>, String> {
        match self {
            Self::Binary(binary) => {
                let unmade = |error| format!("cannot make a scratch folder: {error}");
                let whip = &mut binary.sandbox(&Default::default()).map_err(unmade)?;
                let arguments = command_line::place_source(whip, &text.source)?;
                Ok(match &text.ours {
                    Ok(_) => binary::accepted(whip, &arguments).err(),
                    Err(errors) => match command_line::check(whip, &arguments) {
                        Ok(codes) => codes.is_none().then(|| missed(&errors[0])),
                        Err(problem) => Some(binary::broken(problem)),
                    },
                })
            }
            Self::Adapter(pool) => {
                let answer = pool.with(|adapter| ask(adapter, text)).map_err(Pool::not_started)?;
                Ok(answer.unwrap_or_else(of_adapter))
            }
        }
    }
}

fn ask(adapter: &Adapter, Text { source, ours }: &Text) -> Result<Option<Fault>, adapter::Fault> {
    let program = match ours {
        Ok(program) => program,
        Err(errors) => {
            return Ok(adapter.check(source.clone())?.accepted.then(|| missed(&errors[0])));
        }
    };
    if adapter.features().contains(&Feature::StaticChecks) {
        adapter.accepts(source.clone())?;
    }
    if adapter.features().contains(&Feature::Compile) {
        let translation = adapter.translate(&[(source.clone(), program.clone())])?;
        if !translation.is_ours() {
            let mut dice = Dice::new(1);
            let inputs = program.inputs.iter();
            let input = inputs.map(|it| (&*it.name, fitting(program, &it.ty, dice.split())));
            translation.open(program.clone(), Value::object(input));
        }
        translation.conclude()?;
    }
    Ok(None)
}

fn missed(Diagnostic { code, message, .. }: &Diagnostic) -> Fault {
    let report = format!("`check` accepts a program with {code}: {message}");
    Fault::new(DivergenceKind::Difference, format!("accepted.{code}"), report)
}

fn of_adapter(adapter::Fault { kind, cause, report, .. }: adapter::Fault) -> Option<Fault> {
    let kind = match kind {
        FaultKind::Unsupported => return None,
        FaultKind::Difference if cause.starts_with("rejected") => DivergenceKind::Rejection,
        FaultKind::Difference | FaultKind::Protocol => DivergenceKind::Difference,
        FaultKind::Crash => DivergenceKind::Panic,
        FaultKind::Hang => DivergenceKind::Unanswered,
    };
    Some(Fault::new(kind, Vec::from_iter(cause.split('.').map(gist)).join("."), report))
}

//! Our side as an adapter: `whip adapter`.

use super::protocol::{
    Greeting, Hello, LINE_BYTES, Line, Load, Loaded, PROTOCOL_VERSION, Request, Translated,
    Verdict, line, read_line,
};
use crate::features::Feature;
use crate::judge::Answer;
use crate::order::NewKernel;
use crate::order::Order;
use serde_json::json;
use std::io::{self, BufRead, Write};
use std::sync::Arc;
use whip_compiler::Compiled;
use whip_core::command::{Command, Refusal};
use whip_core::ir::{IR_VERSION, IrError, Program};
use whip_core::kernel::Kernel;

/// Answers each line of `input` until it ends. A bad line gets an `error`, and changes nothing.
pub fn serve(
    name: &str,
    new_kernel: NewKernel,
    input: &mut dyn BufRead,
    output: &mut dyn Write,
) -> io::Result<()> {
    let mut server = Server { name, new_kernel, loaded: None };
    loop {
        let answer = match read_line(input)? {
            Line::End => return Ok(()),
            Line::NotUtf8 => Err("the line is not UTF-8".into()),
            Line::TooLong => {
                input.skip_until(b'\n')?;
                Err(format!("the line is past the limit of {} MiB", LINE_BYTES >> 20))
            }
            Line::Text(text) => whip_core::json::read_wire(&text)
                .map_err(|error| format!("the line is no command: {error}"))
                .and_then(|request| server.answer(request)),
        };
        writeln!(output, "{}", answer.unwrap_or_else(|error| line(&json!({"error": error}))))?;
        output.flush()?;
    }
}

struct Server<'a> {
    name: &'a str,
    new_kernel: NewKernel<'a>,
    loaded: Option<(Arc<Program>, Box<dyn Kernel>)>,
}

impl Server<'_> {
    fn answer(&mut self, request: Request) -> Result<String, String> {
        let nothing_loaded = "no program is loaded: send `load` first";
        match request {
            Request::Hello(Hello { protocol: PROTOCOL_VERSION }) => Ok(line(&Greeting {
                protocol: PROTOCOL_VERSION,
                name: self.name.into(),
                features: Feature::ALL.iter().copied().collect(),
                kernel: None,
            })),
            Request::Hello(Hello { protocol }) => Err(format!(
                "the protocol has version {protocol}, and this release speaks version {PROTOCOL_VERSION}"
            )),
            Request::Check(source) => Ok(line(&verdict(&source.compile()))),
            Request::Compile(source) => {
                let compiled = source.compile();
                let program = compiled.program.as_ref().map(|program| json!(program));
                Ok(line(&Translated { program, errors: verdict(&compiled).errors }))
            }
            Request::Load(Load { program, .. }) => {
                match program.ir_version {
                    IR_VERSION => program.validate(),
                    version => Err(IrError::UnknownVersion(version)),
                }
                .map_err(|error| error.to_string())?;
                self.loaded = Some((program.clone(), (self.new_kernel)(program)));
                Ok(line(&Loaded { loaded: true }))
            }
            Request::Fork(fork) => {
                let (program, kernel) = self.loaded.as_mut().ok_or(nothing_loaded)?;
                let Some(command) = Order::Fork(fork).command(&[], kernel.export().as_ref()) else {
                    return Ok(line(&Answer::Refused(Refusal::NotStarted)));
                };
                let mut fork = (self.new_kernel)(program.clone());
                let answer = execute(&mut *fork, &command)?;
                if fork.status().is_some() {
                    *kernel = fork;
                }
                Ok(answer)
            }
            Request::Kernel(request) => {
                let (_, kernel) = self.loaded.as_mut().ok_or(nothing_loaded)?;
                // Kernels that have diverged cannot be used again.
                execute(&mut **kernel, &request.command).inspect_err(|_| self.loaded = None)
            }
        }
    }
}

fn execute(kernel: &mut dyn Kernel, command: &Command) -> Result<String, String> {
    let mut events = vec![];
    match kernel.execute(command, &mut events) {
        Err(diverged @ Refusal::Diverged { .. }) => Err(diverged.to_string()),
        result => Ok(line(&Answer::new(&events, &result))),
    }
}

fn verdict(compiled: &Compiled) -> Verdict {
    let codes = |errors: bool| {
        let found = compiled.diagnostics.iter().filter(|it| it.is_error() == errors);
        found.map(|diagnostic| diagnostic.code.into()).collect()
    };
    Verdict { accepted: compiled.program.is_some(), errors: codes(true), warnings: codes(false) }
}

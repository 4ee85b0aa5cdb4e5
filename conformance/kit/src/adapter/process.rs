//! An adapter's process: one line out, one line back, within a time.

use super::protocol::{LINE_BYTES, Line, read_line};
use crate::interrupt;
use crate::judge::{Fault, FaultKind};
use std::io::ErrorKind;
use std::time::Duration;
use whip_process::Conversation;

pub(super) struct Process(Conversation);

impl Process {
    pub fn start(command: &str) -> Result<Self, Fault> {
        interrupt::check();
        Conversation::start(&duct::cmd!("sh", "-c", command)).map(Self).map_err(|error| {
            Fault::new(FaultKind::Crash, "crash", format!("it cannot start: {error}"))
        })
    }

    pub fn exchange(&mut self, request: &str, timeout: Duration) -> Result<String, Fault> {
        let line = read_line(&mut self.0.ask(&format!("{request}\n"), timeout));
        let (kind, cause, report) = match line {
            Ok(Line::Text(answer)) => return Ok(answer),
            Ok(Line::NotUtf8) => (FaultKind::Protocol, "garbage", "the answer is not UTF-8".into()),
            Ok(Line::TooLong) => {
                let report = format!("the answer is past the limit of {} MiB", LINE_BYTES >> 20);
                (FaultKind::Protocol, "long-line", report)
            }
            Err(error) if error.kind() == ErrorKind::TimedOut => {
                let advice = "does the adapter end each answer with a newline, and flush it?";
                (FaultKind::Hang, "hang", format!("no answer came in {timeout:?}; {advice}"))
            }
            Ok(Line::End) | Err(_) => {
                let report = match self.0.exit_status() {
                    Some(status) => format!("the adapter ended with {status}"),
                    None => "the adapter closed its stdout".into(),
                };
                (FaultKind::Crash, "crash", report)
            }
        };
        interrupt::check();
        Err(Fault::new(kind, cause, report))
    }

    /// Ends the process, and adds the end of its stderr to the fault that it is blamed for.
    pub fn blame(mut self, mut fault: Fault) -> Fault {
        let stderr = self.0.kill();
        if !stderr.trim().is_empty() {
            fault.report += "\nthe end of its stderr:";
            fault.report.extend(stderr.trim_end().lines().flat_map(|line| ["\n  ", line]));
        }
        fault
    }
}

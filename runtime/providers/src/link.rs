//! What a run shares with its worker while it goes on.

use crate::files::FileUse;
use crate::thread::Exchange;
use serde_json::{Value as Json, json};
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use whip_core::value::Value;
use whip_core::{Text, decode, json};
use whip_process::{POLL_INTERVAL, Signal};

/// How a notice's name begins if it holds a part of a transcript. The run's id follows.
pub const TRANSCRIPT: &str = "transcript ";

/// The most that is kept of one run's transcript, as JSON.
const TRANSCRIPT_BYTES: usize = 256 << 10;

/// A longer or deeper entry is kept as the beginning of its text.
const ENTRY_BYTES: usize = 16 << 10;
const ENTRY_NESTING: usize = 64;

/// A tool call, which only the worker can carry out.
#[derive(Debug)]
pub enum ToolRequest {
    Workflow { name: Text, input: Value },
    File(FileUse),
}

/// What came of a tool request, in words for a model.
pub type Report = Result<String, String>;

#[derive(Debug, Default)]
pub struct Link {
    /// The messages of the agent's earlier turns on this timeline, if the turn continues them.
    pub thread: Vec<Json>,
    /// How many turns those came from.
    pub earlier_turns: usize,
    stop: OnceLock<Signal>,
    unsaved: Mutex<Unsaved>,
    reported: Condvar,
}

#[derive(Debug, Default)]
struct Unsaved {
    entries: Vec<Value>,
    /// Of all entries so far, the saved ones too.
    bytes: usize,
    exchange: Option<Exchange>,
    tool_request: Option<ToolRequest>,
    report: Option<Report>,
    /// Input and output tokens.
    usage: (u64, u64),
}

impl Link {
    pub fn continuing(thread: Vec<Json>, earlier_turns: usize) -> Self {
        Self { thread, earlier_turns, ..Self::default() }
    }

    /// Set once the effect is cancelled or overdue, or the worker is interrupted.
    pub fn stop(&self) -> Option<Signal> {
        self.stop.get().copied()
    }

    pub fn ask_to_stop(&self, signal: Signal) {
        self.stop.get_or_init(|| signal);
    }

    /// Adds to the run's transcript, which the worker writes to the log as it grows.
    pub fn record(&self, entry: &Json) {
        let mut unsaved = self.unsaved();
        if unsaved.bytes > TRANSCRIPT_BYTES {
            return;
        }
        let text = entry.to_string();
        unsaved.bytes += text.len().min(ENTRY_BYTES);
        let kept = if unsaved.bytes > TRANSCRIPT_BYTES {
            &json!({"type": "left_out", "text": "the rest is past the limit of a transcript"})
        } else if text.len() > ENTRY_BYTES || !json::nests_within(&text, ENTRY_NESTING) {
            let end = (0..=ENTRY_BYTES).rfind(|at| text.is_char_boundary(*at)).unwrap_or(0);
            &json!({"type": "abridged", "bytes": text.len(), "text": &text[..end]})
        } else {
            entry
        };
        unsaved.entries.push(decode::untyped(kept));
    }

    /// Adds a small closing entry, even to a transcript that is full.
    pub fn record_last(&self, entry: &Json) {
        self.unsaved().entries.push(decode::untyped(entry));
    }

    pub fn add_usage(&self, input_tokens: u64, output_tokens: u64) {
        let (input, output) = &mut self.unsaved().usage;
        *input = input.saturating_add(input_tokens);
        *output = output.saturating_add(output_tokens);
    }

    /// The input and output tokens so far.
    pub fn usage(&self) -> (u64, u64) {
        self.unsaved().usage
    }

    /// Waits for the worker's report. After `go_on` fails, the run must end.
    pub fn send<E>(
        &self,
        tool_request: ToolRequest,
        go_on: &dyn Fn() -> Result<(), E>,
    ) -> Result<Report, E> {
        go_on()?;
        self.post(tool_request);
        loop {
            let waited = self
                .reported
                .wait_timeout_while(self.unsaved(), POLL_INTERVAL, |it| it.report.is_none());
            if let Some(report) = waited.unwrap_or_else(PoisonError::into_inner).0.report.take() {
                return Ok(report);
            }
            go_on()?;
        }
    }

    /// [`Self::send`] for a run that has no thread to wait on. It calls [`Self::take_report`] later.
    pub fn post(&self, tool_request: ToolRequest) {
        self.unsaved().tool_request = Some(tool_request);
    }

    pub fn take_report(&self) -> Option<Report> {
        self.unsaved().report.take()
    }

    pub fn has_tool_request(&self) -> bool {
        self.unsaved().tool_request.is_some()
    }

    pub fn take_tool_request(&self) -> Option<ToolRequest> {
        self.unsaved().tool_request.take()
    }

    pub fn report(&self, report: Report) {
        self.unsaved().report = Some(report);
        self.reported.notify_one();
    }

    /// What the turn adds to its thread if it completes. With `replaces`, they are the whole thread.
    pub fn extend_thread(&self, messages: Vec<Json>, replaces: bool) {
        self.unsaved().exchange =
            Some(Exchange { follows: self.earlier_turns, replaces, messages });
    }

    pub fn has_extended_thread(&self) -> bool {
        self.unsaved().exchange.is_some()
    }

    pub fn take_entries(&self) -> Vec<Value> {
        std::mem::take(&mut self.unsaved().entries)
    }

    pub fn exchange(&self) -> Option<Exchange> {
        self.unsaved().exchange.clone()
    }

    fn unsaved(&self) -> MutexGuard<'_, Unsaved> {
        self.unsaved.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[test]
fn a_transcript_is_bounded_and_says_what_it_leaves_out() {
    let link = Link::default();
    link.record(&json!({"n": 1}));
    link.record(&(0..100).fold(json!(0), |inner, _| json!([inner])));
    (0..100).for_each(|_| link.record(&json!("é".repeat(ENTRY_BYTES))));
    let entries: Vec<Json> = link.take_entries().iter().map(Value::to_plain).collect();
    assert_eq!(entries[0], json!({"n": 1}));
    assert_eq!((&entries[1]["type"], &entries[1]["bytes"]), (&json!("abridged"), &json!(201)));
    assert_eq!(entries[2]["text"].as_str().unwrap().len(), ENTRY_BYTES - 1);
    assert_eq!((entries.len(), &entries[17]["type"]), (18, &json!("left_out")));
    link.record(&json!(1));
    assert!(link.take_entries().is_empty());
}

//! Reading a response, whether it comes whole or as server-sent events.

use super::api::Api;
use serde_json::{Value as Json, json};
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use ureq::http::{HeaderMap, Response};
use ureq::{Body, Error};
use whip_core::limits::TEXT_BYTES;
use whip_core::{json, limits};

/// Room for a tool's arguments, nested to the limit, inside a response.
const NESTING: usize = limits::NESTING + 8;

/// The events are far larger than what they add up to, which is measured after this many bytes of them.
const MEASURE_EVERY_BYTES: usize = 1 << 20;

pub struct Received {
    pub status: u16,
    pub headers: HeaderMap,
    /// As much of the body as arrived. It is a string if it is not JSON.
    pub body: Json,
    /// What ended a stream early.
    pub broken: Option<Error>,
}

impl Received {
    pub fn read(response: Response<Body>, api: &dyn Api) -> Result<Self, Error> {
        let (head, body) = response.into_parts();
        let (mut whole, mut broken) = (json!({}), None);
        if head.status.is_success() && body.mime_type() == Some("text/event-stream") {
            broken = gather(BufReader::new(body.into_reader()), api, &mut whole).err();
        } else {
            let bytes = body.into_with_config().limit(TEXT_BYTES as u64).read_to_vec()?;
            whole = parse(&String::from_utf8_lossy(&bytes));
        }
        Ok(Self { status: head.status.as_u16(), headers: head.headers, body: whole, broken })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

fn parse(text: &str) -> Json {
    let parsed = json::nests_within(text, NESTING).then(|| json::read(text).ok());
    parsed.flatten().unwrap_or_else(|| text.into())
}

/// Builds the body that the response would have had, had it not been streamed.
fn gather(mut stream: impl BufRead, api: &dyn Api, whole: &mut Json) -> Result<(), Error> {
    let (mut is_complete, mut unmeasured) = (false, 0);
    loop {
        let data = match next_event(&mut stream) {
            Ok(Some(data)) if data.trim() == "[DONE]" => return Ok(()),
            Ok(Some(data)) => data,
            _ if is_complete => return Ok(()),
            Ok(None) => return Err(io::Error::from(ErrorKind::UnexpectedEof).into()),
            Err(error) => return Err(error),
        };
        let event = parse(&data);
        if !event.is_object() {
            // Skipping an unreadable event could leave a hole in the answer.
            *whole = event;
            return Ok(());
        }
        if event["type"] == "error" || !event["error"].is_null() {
            whole["error"] = event.get("error").unwrap_or(&event).clone();
            return Ok(());
        }
        is_complete |= api.gather(whole, event);
        unmeasured += data.len();
        if unmeasured > MEASURE_EVERY_BYTES {
            unmeasured = 0;
            if whole.to_string().len() > TEXT_BYTES {
                return Err(Error::BodyExceedsLimit(TEXT_BYTES as u64));
            }
        }
    }
}

/// The data of the next event that has any.
fn next_event(stream: &mut impl BufRead) -> Result<Option<String>, Error> {
    let mut data = String::new();
    loop {
        let mut bytes = vec![];
        let length = stream.by_ref().take(TEXT_BYTES as u64).read_until(b'\n', &mut bytes)?;
        if length + data.len() >= TEXT_BYTES {
            return Err(Error::BodyExceedsLimit(TEXT_BYTES as u64));
        }
        let line = String::from_utf8_lossy(&bytes);
        if let Some(more) = line.strip_prefix("data:") {
            data += more;
        } else if line.trim().is_empty() && !data.trim().is_empty() {
            return Ok(Some(data));
        } else if length == 0 {
            return Ok(None);
        }
    }
}

//! What went wrong with one request, and whether another may fare better.

use crate::provider::Failure;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use serde_json::Value as Json;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;
use ureq::http::HeaderMap;
use whip_core::limits::TEXT_BYTES;
use whip_core::retry::Backoff;

/// A server that asks for a longer wait is not asked again.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(120);

/// The wait between tries doubles until it is this many times the first.
const LONGEST_BACKOFF_FACTOR: u32 = 16;

/// How much of a server's words a summary quotes.
const QUOTED_CHARS: usize = 500;

/// How servers say that the context is full. Most have no code for it.
const CONTEXT_FULL_PHRASES: [&str; 9] = [
    "context_length_exceeded",
    "exceed_context_size",
    "context length",
    "context limit",
    "context size",
    "context window",
    "maximum model length",
    "prompt is too long",
    "input is too long",
];

/// How servers say that the account has nothing left to spend.
const QUOTA_SPENT_PHRASES: [&str; 5] = [
    "insufficient_quota",
    "spend_limit_reached",
    "billing_error",
    "billing_hard_limit_reached",
    "credit balance is too low",
];

pub struct Fault {
    class: &'static str,
    pub summary: String,
    pub status: Option<u16>,
    is_transient: bool,
    retry_after: Option<Duration>,
}

impl Fault {
    fn new(class: &'static str, summary: String, is_transient: bool) -> Self {
        Self { class, summary, status: None, is_transient, retry_after: None }
    }

    pub fn of_transport(error: &ureq::Error) -> Self {
        use ureq::Error::{BodyExceedsLimit, Io, Rustls, Timeout, Tls};
        let is_tls = match error {
            Io(error) => error.get_ref().is_some_and(|inner| inner.is::<rustls::Error>()),
            _ => matches!(error, Rustls(_) | Tls(_)),
        };
        match error {
            BodyExceedsLimit(_) => {
                let summary = format!("the response is past the limit of {} MiB", TEXT_BYTES >> 20);
                Self::new("output_too_large", summary, false)
            }
            Timeout(ureq::Timeout::Connect) => {
                Self::new("connection_error", "no connection was made in time".into(), true)
            }
            Timeout(_) => {
                let summary = "the server was silent for `request_timeout_seconds`";
                Self::new("request_timeout", summary.into(), true)
            }
            _ => Self::new("connection_error", format!("the connection failed: {error}"), !is_tls),
        }
    }

    /// `body` is scrubbed, and a string if it is not JSON.
    pub fn malformed(why: &str, body: &Json) -> Self {
        let summary = format!("the response is malformed ({why}): {}", quote(body));
        Self::new("malformed_response", summary, true)
    }

    /// An error inside a response that began as a success.
    pub fn of_report(body: &Json) -> Self {
        let words = words(body);
        let known = [("rate_limit", 429), ("authentication", 401), ("invalid_", 400)];
        let mut known = known.into_iter().chain(CONTEXT_FULL_PHRASES.map(|phrase| (phrase, 400)));
        let given = body["error"]["code"].as_u64().filter(|code| (400..600).contains(code));
        let status = given.map(|code| code as u16);
        let status = status.or_else(|| Some(known.find(|(word, _)| words.contains(word))?.1));
        let (class, is_transient) = classify(status.unwrap_or(500), body);
        Self::new(class, format!("the server reports an error: {}", quote(body)), is_transient)
    }

    pub fn of_status(status: u16, headers: &HeaderMap, body: &Json) -> Self {
        let (class, is_transient) = classify(status, body);
        let message = match class {
            "redirect" => "no redirect is followed; correct `base_url`".into(),
            _ => quote(body),
        };
        let is_transient = header(headers, "x-should-retry")
            .and_then(|it| it.parse().ok())
            .unwrap_or(is_transient);
        let mut fault = Self::new(class, format!("HTTP {status}: {message}"), is_transient);
        (fault.status, fault.retry_after) = (Some(status), retry_after(headers, Timestamp::now()));
        if let Some(wait) = fault.retry_after.filter(|wait| is_transient && *wait > MAX_RETRY_AFTER)
        {
            fault.summary += &format!("; it asks for a wait of {} s", wait.as_secs());
            fault.is_transient = false;
        }
        fault
    }

    pub fn is_timeout(&self) -> bool {
        self.class == "request_timeout"
    }

    /// How long to wait before the next try, if one is worth making.
    pub fn wait(&self, first: Duration, retries_so_far: u32) -> Option<Duration> {
        // Up to a quarter less, so that workers which failed together do not return together.
        let jitter = 1.0 - (RandomState::new().hash_one(()) % 250) as f64 / 1000.0;
        let backoff = Backoff { first, longest: first * LONGEST_BACKOFF_FACTOR };
        let own = backoff.wait(retries_so_far).mul_f64(jitter);
        self.is_transient.then(|| self.retry_after.unwrap_or(own))
    }

    pub fn failure(self, tries: u32) -> Failure {
        let tried = if tries > 1 { format!(" (tried {tries} times)") } else { String::new() };
        let failure = Failure::new(self.class, self.summary + &tried);
        self.status.into_iter().fold(failure, |it, status| it.with("http_status", status))
    }
}

/// Gives the error's class, and whether the error is transient.
fn classify(status: u16, body: &Json) -> (&'static str, bool) {
    let words = words(body);
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    match status {
        _ if status == 402 || says(&QUOTA_SPENT_PHRASES) => ("quota_exhausted", false),
        400 | 413 | 422 if says(&CONTEXT_FULL_PHRASES) => ("context_exceeded", false),
        // In llama.cpp, requests that run together share one context.
        500 if says(&CONTEXT_FULL_PHRASES) => ("context_exceeded", true),
        400 if says(&["content_filter"]) => ("content_filter", false),
        300..400 => ("redirect", false),
        401 | 403 => ("unauthorized", false),
        429 => ("rate_limited", true),
        408 | 409 | 500.. => ("server_error", true),
        _ => ("invalid_request", false),
    }
}

/// An error's codes and its message, in lower case.
fn words(body: &Json) -> String {
    let error = &body["error"];
    let codes =
        [&error["code"], &error["type"], &error["error_code"], &error["details"]["error_code"]];
    let codes = codes.into_iter().filter_map(Json::as_str);
    Vec::from_iter(codes.chain(message(body))).join(" ").to_lowercase()
}

fn message(body: &Json) -> Option<&str> {
    let places = [&body["error"]["message"], &body["error"], &body["message"], body];
    places.into_iter().find_map(Json::as_str)
}

fn quote(body: &Json) -> String {
    let message = message(body);
    format!("{:.QUOTED_CHARS$}", message.map_or_else(|| body.to_string(), |it| it.trim().into()))
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let number = |name| header(headers, name)?.parse::<f64>().ok();
    let date = || {
        let moment = DateTimeParser::new().parse_timestamp(header(headers, "retry-after")?).ok()?;
        Some(moment.duration_since(now).as_secs_f64())
    };
    let seconds = number("retry-after-ms").map(|it| it / 1000.0).or(number("retry-after"));
    let seconds = seconds.or_else(date).filter(|seconds| *seconds > 0.0)?;
    Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

#[test]
fn a_wait_is_read_in_each_of_its_forms() {
    let now = "2030-01-01T09:00:00Z".parse().unwrap();
    for (given, millis) in [
        (&[("retry-after", "2")][..], Some(2000)),
        (&[("retry-after", "0.5")], Some(500)),
        (&[("retry-after", "2"), ("retry-after-ms", "250")], Some(250)),
        (&[("retry-after", "Tue, 01 Jan 2030 09:00:07 GMT")], Some(7000)),
        (&[("retry-after", "Tue, 01 Jan 2030 08:00:00 GMT")], None),
        (&[("retry-after", "1e99")], Some(Duration::MAX.as_millis())),
        (&[("retry-after", "-1")], None),
        (&[("retry-after", "NaN")], None),
        (&[("retry-after", "soon")], None),
    ] {
        let headers = given.iter().map(|(name, it)| (name.parse().unwrap(), it.parse().unwrap()));
        assert_eq!(retry_after(&headers.collect(), now).map(|it| it.as_millis()), millis);
    }
}

#[test]
fn the_wait_doubles_up_to_a_bound() {
    let fault = Fault::of_status(500, &HeaderMap::new(), &Json::Null);
    for (retries, most) in [(0, 500), (1, 1000), (4, 8000), (u32::MAX, 8000)] {
        let wait = fault.wait(Duration::from_millis(500), retries).unwrap().as_millis();
        assert!((most * 3 / 4..=most).contains(&wait), "{retries}: {wait}");
    }
}

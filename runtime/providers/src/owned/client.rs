//! One run's requests to its endpoint: retried, bounded in time and number, and quick to stop.

use super::api::{Api, End, ModelRequest, Reply, Usage};
use super::faults::Fault;
use super::response::Received;
use super::route::Route;
use super::{Endpoint, quirks};
use crate::call::Run;
use crate::environment::Environment;
use crate::provider::Failure;
use serde_json::{Value as Json, json};
use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;
use std::time::{Duration, Instant};
use ureq::http::{HeaderMap, Response};
use ureq::{Agent, Body, RequestBuilder};
use whip_core::retry::retry;
use whip_process::POLL_INTERVAL;

/// The server may still be working on, and charging for, each request that timed out.
const RETRIES_AFTER_TIMEOUTS: u32 = 2;

pub struct Client<'a> {
    pub endpoint: &'a Endpoint,
    pub api: &'static dyn Api,
    pub run: &'a Run<'a>,
    agent: Agent,
    headers: HeaderMap,
    deadline: Instant,
    requests: Cell<u64>,
}

type Exchange = Result<Received, ureq::Error>;

impl<'a> Client<'a> {
    pub fn new(
        endpoint: &'a Endpoint,
        environment: &Environment,
        run: &'a Run,
    ) -> Result<Self, String> {
        Ok(Self {
            endpoint,
            api: endpoint.api.api(),
            run,
            agent: Route::to(endpoint, environment)?.agent(),
            headers: endpoint.all_headers(environment)?,
            deadline: Instant::now() + Duration::from_secs(endpoint.timeout_seconds.get().into()),
            requests: Cell::default(),
        })
    }

    /// Fails once the run is stopped or out of time.
    pub fn check_running(&self) -> Result<(), Failure> {
        if self.run.is_stopped() {
            return Err(Failure::stopped());
        }
        if Instant::now() >= self.deadline {
            let limit = self.endpoint.timeout_seconds;
            return Err(Failure::timed_out(format!(
                "no answer within `timeout_seconds` ({limit})"
            )));
        }
        Ok(())
    }

    /// Sends a request, with retries. Secrets are scrubbed from the text of the reply.
    pub fn ask(&self, request: &ModelRequest) -> Result<Reply, Failure> {
        let (mut reply, received) = self.retrying(|| {
            loop {
                let mut body = self.api.body(self.endpoint, request);
                self.endpoint.extra_body.add_to(&mut body, !request.tools.is_empty());
                match self.post(body.text())? {
                    Err(error) => return Ok(Err(Fault::of_transport(&error))),
                    Ok(received) if self.api.adapts(self.endpoint, &body, &received) => {}
                    Ok(received) => return Ok(self.read(&received).map(|reply| (reply, received))),
                }
            }
        })?;
        quirks::correct(self, request, &received, &mut reply)?;
        Ok(reply)
    }

    /// What the server says at that URL about the model. If it has no such page, that is its error.
    pub fn get(&self, url: &str) -> Result<Json, Failure> {
        self.retrying(|| {
            let request =
                self.with_headers(self.agent.get(url)).query("model", &self.endpoint.model);
            Ok(match self.exchange(move || request.call())? {
                Err(error) => Err(Fault::of_transport(&error)),
                Ok(Received { status: status @ (429 | 500..), headers, body, .. }) => {
                    Err(Fault::of_status(status, &headers, &self.run.scrub_json(&body)))
                }
                Ok(received) => Ok(received.body),
            })
        })
    }

    fn retrying<T>(
        &self,
        send: impl Fn() -> Result<Result<T, Fault>, Failure>,
    ) -> Result<T, Failure> {
        let mut timeouts = 0;
        let first_wait = Duration::from_millis(self.endpoint.retry_wait_ms.into());
        // A fault may be retried, but a failure, such as a stopped run, is final.
        let attempt = || send().map_or_else(|failure| Ok(Err(failure)), |sent| sent.map(Ok));
        retry(attempt, |fault, retries| {
            timeouts += u32::from(fault.is_timeout());
            let wait = fault.wait(first_wait, retries).filter(|wait| {
                retries < self.endpoint.retries
                    && timeouts <= RETRIES_AFTER_TIMEOUTS
                    && Instant::now() + *wait < self.deadline
            });
            self.run.record(&json!({
                "type": "fault",
                "text": fault.summary,
                "http_status": fault.status,
                "retry_in_ms": wait.map(|wait| wait.as_millis() as u64),
            }));
            self.sleep(wait.ok_or_else(|| fault.failure(retries + 1))?)
        })?
    }

    pub fn record_usage(&self) {
        let (input_tokens, output_tokens) = self.run.link.usage();
        self.run.record_last(&json!({
            "type": "usage",
            "model": self.endpoint.model,
            "requests": self.requests.get(),
            "input_tokens": input_tokens,
            "output_tokens": output_tokens,
        }));
    }

    fn sleep(&self, length: Duration) -> Result<(), Failure> {
        let until = Instant::now() + length;
        while let Some(left) = until.checked_duration_since(Instant::now()) {
            self.check_running()?;
            thread::sleep(left.min(POLL_INTERVAL));
        }
        Ok(())
    }

    fn with_headers<B>(&self, request: RequestBuilder<B>) -> RequestBuilder<B> {
        self.headers.iter().fold(request, |request, (name, value)| request.header(name, value))
    }

    /// The worker starts no more runs than the endpoint takes. But it starts others while a turn
    /// waits for a tool, and that turn then waits here.
    fn post(&self, body: String) -> Result<Exchange, Failure> {
        self.check_running()?;
        let (in_flight, most) = (&self.endpoint.in_flight, self.endpoint.concurrency.get());
        while in_flight.fetch_update(Relaxed, Relaxed, |it| (it < most).then(|| it + 1)).is_err() {
            self.sleep(POLL_INTERVAL)?;
        }
        self.requests.update(|requests| requests + 1);
        let url = self.endpoint.base_url.with_path(self.api.path());
        let request = self.with_headers(self.agent.post(url));
        let exchanged = self.exchange(move || request.send(body));
        in_flight.fetch_sub(1, Relaxed);
        exchanged
    }

    /// Sends on a thread of its own, since nothing can interrupt a name's lookup or a connect.
    fn exchange(
        &self,
        send: impl FnOnce() -> Result<Response<Body>, ureq::Error> + Send + 'static,
    ) -> Result<Exchange, Failure> {
        let (api, (report, response)) = (self.api, channel());
        let exchange = move || report.send(send().and_then(|it| Received::read(it, api))).is_ok();
        let broken =
            |why: String| Failure::new("io_error", format!("cannot send a request: {why}"));
        thread::Builder::new().spawn(exchange).map_err(|error| broken(error.to_string()))?;
        loop {
            match response.recv_timeout(POLL_INTERVAL) {
                Err(RecvTimeoutError::Timeout) => self.check_running()?,
                received => return received.map_err(|error| broken(error.to_string())),
            }
        }
    }

    /// The body is scrubbed only after it is parsed, since a key may equal one of the API's own
    /// words.
    fn read(&self, Received { status, headers, body, broken }: &Received) -> Result<Reply, Fault> {
        // Even a response that is of no use has been paid for.
        let Usage { input, output } = self.api.usage(&body["usage"]);
        self.run.add_usage(input, output);
        let scrubbed = || self.run.scrub_json(body);
        if let Some(error) = broken {
            return Err(Fault::of_transport(error));
        }
        if !(200..300).contains(status) {
            return Err(Fault::of_status(*status, headers, &scrubbed()));
        }
        if !body.is_object() {
            return Err(Fault::malformed("it is not a JSON object", &scrubbed()));
        }
        if body["error"].is_object() || body["error"].as_str().is_some_and(|it| !it.is_empty()) {
            return Err(Fault::of_report(&scrubbed()));
        }
        let reply = self.api.reply(self.endpoint, body);
        let mut reply =
            reply.map_err(|why| Fault::malformed(&self.run.scrub(&why), &scrubbed()))?;
        reply.text = self.run.scrub(after_thinking(&reply.text));
        if let End::Refused(why) = &mut reply.end {
            *why = self.run.scrub(why);
        }
        Ok(reply)
    }
}

/// A server that does not know a model's way of reasoning leaves that at the start of the answer.
fn after_thinking(text: &str) -> &str {
    match text.trim_start().strip_prefix("<think>") {
        Some(rest) => rest.split_once("</think>").map_or("", |(_, answer)| answer.trim_start()),
        None => text,
    }
}

impl Drop for Client<'_> {
    /// Closes the connection of a request that was given up, so that the server stops too.
    fn drop(&mut self) {
        self.agent.clone().shutdown();
    }
}

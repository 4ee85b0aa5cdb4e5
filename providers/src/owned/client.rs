//! One run's requests to its endpoint: retried, bounded in time and size, and quick to stop.

use super::Endpoint;
use super::api::{Api, Question, Reply};
use super::faults::Fault;
use crate::call::Run;
use crate::provider::Failure;
use serde_json::{Value as Json, json};
use std::cell::Cell;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::{Duration, Instant};
use ureq::http::Response;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Proxy};
use whip_core::{json, limits};
use whip_runtime::ran::TEXT_BYTES;

/// How often a wait asks whether the run should stop.
const PATIENCE: Duration = Duration::from_millis(25);

const CONNECT_WITHIN: Duration = Duration::from_secs(15);

/// Room for a tool's arguments, nested to the limit, inside a response.
const RESPONSE_NESTING: usize = limits::NESTING + 8;

pub struct Client<'a> {
    pub endpoint: &'a Endpoint,
    pub api: &'static dyn Api,
    pub run: &'a Run<'a>,
    agent: Agent,
    key: Option<&'a str>,
    deadline: Instant,
    usage: Cell<Usage>,
}

#[derive(Clone, Copy, Default)]
struct Usage {
    requests: u64,
    input_tokens: u64,
    output_tokens: u64,
}

/// With the system's roots. `None` for plain HTTP.
pub fn tls(url: &str) -> Result<Option<TlsConfig>, String> {
    static ROOTS: LazyLock<Arc<Vec<Certificate>>> = LazyLock::new(|| {
        let found = rustls_native_certs::load_native_certs().certs;
        Arc::new(found.iter().map(|der| Certificate::from_der(der).to_owned()).collect())
    });
    if url.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("http:")) {
        return Ok(None);
    }
    if ROOTS.is_empty() {
        return Err("there are no root certificates; install some, or set SSL_CERT_FILE".into());
    }
    #[expect(
        deprecated,
        reason = "the other provider has post-quantum keys, and a far longer build"
    )]
    let provider = rustls::crypto::ring::default_provider();
    // It fails only if one is installed already.
    provider.install_default().ok();
    Ok(Some(TlsConfig::builder().root_certs(RootCerts::Specific(ROOTS.clone())).build()))
}

fn seconds(count: impl Into<u32>) -> Duration {
    Duration::from_secs(count.into().into())
}

impl<'a> Client<'a> {
    pub fn new(endpoint: &'a Endpoint, key: Option<&'a str>, run: &'a Run) -> Result<Self, String> {
        let tls = tls(&endpoint.url())?;
        let config = Agent::config_builder()
            .http_status_as_error(false)
            // A redirect would take the key and the prompt to a host that no one configured.
            .max_redirects(0)
            // And a proxy could read them, but for TLS.
            .proxy(tls.as_ref().and_then(|_| Proxy::try_from_env()))
            .tls_config(tls.unwrap_or_default())
            .user_agent(concat!("whip/", env!("CARGO_PKG_VERSION")))
            .timeout_connect(Some(CONNECT_WITHIN))
            .timeout_global(Some(seconds(endpoint.request_timeout_seconds)));
        let (agent, api) = (config.build().new_agent(), endpoint.api.api());
        let deadline = Instant::now() + seconds(endpoint.timeout_seconds);
        Ok(Self { endpoint, api, run, agent, key, deadline, usage: Cell::default() })
    }

    /// Fails once the run is stopped or out of time.
    pub fn go_on(&self) -> Result<(), Failure> {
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

    /// The reply is scrubbed.
    pub fn ask(&self, question: &Question) -> Result<Reply, Failure> {
        let (body, mut retries) = (self.api.body(self.endpoint, question).text(), 0);
        let first_wait = Duration::from_millis(self.endpoint.retry_wait_ms.into());
        loop {
            let response = self.post(body.clone())?.map_err(|error| Fault::of_transport(&error));
            let fault = match response.and_then(|response| self.read(&response)) {
                Ok(reply) => return Ok(reply),
                Err(fault) => fault,
            };
            let wait = fault.wait(first_wait, retries).filter(|wait| {
                retries < self.endpoint.retries && Instant::now() + *wait < self.deadline
            });
            self.run.record(&json!({
                "type": "fault",
                "text": fault.summary,
                "http_status": fault.status,
                "retry_in_ms": wait.map(|wait| wait.as_millis() as u64),
            }));
            retries += 1;
            self.rest(wait.ok_or_else(|| fault.failure(retries))?)?;
        }
    }

    pub fn record_usage(&self) {
        let Usage { requests, input_tokens, output_tokens } = self.usage.get();
        self.run.record_last(&json!({
            "type": "usage",
            "model": self.endpoint.model,
            "requests": requests,
            "input_tokens": input_tokens,
            "output_tokens": output_tokens,
        }));
    }

    fn rest(&self, length: Duration) -> Result<(), Failure> {
        let until = Instant::now() + length;
        while let Some(left) = until.checked_duration_since(Instant::now()) {
            self.go_on()?;
            thread::sleep(left.min(PATIENCE));
        }
        Ok(())
    }

    /// On a thread of its own, since nothing interrupts a name's lookup or a connect.
    fn post(&self, body: String) -> Result<Result<Response<Vec<u8>>, ureq::Error>, Failure> {
        self.go_on()?;
        self.usage.update(|it| Usage { requests: it.requests + 1, ..it });
        let mut request = self.agent.post(self.endpoint.url()).content_type("application/json");
        for (name, value) in self.api.headers(self.key) {
            request = request.header(name, value);
        }
        let exchange = move || {
            let (head, body) = request.send(body)?.into_parts();
            let bytes = body.into_with_config().limit(TEXT_BYTES as u64).read_to_vec()?;
            Ok(Response::from_parts(head, bytes))
        };
        let (report, response) = channel();
        let broken =
            |why: String| Failure::new("io_error", format!("cannot send a request: {why}"));
        let started = thread::Builder::new().spawn(move || report.send(exchange()).is_ok());
        started.map_err(|error| broken(error.to_string()))?;
        loop {
            match response.recv_timeout(PATIENCE) {
                Err(RecvTimeoutError::Timeout) => self.go_on()?,
                received => return received.map_err(|error| broken(error.to_string())),
            }
        }
    }

    fn read(&self, response: &Response<Vec<u8>>) -> Result<Reply, Fault> {
        let text = String::from_utf8_lossy(response.body());
        let parsed = match json::nests_within(&text, RESPONSE_NESTING) {
            true => json::read::<Json>(&text).map_err(|_| "it is not JSON"),
            false => Err("it nests too deep"),
        };
        let body = match &parsed {
            Ok(body) => self.run.scrub_json(body),
            Err(_) => self.run.scrub(&text).into(),
        };
        if !response.status().is_success() {
            return Err(Fault::of_status(response.status().as_u16(), response.headers(), &body));
        }
        let reply = parsed.map_err(String::from).and_then(|_| self.api.reply(&body));
        let reply = reply.map_err(|why| Fault::malformed(&why, &body))?;
        self.usage.update(|it| Usage {
            input_tokens: it.input_tokens.saturating_add(reply.input_tokens),
            output_tokens: it.output_tokens.saturating_add(reply.output_tokens),
            ..it
        });
        Ok(reply)
    }
}

impl Drop for Client<'_> {
    /// Closes the connection of a request that was given up, so that the server stops too.
    fn drop(&mut self) {
        self.agent.clone().shutdown();
    }
}

//! A scripted HTTP server on loopback that stands in for a model endpoint. It speaks HTTP itself,
//! because a server library will not break a connection on request.

use crate::workers::wait_until;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::Value as Json;
use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// With its query.
    pub path: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn json(&self) -> Json {
        serde_json::from_slice(&self.body).unwrap()
    }

    fn read(from: &mut impl BufRead) -> io::Result<Self> {
        let first = line(from)?;
        let mut words = first.split(' ').map(String::from);
        let (method, path) = words.next().zip(words.next()).ok_or(io::ErrorKind::InvalidData)?;
        let mut headers = BTreeMap::new();
        while let Some((name, value)) = line(from)?.split_once(':') {
            headers.insert(name.to_lowercase(), value.trim().to_string());
        }
        let mut body = Vec::new();
        if let Some(length) = headers.get("content-length") {
            from.take(length.parse().unwrap()).read_to_end(&mut body)?;
        } else if headers.contains_key("transfer-encoding") {
            loop {
                let length = u64::from_str_radix(&line(from)?, 16).map_err(io::Error::other)?;
                from.take(length).read_to_end(&mut body)?;
                line(from)?;
                if length == 0 {
                    break;
                }
            }
        }
        Ok(Self { method, path, headers, body })
    }
}

fn line(from: &mut impl BufRead) -> io::Result<String> {
    let mut line = String::new();
    from.read_line(&mut line)?;
    Ok(line.trim_end().into())
}

#[derive(Clone, Debug)]
pub enum Reply {
    Whole(Response),
    /// The headers and half of the body, and then the connection closes.
    CutShort(Response),
    /// The connection closes with nothing said.
    Drop,
    /// Nothing is said, until the client leaves.
    Hang,
}

#[derive(Clone, Debug)]
pub struct Response {
    status: u16,
    headers: Vec<(String, String)>,
    body: String,
}

impl Response {
    pub fn text(status: u16, body: impl Into<String>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    pub fn json(status: u16, body: &Json) -> Self {
        Self::text(status, body.to_string()).header("content-type", "application/json")
    }

    /// Server-sent events, from each one's name and data. An empty name is left out.
    pub fn events<N: AsRef<str>, D: ToString>(events: impl IntoIterator<Item = (N, D)>) -> Self {
        let event = |(name, data): (N, D)| match name.as_ref() {
            "" => format!("data: {}\n\n", data.to_string()),
            name => format!("event: {name}\ndata: {}\n\n", data.to_string()),
        };
        let body: String = events.into_iter().map(event).collect();
        Self::text(200, body).header("content-type", "text/event-stream")
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    fn write(&self, to: &mut impl Write, body_bytes: usize) -> io::Result<()> {
        let mut head = format!("HTTP/1.1 {} Scripted\r\nconnection: close\r\n", self.status);
        for (name, value) in &self.headers {
            head += &format!("{name}: {value}\r\n");
        }
        head += &format!("content-length: {}\r\n\r\n", self.body.len());
        to.write_all(head.as_bytes())?;
        to.write_all(&self.body.as_bytes()[..body_bytes])
    }
}

impl From<Response> for Reply {
    fn from(response: Response) -> Self {
        Self::Whole(response)
    }
}

type Script = Box<dyn FnMut(&Request) -> Reply + Send>;

struct Shared {
    script: Mutex<Script>,
    requests: Mutex<Vec<Request>>,
    tls: OnceLock<Arc<ServerConfig>>,
    stopped: AtomicBool,
    /// How many clients wait for a reply that will not come.
    hanging: AtomicUsize,
}

impl Shared {
    fn serve(&self, mut stream: impl Read + Write) -> io::Result<()> {
        let request = Request::read(&mut BufReader::new(&mut stream))?;
        self.requests.lock().unwrap().push(request.clone());
        let reply = (self.script.lock().unwrap())(&request);
        match reply {
            Reply::Whole(response) => response.write(&mut stream, response.body.len()),
            Reply::CutShort(response) => response.write(&mut stream, response.body.len() / 2),
            Reply::Drop => Ok(()),
            Reply::Hang => {
                self.hanging.fetch_add(1, Ordering::SeqCst);
                let left = io::copy(&mut stream, &mut io::sink());
                self.hanging.fetch_sub(1, Ordering::SeqCst);
                left.map(drop)
            }
        }
    }
}

/// Stops listening when it is dropped.
pub struct StandIn {
    address: SocketAddr,
    shared: Arc<Shared>,
}

impl StandIn {
    pub fn answering(script: impl FnMut(&Request) -> Reply + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let shared = Arc::new(Shared {
            script: Mutex::new(Box::new(script)),
            requests: Mutex::default(),
            tls: OnceLock::new(),
            stopped: AtomicBool::new(false),
            hanging: AtomicUsize::new(0),
        });
        let server = Self { address: listener.local_addr().unwrap(), shared: shared.clone() };
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                if shared.stopped.load(Ordering::SeqCst) {
                    break;
                }
                let shared = shared.clone();
                thread::spawn(move || match shared.tls.get() {
                    Some(tls) => shared.serve(StreamOwned::new(
                        ServerConnection::new(tls.clone()).unwrap(),
                        stream,
                    )),
                    None => shared.serve(stream),
                });
            }
        });
        server
    }

    /// Gives these replies in order, and then a 400, which no client tries again.
    pub fn scripted(replies: impl IntoIterator<Item = impl Into<Reply>>) -> Self {
        let mut replies = replies.into_iter().map(Into::into).collect::<Vec<_>>().into_iter();
        Self::answering(move |_| {
            replies.next().unwrap_or_else(|| Response::text(400, "the script has ended").into())
        })
    }

    /// From now on it speaks TLS, as this host. Gives its self-signed certificate as PEM.
    pub fn secure_as(&self, host: &str) -> String {
        let made = rcgen::generate_simple_self_signed([host.to_string()]).unwrap();
        #[expect(deprecated, reason = "it is the provider that whip is built with")]
        let provider = rustls::crypto::ring::default_provider();
        let config = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![made.cert.der().clone()], made.signing_key.into());
        self.shared.tls.set(config.unwrap().into()).unwrap();
        made.cert.pem()
    }

    /// Such as `http://127.0.0.1:40123`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().unwrap().clone()
    }

    pub fn wait_until_one_hangs(&self) {
        wait_until(|| self.shared.hanging.load(Ordering::SeqCst) > 0);
    }

    pub fn wait_until_none_hangs(&self) {
        wait_until(|| self.shared.hanging.load(Ordering::SeqCst) == 0);
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.shared.stopped.store(true, Ordering::SeqCst);
        // Wakes the listener.
        TcpStream::connect(self.address).ok();
    }
}

#[test]
fn the_stand_in_records_requests_and_follows_its_script() {
    let server = StandIn::scripted([
        Response::json(429, &Json::from(7)).header("retry-after", "1").into(),
        Response::events([("ping", "1"), ("", "[DONE]")]).into(),
        Reply::CutShort(Response::text(200, "abcd")),
        Reply::Drop,
        Reply::Hang,
    ]);
    let send = |rest: &str| {
        let mut stream = TcpStream::connect(server.url().trim_start_matches("http://")).unwrap();
        stream.write_all(format!("POST /v1?q HTTP/1.1\r\nX-Key: k\r\n{rest}").as_bytes()).unwrap();
        stream
    };
    let ask = |rest| io::read_to_string(send(rest)).unwrap();
    let plain = "Content-Length: 2\r\n\r\n42";

    let limited = ask("Transfer-Encoding: chunked\r\n\r\n1\r\n4\r\n1\r\n2\r\n0\r\n\r\n");
    assert!(limited.starts_with("HTTP/1.1 429") && limited.contains("retry-after: 1\r\n"));
    assert!(ask(plain).ends_with("\r\n\r\nevent: ping\ndata: 1\n\ndata: [DONE]\n\n"));
    assert!(ask(plain).ends_with("content-length: 4\r\n\r\nab"));
    assert_eq!(ask(plain), "");
    let mut hung = send(plain);
    server.wait_until_one_hangs();
    hung.set_nonblocking(true).unwrap();
    assert_eq!(hung.read(&mut [0]).unwrap_err().kind(), io::ErrorKind::WouldBlock);

    for request in server.requests() {
        assert_eq!((&*request.method, &*request.path), ("POST", "/v1?q"));
        assert_eq!((&*request.headers["x-key"], request.json()), ("k", 42.into()));
    }
}

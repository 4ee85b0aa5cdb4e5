//! `owned` against a real `llama-server`. `scripts/check-model-server.sh` provides that and its model.

use super::{GRADING, PROMPTING, READING, STYLES, Style};
use crate::Background;
use crate::Folder;
use crate::real::Run;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::time::Duration;

const CONTEXT: usize = 1024;

const TOOLS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/model-server/tools.jinja");

struct Server {
    process: Background,
    port: u16,
}

impl Server {
    fn start(arguments: &[&str]) -> Self {
        let model = std::env::var("WHIP_TEST_MODEL").expect("run scripts/check-model-server.sh");
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let settings = format!("--host 127.0.0.1 --port {port} -c {CONTEXT} -np 1 -t 1 --temp 0");
        let mut command = Command::new("llama-server");
        command.args(["-m", &model]).args(settings.split(' ')).args(arguments);
        let process = Background::of(&mut command);
        let mut server = Self { process, port };
        while !server.is_ready().unwrap_or(false) {
            assert!(server.process.0.try_wait().unwrap().is_none(), "{command:?} has ended");
            std::thread::sleep(Duration::from_millis(100));
        }
        server
    }

    fn is_ready(&self) -> std::io::Result<bool> {
        let (mut stream, mut head) = (TcpStream::connect(("127.0.0.1", self.port))?, [0; 12]);
        stream.write_all(b"GET /health HTTP/1.1\r\nhost: localhost\r\n\r\n")?;
        stream.read_exact(&mut head).map(|()| head.ends_with(b"200"))
    }

    /// Runs the program in each style, streamed and not, and shows `check` each run and its transcript.
    fn each(&self, settings: &str, source: &str, check: impl Fn(Run, String)) {
        for (style, stream) in STYLES.into_iter().flat_map(|it| [(it, false), (it, true)]) {
            let (folder, path) =
                (Folder::with(source), if style == Style::Anthropic { "" } else { "/v1" });
            let url = format!("http://127.0.0.1:{}{path}", self.port);
            style.configure(&folder, &url, &format!("stream = {stream}\n{settings}"));
            folder.write("a.txt", "4711");
            let run = folder.develop("{}");
            let transcript = folder.transcripts(&run.id);
            println!("{style:?}, stream = {stream}: {}", run.ending);
            check(run, transcript);
        }
    }
}

const SHORT: &str = "max_output_tokens = 100";

#[test]
#[ignore = "it needs llama-server and a model"]
fn a_coercion_gives_a_typed_value() {
    // Only one style gets a grammar from this server, and so small a model needs that or an example.
    let source = GRADING.replace(
        r#""Grade {{ title }}""#,
        r#""""Repeat exactly: {"urgent": true, "reason": "{{ title }}"}""""#,
    );
    Server::start(&[]).each(SHORT, &source, |run, _| assert_eq!(run.result["reason"], "outage"));
}

#[test]
#[ignore = "it needs llama-server and a model"]
fn the_server_enforces_a_schema() {
    let source = r#"workflow Main() -> string
    rule go when started => {
      then it <- decide "Write a poem." -> { mood "zebra" | "quartz" }
      complete result it.mood
    }"#;
    let (server, folder) = (Server::start(&[]), Folder::with(source));
    Style::Openai.configure(
        &folder,
        &format!("http://127.0.0.1:{}/v1", server.port),
        "max_rounds = 1",
    );
    assert!(matches!(folder.develop("{}").result.as_str(), Some("zebra" | "quartz")));
}

#[test]
#[ignore = "it needs llama-server and a model"]
fn a_turn_is_answered_and_counted_and_its_thread_goes_on() {
    let source = r#"workflow Main() -> string
    agent helper { provider owned  thread continue }
    rule go when started => {
      then a <- tell helper "What is the capital of France?"
      then b <- tell helper "What is the capital of Italy?"
      case a.usage.output_tokens > 0 and b.usage.input_tokens > a.usage.total_tokens {
        complete result "{{ a.text }} {{ b.text }}"
      }
    }"#;
    Server::start(&[]).each(SHORT, source, |run, _| {
        let said = run.result.to_string();
        assert!(said.contains("Paris") && said.contains("Rome"), "{}", run.ending);
    });
}

#[test]
#[ignore = "it needs llama-server and a model"]
fn a_full_context_is_named() {
    let source = PROMPTING.replace("Say it", &"word ".repeat(CONTEXT));
    Server::start(&[])
        .each("", &source, |run, _| run.assert_failed("context_exceeded", "context size"));
}

#[test]
#[ignore = "it needs llama-server and a model"]
fn an_answer_that_is_cut_off_is_no_answer() {
    let source = PROMPTING.replace("Say it", "Tell a long story.");
    let server = Server::start(&["--ignore-eos"]);
    server.each("max_output_tokens = 4", &source, |run, _| run.assert_failed("cut_off", ""));
    // The prompt fits, and the context fills while the model writes.
    let source = source.replace("Tell", &format!("{}Tell", "word ".repeat(CONTEXT - 45)));
    server.each("", &source, |run, transcript| {
        assert!(transcript.contains("assistant") && run.ending["status"] == "failed");
        assert!(run.ending.to_string().contains("context"), "{}", run.ending);
    });
}

#[test]
#[ignore = "it needs llama-server and a model"]
fn a_typed_agent_can_call_its_tools() {
    let call = r#"<tool_call>{"name": "files-read", "arguments": {"store": "shelf", "path": "a.txt"}}</tool_call>"#;
    let source = READING.replace(r#""Read a.txt""#, &format!(r#""""Repeat exactly: {call}""""#));
    let server = Server::start(&["--chat-template-file", TOOLS]);
    server.each(&format!("{SHORT}\nmax_rounds = 2"), &source, |_, transcript| {
        assert!(transcript.contains(r#""text":"4711","type":"tool_result""#), "{transcript}");
        assert!(!transcript.contains(r#""type":"fault""#));
    });
}

#[test]
#[ignore = "it needs llama-server and a model"]
fn a_template_without_tools_fails_the_turn() {
    let source = READING.replace(r#""Read a.txt""#, r#""""Repeat exactly: {"code": "made up"}""""#);
    Server::start(&[]).each(SHORT, &source, |run, _| run.assert_failed("tools_unsupported", ""));
}

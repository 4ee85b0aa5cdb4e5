//! What holds for every subprocess, however it treats its pipes.

use std::io::{BufRead, ErrorKind, Read};
use std::time::Duration;
use whip_process::{Conversation, Error, Limits, Stream, follow, run};

/// Only a test that fails waits this long.
const LONG: Duration = Duration::from_secs(120);
const SHORT: Duration = Duration::from_millis(100);

fn shell(script: &str) -> duct::Expression {
    duct::cmd!("sh", "-c", script)
}

/// It is more than a pipe holds.
fn long_line() -> String {
    "x".repeat(1 << 20) + "\n"
}

#[test]
fn input_and_output_flow_at_once() {
    let line = long_line();
    let exited = run(&shell("cat"), line.as_bytes(), Limits::within(LONG), &|| None).unwrap();
    assert!(exited.stdout == line.as_bytes());

    let mut cat = Conversation::start(&shell("cat")).unwrap();
    for request in [&line, "short\n"] {
        let mut answer = String::new();
        cat.ask(request, LONG).read_line(&mut answer).unwrap();
        assert!(answer == request);
    }
}

#[test]
fn a_subprocess_that_does_not_read_still_times_out() {
    for script in ["sleep 600", "while :; do echo; done"] {
        let ran = run(&shell(script), long_line().as_bytes(), Limits::within(SHORT), &|| None);
        assert!(matches!(ran, Err(Error::TimedOut)), "{script}");

        let mut stuck = Conversation::start(&shell(script)).unwrap();
        let read = stuck.ask(&long_line(), SHORT).read_to_end(&mut vec![]);
        assert_eq!(read.unwrap_err().kind(), ErrorKind::TimedOut, "{script}");
        stuck.kill();
    }
}

#[test]
fn a_conversation_takes_its_whole_group_with_it() {
    // The pipe stays open for as long as the process in the background lives.
    let (mut alive, held) = std::io::pipe().unwrap();
    let command = shell("sleep 600 & echo up; cat").stderr_file(held);
    let mut conversation = Conversation::start(&command).unwrap();
    conversation.ask("", LONG).read_line(&mut String::new()).unwrap();
    drop((command, conversation));
    let (sender, ended) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(alive.read_to_end(&mut vec![]).is_ok()));
    assert_eq!(ended.recv_timeout(LONG), Ok(true));
}

#[test]
fn a_line_may_come_in_pieces_and_the_last_needs_no_newline() {
    let command = shell("printf a; sleep 0.1; printf 'b\\nc\\n'; printf d >&2; sleep 600 &");
    let mut lines = vec![];
    let status = follow(&command, b"", Limits::within(LONG), &|| false, |stream, line| {
        lines.push((stream, String::from_utf8_lossy(line).into_owned()));
        Ok(())
    });
    assert!(status.unwrap().success());
    let expected = [(Stream::Stdout, "ab\n"), (Stream::Stdout, "c\n"), (Stream::Stderr, "d")];
    assert_eq!(lines, expected.map(|(stream, line)| (stream, line.to_string())));
}

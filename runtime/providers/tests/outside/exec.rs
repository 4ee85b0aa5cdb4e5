use crate::{assert_fails, effect, facts, program, value};
use serde_json::{Value as Json, json};
use std::fs;
use std::io::Read;
use std::path::Path;
use whip_core::ir::{Request, Type};
use whip_process::Signal;
use whip_providers::exec::{AllowList, Manifest, Policy};
use whip_providers::ran::Ran;

fn policy(allow: &str, manifest: Option<Manifest>) -> Policy {
    let path = ("PATH".into(), std::env::var("PATH").unwrap());
    let own = [("TOKEN", "secret"), ("OTHER", "hidden")].map(|(k, v)| (k.into(), v.into()));
    let (allow, variables) =
        (AllowList::split(allow).unwrap(), own.into_iter().chain([path]).collect());
    Policy { allow, manifest, variables, ..Policy::default() }
}

fn run(
    policy: &Policy,
    at: &Path,
    script: Option<&str>,
    input: Json,
    stop: &dyn Fn() -> Option<Signal>,
) -> Ran {
    let program = program("class Job { n int }  rule go when started => { timer 1s as t }");
    let timer = program.rules[0].requests().next().unwrap().clone();
    let request = Request { output: Type::Class("Job".into()), ..timer };
    policy.run(&at.into(), &program, &request, &effect("exec.command", script, input), stop)
}

pub fn shell(allow: &str, input: Json) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    let ran = run(&policy(allow, None), folder.path(), None, input, &|| None);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0, "something else ran");
    ran
}

#[test]
fn a_value_stays_one_word_of_text_in_any_quotes() {
    let texts =
        ["a  b", "; touch x", "$(touch x) `touch x`", "'; touch x; '", "\"; touch x", "*", ""];
    for (before, after, lead) in [
        ("", "", ""),
        ("'", "'", ""),
        ("\"", "\"", ""),
        ("'\"'", "", "\""),
        ("\"'", "\"", "'"),
        ("\\'", "", "'"),
        ("\"$", "\"", "$"),
        ("\\", "", "\\"),
        ("'\\", "'", "\\"),
        ("\"$(printf %s '", "')\"", ""),
        ("\"`printf %s ", "`\"", ""),
    ] {
        for text in texts {
            let parts = json!({"parts": [format!("printf '[%s]' {before}"), text, after]});
            assert_eq!(value(&shell("*", parts))["stdout"], format!("[{lead}{text}]"), "{before}");
        }
    }
    for (before, after) in [("echo $((", "))"), ("echo ${PATH:", "}")] {
        assert_fails(shell("*", json!({"parts": [before, "1", after]})), "read as code");
    }
}

#[test]
fn a_prefix_allows_no_second_command() {
    for rest in [
        "a; touch x",
        "a && touch x",
        "a | touch x",
        "a > x",
        "a & touch x",
        "$(touch x)",
        "\"$(touch x)\"",
        "`touch x`",
        "\\'; touch x; echo \\'",
        "$'\\''; touch x #'",
        "\"${U:-\"'\"}\"; touch x #'",
    ] {
        assert_fails(shell("echo *", json!({"parts": [format!("echo {rest}")]})), "operators");
    }
    let quoted = json!({"parts": ["echo 'a;b' \"c|d\" e\\& ${TOKEN} ", "f;", ""]});
    assert_eq!(value(&shell("ls:echo *", quoted))["stdout"], "a;b c|d e& secret f;\n");
    assert_eq!(
        value(&shell("echo a; echo b", json!({"parts": ["echo a; echo b"]})))["stdout"],
        "a\nb\n"
    );
    let disguised = json!({"parts": ["echo ", "'", "; touch x", "'", ""]});
    assert_fails(shell("echo '; touch x'", disguised), "operators");
    assert_fails(shell("true", json!({"parts": ["true again"]})), "does not allow `true again`");
}

#[test]
fn a_worker_that_may_run_nothing_blocks() {
    let blocks =
        |allow, script| policy(allow, None).lack(&effect("exec.command", script, json!({})));
    assert!(blocks("", None).is_some() && blocks("*", Some("pinned")).is_some());
    assert_eq!(blocks("ls", None), None);
}

#[test]
fn a_failure_has_the_exit_code_and_the_ends_of_stdout_and_stderr() {
    let ran = shell(
        "*",
        json!({"parts": ["yes | head -c 300000 >&2; echo oops >&2; yes é | head -c 30000; exit 3"]}),
    );
    let stdout = "é\n".repeat(2730).replacen('é', "\né", 1);
    let details =
        json!({"kind": "exec", "error_class": "nonzero_exit", "exit_code": 3, "stdout": stdout});
    assert_eq!(ran.outcome.value.to_plain(), details);
    assert!(ran.outcome.summary.len() < 3000);
    assert_fails(ran, "y\noops");
    assert_fails(shell("*", json!({"parts": ["yes"]})), "more than 8 MiB");
}

#[test]
fn typed_output_fits_whole_or_fails() {
    let printing = |text: &str, key: &str, how: Json| {
        shell("*", json!({"parts": ["printf %s ", text, ""], key: how}))
    };
    assert_eq!(value(&printing("\u{feff}{\"n\": 1}\r\n", "parse", json!(true))), json!({"n": 1}));
    assert_fails(printing(r#"{"n": 1, "m": 2}"#, "parse", json!(true)), "`m`");
    for text in ["{\"n\":1}\n\n{\"n\":1}", " [{\"n\":1},\n{\"n\":1}]"] {
        assert_eq!(facts(&printing(text, "each", json!("Job"))), json!([{"n": 1}, {"n": 1}]));
    }
    assert_fails(printing("{\"n\":1}\n{\"n\":\"x\"}", "each", json!("Job")), "line 2: `n`");
}

#[test]
fn stopping_ends_the_whole_process_group() {
    let folder = tempfile::tempdir().unwrap();
    let (pipe, begun) = (folder.path().join("pipe"), folder.path().join("begun"));
    duct::cmd!("mkfifo", &pipe).run().unwrap();
    // The pipe closes when the grandchild dies, and has text in it only if that was not killed.
    let watcher = std::thread::spawn(move || {
        let mut text = String::new();
        fs::File::open(pipe).unwrap().read_to_string(&mut text).map(|_| text).unwrap()
    });
    let input = json!({"parts": ["(: >begun; sleep 60; echo survived) >pipe & wait"]});
    assert_fails(
        run(&policy("*", None), folder.path(), None, input, &|| {
            begun.exists().then_some(Signal::KILL)
        }),
        "stopped",
    );
    assert_eq!(watcher.join().unwrap(), "");
}

#[test]
fn a_hosted_script_runs_only_as_pinned() {
    let folder = tempfile::tempdir().unwrap();
    let (script, path) = (folder.path().join("echo.sh"), folder.path().join("scripts.json"));
    fs::write(&script, "cat; echo \" $KEY $OTHER\"\n").unwrap();
    let hash = duct::cmd!("sha256sum", &script).read().unwrap();
    let entry =
        json!({"argv": ["/bin/sh", "echo.sh"], "sha256": hash[..64], "env": {"KEY": "env:TOKEN"}});
    fs::write(&path, format!("\u{feff}{}", json!({"echo": entry}))).unwrap();
    let policy = policy("*", Some(Manifest::read(&path).unwrap()));
    let hosted = |script, input| run(&policy, folder.path(), script, input, &|| None);
    assert_eq!(
        value(&hosted(Some("echo"), json!({"stdin": {"n": 4}})))["stdout"],
        "{\"n\":4} secret \n"
    );
    assert_fails(hosted(None, json!({"parts": ["true"]})), "no shell command");
    fs::write(&script, "touch x").unwrap();
    assert_fails(hosted(Some("echo"), json!({})), "SHA-256");
    assert!(!folder.path().join("x").exists());

    fs::write(&path, json!({"echo": {"argv": ["sh"], "sha256": "abc"}}).to_string()).unwrap();
    assert!(Manifest::read(&path).unwrap_err().contains("in `echo`, `sha256`"));
}

#[test]
fn a_command_ends_when_it_exits_and_what_it_left_behind_lives_on() {
    let folder = tempfile::tempdir().unwrap();
    let left = "until test -e go; do sleep 0.02; done; echo late; echo late >&2; touch lived";
    let input = json!({"parts": [format!("({left}) & echo started")]});
    let ran = run(&policy("*", None), folder.path(), None, input, &|| None);
    assert_eq!(value(&ran)["stdout"], "started\n");
    fs::write(folder.path().join("go"), "").unwrap();
    let has_lived = |_| {
        std::thread::sleep(std::time::Duration::from_millis(20));
        folder.path().join("lived").exists()
    };
    assert!((0..5000).any(has_lived));
}

#[test]
fn a_value_that_is_too_long_for_the_system_names_the_form_that_takes_it() {
    let input = json!({"parts": ["echo ", "x".repeat(4 << 20), ""]});
    assert_fails(shell("*", input), "`exec SCRIPT with VALUE` hands a value over on stdin");
}

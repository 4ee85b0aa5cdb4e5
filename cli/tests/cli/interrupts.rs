//! A signal to `conform`, `fuzz` or `bench` leaves no process and no scratch folder behind.

use crate::Folder;
use crate::WHIP;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::{fs::File, sync::mpsc::channel, thread, time::Duration};

/// Only a test that fails waits this long.
const TEST_TIMEOUT: Duration = Duration::from_secs(120);

/// Opens a pipe, which is closed once it and its child, in a session of its own, have both ended.
const STUCK: &str = "#!/bin/sh
exec 3> \"${0%/*}/alive\"
python3 -c 'import os, time; os.setsid(); os.write(3, b\"up\\n\"); time.sleep(600)' &
wait
";

struct Campaign {
    folder: Folder,
    whip: Child,
    alive: BufReader<File>,
}

impl Campaign {
    /// Once its target runs. `STUCK` in a word stands for the path of that script.
    fn start(words: &[&str]) -> Self {
        let folder = Folder::with("");
        let stuck = folder.path("maude").display().to_string();
        folder.script("maude", STUCK);
        let rule = format!("rule r => {{ exec \"{stuck}\" }}");
        folder.write("main.whip", format!("use std.script @service workflow W {rule}"));
        let case = r#"{"about": "", "env": {"WHIPPLESCRIPT_EXEC_ALLOW": "*"}, "expect": {"status": "running"}}"#;
        folder.write("main.json", case);
        std::fs::create_dir(folder.path("tmp")).unwrap();
        assert!(Command::new("mkfifo").arg(folder.path("alive")).status().unwrap().success());

        let mut whip = Command::new(words[0]);
        whip.args(words[1..].iter().map(|word| word.replace("STUCK", &stuck))).env_clear();
        whip.env("PATH", format!("{}:/usr/bin:/bin", folder.path("").display()));
        whip.env("TMPDIR", folder.path("tmp")).current_dir(folder.path("")).process_group(0);
        let whip = whip.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let pipe = folder.path("alive");
        let alive = in_time(|| {
            let mut alive = BufReader::new(File::open(pipe).unwrap());
            alive.read_line(&mut String::new()).map(|_| alive).unwrap()
        });
        Self { folder, whip, alive }
    }

    #[track_caller]
    fn assert_ends_clean(self, signal: Signal) {
        let Self { folder, mut whip, mut alive } = self;
        assert_eq!(in_time(move || whip.wait().unwrap()).signal(), Some(signal.as_raw()));
        in_time(move || alive.read_to_end(&mut vec![]).unwrap());
        assert_eq!(folder.path("tmp").read_dir().unwrap().count(), 0);
        assert!(!folder.path("whip-findings").exists());
    }
}

#[track_caller]
fn in_time<T: Send + 'static>(wait: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, receiver) = channel();
    thread::spawn(move || drop(sender.send(wait())));
    receiver.recv_timeout(TEST_TIMEOUT).unwrap()
}

#[test]
fn a_signal_ends_every_kind_of_target() {
    for (words, signal) in [
        ("conform --whip STUCK --timeout 600 --jobs 1", Signal::INT),
        ("conform --adapter STUCK --timeout 600", Signal::TERM),
        ("conform --cases main.json", Signal::HUP),
        ("conform --cases main.json", Signal::INT),
        ("fuzz --whip STUCK --timeout 600 --jobs 1", Signal::HUP),
        ("fuzz --adapter STUCK --timeout 600", Signal::INT),
        ("fuzz --adapter STUCK --timeout 600", Signal::QUIT),
        ("conform --cases main.json", Signal::QUIT),
        ("fuzz --against maude", Signal::TERM),
        ("bench join --sizes 1 --runs 1 --peer other=STUCK", Signal::INT),
    ] {
        // The tests themselves may run under `nohup`.
        let hears = "import os, signal, sys; signal.signal(1, signal.SIG_DFL); os.execv(sys.argv[1], sys.argv[1:])";
        let words: Vec<_> =
            ["python3", "-c", hears, WHIP].into_iter().chain(words.split(' ')).collect();
        let campaign = Campaign::start(&words);
        // A terminal sends its Ctrl-C to the whole group.
        let send = if signal == Signal::INT { kill_process_group } else { kill_process };
        send(Pid::from_child(&campaign.whip), signal).unwrap();
        campaign.assert_ends_clean(signal);
    }
}

#[test]
fn a_campaign_under_nohup_outlives_its_terminal() {
    let campaign =
        Campaign::start(&["nohup", WHIP, "fuzz", "--adapter", "STUCK", "--timeout", "600"]);
    // The pause is long enough for a hang-up to end it, if that were heard.
    for signal in [Signal::HUP, Signal::TERM] {
        thread::sleep(Duration::from_millis(400));
        kill_process(Pid::from_child(&campaign.whip), signal).unwrap();
    }
    campaign.assert_ends_clean(Signal::TERM);
}

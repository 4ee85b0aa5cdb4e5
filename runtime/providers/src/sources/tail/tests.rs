use super::*;
use std::fs;
use std::io::Write;
use std::time::SystemTime;

struct Feed(tempfile::TempDir, Cursor);

impl Feed {
    /// It has read all of this.
    fn after(text: &str) -> Self {
        let mut feed = Self(tempfile::tempdir().unwrap(), Cursor::default());
        feed.add("feed.txt", text);
        feed.poll();
        feed
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    fn add(&self, name: &str, text: impl AsRef<[u8]>) {
        let file = File::options().append(true).create(true).open(self.path(name));
        file.unwrap().write_all(text.as_ref()).unwrap();
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    fn age(&self, name: &str, seconds: u64) {
        let then = SystemTime::now() - Duration::from_secs(seconds);
        File::open(self.path(name)).unwrap().set_modified(then).unwrap();
    }

    fn rewrite(&mut self, text: &str) -> String {
        fs::write(self.path("feed.txt"), text).unwrap();
        self.poll()
    }

    /// The new lines, with a bad one as its number.
    fn poll(&mut self) -> String {
        let (path, guard, mut lines) = (self.path("feed.txt"), Guard::default(), vec![]);
        let age = |path: &Path| path.metadata().unwrap().modified().unwrap().elapsed();
        let is_whole = &mut |path: &Path| age(path).is_ok_and(|age| age >= STILL_FOR);
        let mut tail = Tail { path: &path, guard: &guard, is_whole };
        let show = |line: Line| line.text.map_or(format!("#{}", line.number), String::from);
        tail.follow(&mut self.1, &mut |line| lines.push(show(line))).unwrap();
        lines.join(" ")
    }
}

#[test]
fn half_a_line_waits_until_it_ends_or_the_file_is_still() {
    let mut feed = Feed::after("\u{feff}a\r\nb");
    feed.add("feed.txt", "c\rd");
    assert_eq!(feed.poll(), "bc");
    feed.age("feed.txt", 6);
    assert_eq!((feed.poll(), feed.poll()), ("d".into(), "".into()));
}

#[test]
fn a_bad_line_is_given_once_and_stops_no_other() {
    let mut feed = Feed::after("a\r\n\r\n");
    feed.add("feed.txt", b"b\r\ncaf\xe9\r\nd\r\n");
    assert_eq!((feed.poll(), feed.poll(), feed.1.index), ("b #4 d".into(), "".into(), 4));
}

#[test]
fn a_renamed_file_is_read_to_its_end_and_then_its_successors() {
    let mut feed = Feed::after("tick\n");
    feed.add("feed.txt", "b\n");
    feed.rename("feed.txt", "feed.txt.2");
    feed.age("feed.txt.2", 1);
    feed.add("feed.txt.3", "ancient\n");
    feed.age("feed.txt.3", 100);
    feed.add("feed.txt.1", "c\n");
    feed.add("feed.txt", "tick\n");
    assert_eq!(feed.poll(), "b c tick");
    feed.add("feed.txt.1", "late\n");
    assert_eq!((feed.poll(), feed.poll()), ("late".into(), "".into()));
}

#[test]
fn a_truncated_file_is_read_from_its_start() {
    assert_eq!(Feed::after("a\nb\nc\n").rewrite("a\n"), "a");
    assert_eq!(Feed::after("a\nb\n").rewrite("c\nd\ne\n"), "c d e");
    assert_eq!(Feed::after("ok\nok\nok\n").rewrite("ok\nok\n"), "ok ok");
    let mut feed = Feed::after("a\nb\n");
    assert_eq!((feed.rewrite(""), feed.rewrite("a\nb\n")), ("".into(), "a b".into()));

    feed.add("feed.txt", "c\n");
    fs::copy(feed.path("feed.txt"), feed.path("feed-20270102.txt")).unwrap();
    assert_eq!(feed.rewrite("b\na\n"), "c b a");
}

#[test]
fn lines_that_repeat_show_an_edit_only_by_their_order() {
    assert_eq!(Feed::after("on\noff\non\n").rewrite("off\non\n"), "off on");
    assert_eq!(Feed::after("on\noff\non\n").rewrite("off\noff\non\non\n"), "off off on on");
    assert_eq!(Feed::after("on\noff\non\n").rewrite("top\non\noff\non\noff\n"), "top off");
}

#[test]
fn a_file_that_was_seen_gone_is_new_unless_it_is_the_same_one() {
    let mut feed = Feed::after("go\n");
    fs::create_dir(feed.path("away")).unwrap();
    feed.rename("feed.txt", "away/feed.txt");
    feed.poll();
    feed.rename("away/feed.txt", "feed.txt");
    assert_eq!(feed.poll(), "");
    fs::remove_file(feed.path("feed.txt")).unwrap();
    feed.poll();
    // A file's times move in ticks.
    std::thread::sleep(Duration::from_millis(20));
    assert_eq!(feed.rewrite("go\n"), "go");
}

#[test]
fn a_hole_is_no_part_of_a_line() {
    let hole = "\0".repeat(TEXT_BYTES + 1);
    assert_eq!(Feed::after("a\nb\n").rewrite(&format!("{hole}c\n")), "c");
}

#[test]
fn a_link_is_followed_through_rotation_and_repointing() {
    let mut feed = Feed::after("");
    let point = |feed: &mut Feed, target: &str| {
        fs::remove_file(feed.path("feed.txt")).unwrap();
        std::os::unix::fs::symlink(target, feed.path("feed.txt")).unwrap();
        feed.poll()
    };
    fs::create_dir(feed.path("logs")).unwrap();
    feed.add("logs/x.log", "a\n");
    assert_eq!(point(&mut feed, "logs/x.log"), "a");
    feed.add("logs/x.log", "b\n");
    feed.rename("logs/x.log", "logs/x.log.1");
    feed.add("logs/x.log", "c\n");
    assert_eq!(feed.poll(), "b c");
    feed.add("logs/x.log", "d\n");
    feed.add("logs/y.log", "e\n");
    assert_eq!(point(&mut feed, "logs/y.log"), "d e");
    feed.add("logs/x.log", "f\n");
    assert_eq!(point(&mut feed, "logs/x.log"), "f");
    feed.add("copy.log", "c\nd\nf\ng\n");
    assert_eq!(point(&mut feed, "copy.log"), "g");
}

#[test]
fn an_edit_gives_only_what_is_new() {
    assert_eq!(Feed::after("a\nb\nc\n").rewrite("a\nB\nc\na\n"), "B a");
    assert_eq!(Feed::after("a\nb\nc\n").rewrite("top\r\na\r\nb\r\nc\r\n"), "top");
    let lines = |range: std::ops::Range<u32>| range.map(|n| format!("{n}\n")).collect::<String>();
    assert_eq!(Feed::after(&lines(0..500)).rewrite(&lines(7..502)), "500 501");

    let mut feed = Feed::after("a\n");
    feed.rename("feed.txt", "feed.txt~");
    assert_eq!(feed.rewrite("a\nb\n"), "b");
}

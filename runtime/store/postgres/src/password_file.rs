//! libpq's password file, whose lines are `host:port:database:user:password`.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// The password of the first line that fits, or why there is none.
pub(crate) fn find(file: &Path, wanted: [&str; 4]) -> Result<String, String> {
    let about = |cause| format!("the password file `{}`: {cause}", file.display());
    let unreadable = |error: std::io::Error| about(error.to_string());
    let metadata = file.metadata().map_err(unreadable)?;
    if !metadata.is_file() || metadata.permissions().mode() & 0o077 != 0 {
        return Err(about("it is read only if it is a plain file with the mode 0600".into()));
    }
    let bytes = std::fs::read(file).map_err(unreadable)?;
    let text = whip_core::document::text(&bytes).map_err(about)?;
    let found = text.lines().find_map(|line| password(line, wanted));
    found.ok_or_else(|| about(format!("no line fits `{}`", wanted.join(":"))))
}

fn password(mut line: &str, wanted: [&str; 4]) -> Option<String> {
    for wanted in wanted {
        line = match line.strip_prefix("*:") {
            Some(rest) => rest,
            None => Some(field(line)).filter(|(field, _)| field == wanted)?.1?,
        };
    }
    Some(field(line).0)
}

/// The first field without its backslashes, and what follows its colon.
fn field(line: &str) -> (String, Option<&str>) {
    let (mut field, mut letters) = (String::new(), line.chars());
    while let Some(letter) = letters.next() {
        match letter {
            ':' => return (field, Some(letters.as_str())),
            '\\' => field.push(letters.next().unwrap_or(letter)),
            _ => field.push(letter),
        }
    }
    (field, None)
}

#[test]
fn a_line_fits_by_its_fields_and_wildcards() {
    for (line, found) in [
        (r"\:\:1:5:app:me:a\:b\\c:rest", Some(r"a:b\c")),
        ("*:*:*:*:any", Some("any")),
        (r"\*:*:*:*:star", None),
        ("#*:*:*:*:note", None),
        ("*:55:*:*:port", None),
        ("*:*:*:me", None),
    ] {
        assert_eq!(password(line, ["::1", "5", "app", "me"]).as_deref(), found, "{line}");
    }
}

//! Makes a generated program smaller, a line or an indented block at a time.

/// The smallest text that was found to be `still_wanted`.
pub(super) fn shrink(source: &str, mut still_wanted: impl FnMut(&str) -> bool) -> String {
    let mut lines: Vec<&str> = source.lines().collect();
    let text = |lines: &[&str]| lines.iter().flat_map(|line| [line, "\n"]).collect::<String>();
    loop {
        let before = lines.len();
        for at in (0..before).rev() {
            let Some(end) = end_of_statement(&lines, at) else { continue };
            let inside = lines.get(at + 1..end - 1).unwrap_or_default();
            let candidates =
                [&[][..], inside].map(|kept| [&lines[..at], kept, &lines[end..]].concat());
            lines = candidates.into_iter().find(|it| still_wanted(&text(it))).unwrap_or(lines);
        }
        if lines.len() == before {
            return text(&lines);
        }
    }
}

/// The line after the statement that starts at `at`, if one does.
fn end_of_statement(lines: &[&str], at: usize) -> Option<usize> {
    let first = lines.get(at).filter(|line| !line.trim_start().starts_with('}'))?;
    let indent = |line: &str| line.len() - line.trim_start().len();
    let is_last = |line: &&str| indent(line) <= indent(first) && !line.ends_with('{');
    Some(at + lines[at..].iter().position(is_last)? + 1)
}

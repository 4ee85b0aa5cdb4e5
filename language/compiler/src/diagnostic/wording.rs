//! Phrases that many diagnostics share.

/// The most names that a message lists.
const MAX_LISTED_NAMES: usize = 12;

/// Longer names are not compared, since that takes time quadratic in their length.
const MAX_COMPARED_BYTES: usize = 64;

/// "`a`, `b` or `c`", cut short if there are many.
pub(crate) fn quoted(names: impl IntoIterator<Item = impl AsRef<str>>, last: &str) -> String {
    listed(names.into_iter().map(|name| format!("`{}`", name.as_ref())), last)
}

/// "a, b or c", cut short if there are many.
pub(crate) fn listed(phrases: impl IntoIterator<Item = String>, last: &str) -> String {
    let mut phrases: Vec<String> = phrases.into_iter().take(MAX_LISTED_NAMES + 1).collect();
    if let Some(excess) = phrases.get_mut(MAX_LISTED_NAMES) {
        *excess = "others".into();
    }
    match phrases.split_last() {
        Some((tail, head)) if !head.is_empty() => format!("{} {last} {tail}", head.join(", ")),
        _ => phrases.concat(),
    }
}

/// Offers the known name that `name` most likely misspells, or else all of them, and `otherwise`.
pub(crate) fn suggest(
    name: &str,
    known: impl IntoIterator<Item = impl AsRef<str>>,
    otherwise: &str,
) -> String {
    let known: Vec<_> = known.into_iter().collect();
    match nearest(name, known.iter().map(AsRef::as_ref)) {
        Some(offer) => offer,
        None if known.is_empty() => otherwise.into(),
        None if otherwise.is_empty() => format!("use {}", quoted(known, "or")),
        None => format!("use {}; or {otherwise}", quoted(known, "or")),
    }
}

/// Offers the known name that `name` most likely misspells, if there is one.
pub(crate) fn nearest<'k>(name: &str, known: impl Iterator<Item = &'k str>) -> Option<String> {
    let tolerance = (name.len() + 1) / 3;
    let lowercase = name.to_lowercase();
    let nearest = known
        .filter(|other| name.len() <= MAX_COMPARED_BYTES && other.len() <= name.len() + tolerance)
        .map(|other| (strsim::osa_distance(&lowercase, &other.to_lowercase()), other))
        .filter(|(distance, other)| *distance <= tolerance && *other != name)
        .min_by_key(|(distance, _)| *distance);
    nearest.map(|(_, other)| format!("did you mean `{other}`?"))
}

//! Spreads a program over files. A kernel's case is one text, so only the compiler's cases get this.

use std::collections::BTreeMap;
use whip_conformance::dice::Dice;

/// Every part includes this one, so it is reached several times and must be read once.
const COMMON: &str = "rule common => {}\n";

/// The files by their paths. Runs of items move out, each to a file that may include another.
pub(crate) fn split_into_files(
    source: &str,
    main: &str,
    mut dice: Dice,
) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    let items = whip_compiler::outline(source).filter(|_| dice.chance(40)).unwrap_or_default();
    // No `include` stands inside a workflow's braces, or between a tag and its item.
    let (mut cuts, mut is_free, mut is_inside) = (vec![], true, false);
    for item in &items {
        cuts.extend((is_free && !is_inside && dice.chance(30)).then_some(item.bytes.start));
        let opens = item.children.last().is_some_and(|last| last.rule == "open_brace");
        is_inside = (is_inside || item.rule == "workflow" && opens) && item.rule != "workflow_end";
        is_free = !["tag", "description"].contains(&&*item.rule);
    }
    // What follows a cut goes to a file, which the text before it includes.
    let (mut end, mut tail) = (source.len(), String::new());
    for (number, cut) in cuts.into_iter().enumerate().rev() {
        let common = dice.pick(&["../common.whip", "./../lib/../common.whip"]);
        let (nested, later) = if dice.chance(50) {
            (std::mem::take(&mut tail), String::new())
        } else {
            (String::new(), tail)
        };
        let nested = nested.replace("\"lib/", "\"");
        files.insert(
            format!("lib/part{number}.whip"),
            format!("include \"{common}\"\n{}{nested}", &source[cut..end]),
        );
        files.insert("common.whip".into(), COMMON.into());
        (end, tail) = (cut, format!("include \"lib/part{number}.whip\"\n{later}"));
    }
    files.insert(main.into(), source[..end].to_owned() + &tail);
    files
}

//! What the comparison of near misses needs besides the fuzzer's edits.

use whip_compiler::outline;
use whip_conformance::dice::Dice;
use whip_core::Program;
use whip_fuzz::front::edits::descendants;

/// Whether the source gives a value a looser type than the IR shows: an action's parameter has its
/// declared type whatever the argument, and `when fact` gives none.
pub fn hides_types(source: &str) -> bool {
    let items = outline(source).unwrap_or_default();
    items.iter().flat_map(descendants).any(|node| match &*node.rule {
        "action" | "fact_clause" => true,
        // These are not parsed here, and may hold either.
        "include" | "pattern_item" => true,
        _ => false,
    })
}

/// The program with one read of an outcome changed to a nearby block's.
pub fn misreading(program: &Program, dice: &mut Dice) -> Option<Program> {
    const READ: &str = "{\"outcome\":";
    let json = program.to_json();
    let (range, block) = dice.among(json.match_indices(READ).filter_map(|(at, _)| {
        let (digits, _) = json[at + READ.len()..].split_once('}')?;
        Some((at + READ.len()..at + READ.len() + digits.len(), digits.parse::<u32>().ok()?))
    }))?;
    let other = block.saturating_add_signed(dice.pick(&[-3, -2, -1, -1, 1, 2]));
    whip_core::json::read(&format!("{}{other}{}", &json[..range.start], &json[range.end..])).ok()
}

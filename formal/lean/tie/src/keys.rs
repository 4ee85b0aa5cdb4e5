//! The hash of Lean's pre-image must be the key that Rust derives.

use crate::Options;
use crate::driver::Driver;
use crate::values::TEXTS;
use serde_json::json;
use whip_conformance::dice::Dice;
use whip_core::keys::effect_key;
use whip_core::state::Timeline;

pub fn generated(lean: &mut Driver, options: &Options) -> Result<String, String> {
    let dice = &mut Dice::new(options.seed);
    let count = 2000 * usize::from(options.scale);
    for _ in 0..count {
        let timeline = Timeline {
            instance: text(dice).into(),
            generation: number(dice) as u32,
            version: text(dice).into(),
            epoch: number(dice) as u32,
        };
        let (rule, site) = (text(dice), number(dice) as u32);
        let facts: Vec<u64> = (0..dice.below(5)).map(|_| number(dice)).collect();
        let parts = json!({ "timeline": timeline, "rule": rule, "facts": facts, "site": site });
        let preimage: Vec<u8> = lean.ask(json!({ "preimage": parts }))?;
        let modelled = format!("eff_{}", &blake3::hash(&preimage).to_hex()[..32]);
        let key = effect_key(&timeline, &rule, &facts, site);
        if *key != modelled {
            return Err(format!("they differ on {parts}\nLean: {modelled}\nRust: {key}"));
        }
    }
    Ok(format!("{count} pre-images hash to Rust's key"))
}

fn number(dice: &mut Dice) -> u64 {
    [0, 1, 255, 256, u64::MAX, dice.roll()][dice.below(6)]
}

/// Some are longer than one byte can count.
fn text(dice: &mut Dice) -> String {
    TEXTS[dice.below(TEXTS.len())].repeat([1, 1, 2, 300][dice.below(4)])
}

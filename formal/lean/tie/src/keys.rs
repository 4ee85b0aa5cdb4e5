//! The hash of Lean's pre-image must be the key that Rust derives.

use crate::Options;
use crate::driver::Driver;
use crate::values::TEXTS;
use fastrand::Rng;
use serde_json::json;
use whip_core::keys::effect_key;
use whip_core::state::Timeline;

pub fn generated(lean: &mut Driver, options: &Options) -> Result<String, String> {
    let rng = &mut Rng::with_seed(options.seed);
    let count = 2000 * usize::from(options.scale);
    for _ in 0..count {
        let timeline = Timeline {
            instance: text(rng).into(),
            generation: number(rng) as u32,
            version: text(rng).into(),
            epoch: number(rng) as u32,
        };
        let (rule, site) = (text(rng), number(rng) as u32);
        let facts: Vec<u64> = (0..rng.usize(..5)).map(|_| number(rng)).collect();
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

fn number(rng: &mut Rng) -> u64 {
    [0, 1, 255, 256, u64::MAX, rng.u64(..)][rng.usize(..6)]
}

/// Some are longer than one byte can count.
fn text(rng: &mut Rng) -> String {
    TEXTS[rng.usize(..TEXTS.len())].repeat([1, 1, 2, 300][rng.usize(..4)])
}

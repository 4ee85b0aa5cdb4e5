//! What each rule reads, writes and requests.

use serde::Serialize;
use whip_core::ir::Program;

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RuleLowering {
    pub rule: String,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct EffectLowering {
    pub kind: String,
}

impl std::fmt::Display for RuleLowering {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        writeln!(formatter, "rule {}", self.rule)
    }
}

pub fn lowering(program: &Program) -> Vec<RuleLowering> {
    program.rules.iter().map(|rule| RuleLowering { rule: rule.name.to_string() }).collect()
}

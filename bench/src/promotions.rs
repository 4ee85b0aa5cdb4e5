//! The 300 rules of the workload `pricing`. They are one table, which its twins read too.

use std::ops::Range;

const PLACE: &str = "# Here `whip bench` puts a rule for each row of pricing.txt.\n";

pub struct Promotion {
    pub percent: f64,
    pub amounts: Range<f64>,
    pub least_qty: Option<u64>,
    pub region: Option<u64>,
    pub tier: Option<u64>,
    /// With none, it is for every category.
    pub categories: Vec<u64>,
}

pub fn promotions() -> Vec<Promotion> {
    let promotion = |row: &str| {
        let cells: Vec<_> = row.split(' ').collect();
        let number = |at: usize| cells[at].parse().expect("a test reads the table");
        let optional = |at: usize| cells[at].parse().ok();
        Promotion {
            percent: number(0),
            amounts: number(1)..number(2),
            least_qty: optional(3),
            region: optional(4),
            tier: optional(5),
            categories: (6..cells.len()).filter_map(optional).collect(),
        }
    };
    include_str!("../workloads/pricing.txt").lines().skip(1).map(promotion).collect()
}

/// The source, with the rules in their place if it has one for them.
pub fn written_into(source: &'static str) -> &'static str {
    let Some((before, after)) = source.split_once(PLACE) else { return source };
    let rules: String = promotions().iter().enumerate().map(rule).collect();
    [before, &rules, after].concat().leak()
}

fn rule((number, promotion): (usize, &Promotion)) -> String {
    let Promotion { percent, amounts, least_qty, region, tier, categories } = promotion;
    let categories = Vec::from_iter(categories.iter().map(|it| format!("category{it}")));
    let tests = [
        (categories.len() == 1).then(|| format!("o.category == {:?}", categories[0])),
        region.map(|it| format!("o.customer.region == \"region{it}\"")),
        tier.map(|it| format!("o.customer.tier == \"tier{it}\"")),
        (categories.len() > 1).then(|| format!("o.category in {categories:?}")),
        Some(format!("o.amount >= {:?} and o.amount < {:?}", amounts.start, amounts.end)),
        least_qty.map(|it| format!("o.qty >= {it}")),
    ];
    let guard = Vec::from_iter(tests.into_iter().flatten()).join(" and ");
    format!(
        "rule promo_{number} when Order as o where {guard} => \
         {{ record Offer {{ order o.id  promo \"promo{number}\"  percent {percent:?} }} }}\n"
    )
}

//! The laws of acts-for and of the lattice of labels.

use whip_core::dice::Dice;
use whip_policy::label::role_set;
use whip_policy::policy::Delegation;
use whip_policy::{Axis, Label, Lattice, Roles};

const ROLES: [&str; 5] = ["A", "B", "C", "D", "public"];

#[derive(Clone, Debug)]
struct World {
    delegations: Vec<Delegation>,
    labels: [Label; 3],
}

impl World {
    fn draw(dice: &mut Dice) -> Self {
        let role = |dice: &mut Dice| dice.pick(&ROLES).to_string();
        let roles = |dice: &mut Dice| -> Roles {
            (0..dice.below(3)).flat_map(|_| role_set(&role(dice))).collect()
        };
        let axes = [None, Some(Axis::Confidentiality), Some(Axis::Integrity)];
        let delegation = |dice: &mut Dice| Delegation {
            actor: role(dice),
            acts_for: role(dice),
            axis: dice.pick(&axes),
        };
        Self {
            delegations: (0..dice.below(8)).map(|_| delegation(dice)).collect(),
            labels: [(); 3].map(|()| Label { readers: roles(dice), vouchers: roles(dice) }),
        }
    }

    fn lattice(&self) -> Lattice {
        Lattice::new(&self.delegations.iter().cloned().collect())
    }
}

fn holds(law: impl Fn(World) -> bool) {
    for world in (0..2000).map(|number| World::draw(&mut Dice::new(8).nth(number))) {
        assert!(law(world.clone()), "{world:?}");
    }
}

macro_rules! laws {
    ($($name:ident: |$lattice:ident, $a:pat_param, $b:pat_param, $c:pat_param| $law:expr;)*) => {$(
        #[test]
        fn $name() {
            holds(|world| {
                let ($lattice, [$a, $b, $c]) = (world.lattice(), &world.labels);
                $law
            });
        }
    )*};
}

fn same(lattice: &Lattice, left: &Label, right: &Label) -> bool {
    lattice.flows(left, right) && lattice.flows(right, left)
}

laws! {
    flow_is_reflexive: |l, a, _, _| l.flows(a, a);
    flow_is_transitive: |l, a, b, c| !(l.flows(a, b) && l.flows(b, c)) || l.flows(a, c);
    a_join_is_the_least_upper_bound:
        |l, a, b, c| l.flows(&l.join(a, b), c) == (l.flows(a, c) && l.flows(b, c));
    a_meet_is_the_greatest_lower_bound:
        |l, a, b, c| l.flows(c, &l.meet(a, b)) == (l.flows(c, a) && l.flows(c, b));
    join_and_meet_commute: |l, a, b, _| l.join(a, b) == l.join(b, a) && l.meet(a, b) == l.meet(b, a);
    join_associates: |l, a, b, c| same(&l, &l.join(&l.join(a, b), c), &l.join(a, &l.join(b, c)));
    meet_associates: |l, a, b, c| same(&l, &l.meet(&l.meet(a, b), c), &l.meet(a, &l.meet(b, c)));
    each_absorbs_the_other:
        |l, a, b, _| same(&l, &l.join(a, &l.meet(a, b)), a) && same(&l, &l.meet(a, &l.join(a, b)), a);
    meet_distributes_over_join:
        |l, a, b, c| same(&l, &l.meet(a, &l.join(b, c)), &l.join(&l.meet(a, b), &l.meet(a, c)));
    public_acts_for_nothing_else:
        |l, a, _, _| l.confidentiality.covers(&role_set("public"), &a.readers) == a.readers.is_empty();
}

#[test]
fn a_delegation_only_adds_flows_and_only_on_its_axis() {
    holds(|mut world| {
        let after = world.lattice();
        let Some(added) = world.delegations.pop() else { return true };
        let (before, [a, b, _]) = (world.lattice(), &world.labels);
        let other = |lattice: &Lattice| match added.axis {
            Some(Axis::Integrity) => lattice.confidentiality.closure(&a.readers),
            Some(Axis::Confidentiality) => lattice.integrity.closure(&a.vouchers),
            None => Roles::new(),
        };
        (!before.flows(a, b) || after.flows(a, b)) && other(&before) == other(&after)
    });
}

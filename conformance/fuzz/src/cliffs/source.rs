//! Writes a shape as a program that makes its own data, from the input `{"size": {"n": N}}`.

use super::shape::{
    Ask, BAND, Change, Class, Field, KeyType, LISTED, LOW, MUCH, Name, Query, Rule, SEVERAL, Shape,
    Spread, Term, Test,
};

pub(super) fn source(shape: &Shape) -> String {
    let (key, number, zero) = match shape.keys {
        KeyType::Int => ("int", "int", "0"),
        KeyType::String => ("string", "int", "0"),
        KeyType::Float => ("float", "float", "0.5"),
    };
    let mut head = "@service\nworkflow Cliff\n\ninput size Size\n\nclass Size { n int }\n\
        class Next { i int }\nclass Hit { first int  last int }\n"
        .to_string();
    let (mut begin, mut upkeep, mut row) = (String::new(), String::new(), String::new());
    for class in shape.classes() {
        if !class.is_data() {
            head += &format!("class {class:?} {{ at {number} }}\n");
            begin += &format!("  record {class:?} {{ at {zero} }}");
            continue;
        }
        head += &format!("class {class:?} {{ id int  k {key}  j {key}  at {number}  v int }}\n");
        let mut drawn = format!("{class:?}");
        // A template takes only a path, so a string key is first recorded as an int.
        if shape.keys == KeyType::String {
            drawn = format!("Draw{class:?}");
            head += &format!("class {drawn} {{ id int  k int  j int  at int  v int }}\n");
            upkeep += &format!(
                "rule spell_{class:?} when {drawn} as d => {{ done d -> record {class:?} \
                 {{ id d.id  k \"k{{{{ d.k }}}}\"  j \"k{{{{ d.j }}}}\"  at d.at  v d.v }} }}\n"
            );
        }
        row += &format!("  record {drawn} {{ {} }}\n", fields(shape, class));
    }
    let begin = format!("rule begin when Size as s => {{ record Next {{ i 0 }}{begin} }}\n");
    let arrive = format!(
        "rule arrive when Next as c when Size as s where c.i < s.n => {{\n  \
         done c -> record Next {{ i c.i + 1 }}\n{row}}}\n"
    );
    let tick = match shape.classes().contains(&Class::Clock) {
        true => {
            "rule tick when Clock as t when Next as c where t.at < c.i \
             => { done t -> record Clock { at t.at + 1 } }\n"
        }
        false => "",
    };
    let rules = Vec::from_iter((1..).zip(&shape.rules).map(rule)).join("\n");
    // An earlier rule always fires first, so the place of `arrive` decides how the data comes.
    let parts = match shape.streams {
        true => [&*head, &begin, &rules, &upkeep, tick, &arrive],
        false => [&*head, &begin, &upkeep, &arrive, &rules, tick],
    };
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n")
}

fn fields(shape: &Shape, class: Class) -> String {
    let random = |field: usize| {
        let salt = 211 + 97 * (4 * class as usize + field);
        format!("(c.i + {salt}) * (c.i + {salt}) * 7919 % 1000003")
    };
    let fraction = if shape.keys == KeyType::Float { " + 0.5" } else { "" };
    let [k, j, at] = [0, 1, 2].map(|field| {
        let value = match shape.spreads[class as usize][field] {
            Spread::Rising => "c.i".into(),
            Spread::Falling => "s.n - 1 - c.i".into(),
            Spread::Uniform => format!("{} % s.n", random(field)),
            Spread::Grouped => format!("floor({} % s.n / 4)", random(field)),
            Spread::Skewed => format!("{} % s.n * (c.i % 2)", random(field)),
            Spread::Few => format!("{} % 3", random(field)),
        };
        value + fraction
    });
    format!("id c.i  k {k}  j {j}  at {at}  v {} % 10", random(3))
}

fn rule((number, rule): (usize, &Rule)) -> String {
    let tests = rule.tests.iter().map(|it| (it.names().into(), test(*it)));
    let mut waiting: Vec<(Vec<Name>, String)> =
        tests.chain(rule.queries.iter().map(|it| (it.names(), query(it)))).collect();
    let (mut text, mut body, mut bound) = (format!("rule hunted_{number}\n"), vec![], vec![]);
    for pattern in &rule.patterns {
        let alias = name(pattern.name);
        bound.push(pattern.name);
        let ready = waiting.extract_if(.., |(names, _)| names.iter().all(|it| bound.contains(it)));
        let guard = guard(ready.map(|(_, condition)| condition));
        text += &format!("  when {:?} as {alias}{guard}\n", pattern.class);
        if pattern.class == Class::Total {
            body.push(format!("done {alias} -> record Total {{ at {alias}.at + 1 }}"));
        }
        let record = rule.record.filter(|it| it.copied == pattern.name).map(|record| {
            let change = match record.change {
                Change::Key(other) => format!("j {}.j", name(other)),
                Change::Raise(field) => format!("{0} {alias}.{0} + 1", term((Name::Row, field))),
            };
            format!("record {:?} from {alias} {{ {change} }}", record.class)
        });
        let done = pattern.is_consumed.then(|| format!("done {alias}"));
        body.extend(done.into_iter().chain(record).reduce(|done, it| format!("{done} -> {it}")));
    }
    if let (Some(first), Some(last), None) = (rule.data().next(), rule.data().last(), rule.record) {
        let [first, last] = [first.name, last.name].map(name);
        body.push(format!("record Hit {{ first {first}.id  last {last}.id }}"));
    }
    text + &format!("=> {{ {} }}\n", body.join("  "))
}

fn guard(conditions: impl Iterator<Item = String>) -> String {
    let all = Vec::from_iter(conditions).join(" and ");
    if all.is_empty() { all } else { format!(" where {all}") }
}

fn query(Query { ask, class, tests, unless }: &Query) -> String {
    let rows = format!("{class:?}{}", guard(tests.iter().copied().map(test)));
    let asked = match *ask {
        Ask::Empty => format!("empty({rows})"),
        Ask::Exists => format!("exists({rows})"),
        Ask::Many => format!("count({rows}) >= {SEVERAL}"),
        Ask::Few => format!("count({rows}) < {SEVERAL}"),
        Ask::MoreThan(it) => format!("count({rows}) > {}", at(it)),
        Ask::Sum => format!("sum(v for {rows}) > {MUCH}"),
        Ask::Min(it) => format!("{} == min(at for {rows})", at(it)),
        Ask::Max(it) => format!("{} == max(at for {rows})", at(it)),
    };
    match *unless {
        Some(name) => format!("({} or {asked})", test(Test::Low(name))),
        None => asked,
    }
}

fn test(test: Test) -> String {
    let [k, j, v] = [Field::K, Field::J, Field::V].map(|field| move |name| term((name, field)));
    match test {
        Test::Equal(a, b) => format!("{} == {}", term(a), term(b)),
        Test::Unequal(a, b) => format!("{} != {}", term(a), term(b)),
        Test::Before(a, b) => format!("{} < {}", at(a), at(b)),
        Test::Near(a, b) => format!("{0} >= {1} and {0} < {1} + {BAND}", at(a), at(b)),
        Test::Difference(a, b) => format!("{0} >= {1} and {0} - {1} < {BAND}", at(a), at(b)),
        Test::Follows(a, b) => format!("{} == {} + 1", at(a), at(b)),
        Test::Lighter(a, b) => format!("{} < {}", v(a), v(b)),
        Test::Either(a, b) => format!("({} == {} or {} == {})", k(a), k(b), j(a), j(b)),
        Test::Among(a, b) => format!("{} in [{}, {}]", term(a), k(b), j(b)),
        Test::Low(a) => format!("{} < {LOW}", v(a)),
        Test::Listed(a) => format!("{} in {LISTED:?}", v(a)),
    }
}

fn at(name: Name) -> String {
    term((name, Field::At))
}

fn term((of, field): Term) -> String {
    let field = format!("{field:?}").to_lowercase();
    if of == Name::Row { field } else { format!("{}.{field}", name(of)) }
}

fn name(name: Name) -> String {
    format!("{name:?}").to_lowercase()
}

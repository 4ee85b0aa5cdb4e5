use super::*;
#[test]
fn scratch() {
    let var = |name: &str| std::env::var(name).ok();
    let num = |name: &str, d: u64| var(name).map_or(d, |it| it.parse().unwrap());
    let checker = Checker { without: var("WITHOUT").map(|it| Premise::named(&it).unwrap()) };
    let (mut t1, mut t2) = (std::time::Duration::ZERO, std::time::Duration::ZERO);
    let (mut refused, mut inf, mut cut, mut leaks, mut n) = (0, [0, 0], 0, 0, 0);
    for number in num("FROM", 1)..=num("TO", 100) {
        let began = std::time::Instant::now();
        let (case, programs, r) = checker.case(num("SEED", 1), number).unwrap();
        t1 += began.elapsed();
        let began = std::time::Instant::now();
        refused += r;
        n += 1;
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            checker.compare(&case, &programs)
        }))
        .unwrap_or(Err("panic".into()));
        t2 += began.elapsed();
        if began.elapsed().as_secs() > 1 {
            println!("SLOW {number} {:?}", began.elapsed());
        }
        let outcome = match outcome {
            Ok(it) => it,
            Err(e) => {
                println!("ERROR {number}: {e}");
                if var("SHOW").is_some() {
                    for (_, t) in case.draft.sources.files() {
                        println!("{t}")
                    }
                }
                continue;
            }
        };
        inf[0] += outcome.is_influenced[0] as u32;
        inf[1] += outcome.is_influenced[1] as u32;
        cut += outcome.is_cut_short as u32;
        if let Some(d) = outcome.difference {
            leaks += 1;
            println!(
                "LEAK {number}: {}",
                d.replace('\n', " ").chars().take(260).collect::<String>()
            );
            if var("SHOW").is_some() {
                let leak = checker.smallest(case, d).unwrap();
                println!("{}", leak.difference);
                for (e, t) in leak.files() {
                    println!(
                        "-- {e}\n{}",
                        t.lines()
                            .filter(|l| !l.starts_with("use ")
                                && !l.ends_with("flag bool }")
                                && !l.trim().is_empty())
                            .collect::<Vec<_>>()
                            .join("\n")
                    )
                }
            }
            if leaks >= num("MOST", 1000) {
                break;
            }
        }
    }
    println!(
        "cases {n} refused {refused} influenced {inf:?} cut {cut} leaks {leaks} draw {t1:?} run {t2:?}"
    );
}

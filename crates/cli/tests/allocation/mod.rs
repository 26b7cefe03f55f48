//! Random functions under random register filters: the checker must accept each allocation, and the code must
//! print what clang's does.

mod generate;

use fastrand::Rng;
use libtest_mimic::Trial;

use crate::support::{
    CLANG, Outcome, RECIPES, Ran, SUBZERO, TARGETS, Target, Workspace, ensure, ensure_same, test,
};

const DEFAULT_SEEDS: u64 = 3;

pub fn tests() -> Vec<Trial> {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().expect("a number"));
    let first = setting("SUBZERO_SEED", 1);
    let seeds = first..first + setting("SUBZERO_SEEDS", DEFAULT_SEEDS);
    let of_target = |target: &'static Target| {
        seeds.clone().map(move |seed| {
            test(format!("allocation/{}/{seed}", target.name), target, move |work| check(work, seed))
        })
    };
    TARGETS.iter().flat_map(of_target).collect()
}

/// The names that the error about an unknown register lists.
fn register_names(work: &Workspace) -> Outcome<Vec<String>> {
    let arguments = ["random.ll", "--target", work.target.name, "--reg-use", "none"];
    let message = Ran::of(work.command(SUBZERO).args(arguments))?.expect_code(1)?.stderr;
    let (_, list) = message.split_once("the registers are ").ok_or("the error lists no registers")?;
    Ok(list.trim().split(", ").map(str::to_owned).collect())
}

fn random_filter(random: &mut Rng, names: &[String]) -> Vec<String> {
    let (flag, one_in) =
        if random.bool() { ("--reg-use", random.u8(4..20)) } else { ("--reg-exclude", random.u8(2..12)) };
    let mut chosen: Vec<_> = names.iter().filter(|_| random.u8(..one_in) == 0).cloned().collect();
    chosen.push(names[random.usize(..names.len())].clone());
    vec![flag.to_owned(), chosen.join(",")]
}

fn check(work: &Workspace, seed: u64) -> Outcome {
    let mut random = Rng::with_seed(seed);
    work.write("random.ll", generate::module(&mut random))?;
    work.run(CLANG, &["-w", "random.ll", "-o", "reference"])?;
    let expected = work.run("./reference", &[])?;
    let names = register_names(work)?;
    for recipe in RECIPES {
        for filter in [Vec::new(), random_filter(&mut random, &names), random_filter(&mut random, &names)] {
            let mut flags: Vec<&str> = filter.iter().map(String::as_str).chain([recipe]).collect();
            if let Err(failure) = work.translate("random.ll", "random.o", &flags) {
                let message = failure.message().unwrap_or_default();
                let is_explained =
                    message.contains("in function `") && message.contains("ran out of registers of class `");
                ensure!(is_explained && !filter.is_empty(), "{message}");
                flags.push("--reg-reserve");
                work.translate("random.ll", "random.o", &flags)?;
            }
            work.link(&["random.o"], "random", false)?;
            ensure_same(["clang", &flags.join(" ")], &expected, &work.execute("random")?)?;
        }
    }
    Ok(())
}

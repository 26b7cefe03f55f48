//! The tests that run the built commands. `docs/testing.md` says how to select and add them.

mod allocation;
mod command;
mod differential;
mod driver;
mod encodings;
mod execution;
mod in_memory;
mod objects;
mod pexes;
mod shapes;
mod support;
mod support_page;
mod verification;

fn main() -> std::process::ExitCode {
    let areas = [
        allocation::tests,
        command::tests,
        differential::tests,
        driver::tests,
        execution::tests,
        in_memory::tests,
        objects::tests,
        pexes::tests,
        shapes::tests,
        verification::tests,
        support_page::tests,
    ];
    let tests = areas.iter().flat_map(|tests| tests()).collect();
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), tests).exit_code()
}

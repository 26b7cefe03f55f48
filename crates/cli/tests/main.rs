//! The tests that run the built commands. `docs/testing.md` says how to select and add them.

mod bisection;
mod command;
mod confinement;
mod conventions;
mod debugging;
mod differential;
mod driver;
mod driver_flags;
mod encodings;
mod execution;
mod features;
mod hunt;
mod in_memory;
mod inside;
mod installation;
mod intrinsics;
mod limits;
mod macos;
mod objects;
mod passes;
mod pexes;
mod requests;
mod sandbox;
mod shapes;
mod spellings;
mod stack_maps;
mod stages;
mod support;
mod support_page;
mod verification;
mod wasi;
mod windows;

fn main() -> std::process::ExitCode {
    if std::env::args_os().nth(1).is_some_and(|word| word == hunt::COMMAND) {
        return hunt::main();
    }
    let areas = [
        bisection::tests,
        command::tests,
        confinement::tests,
        conventions::tests,
        debugging::tests,
        differential::tests,
        driver::tests,
        driver_flags::tests,
        execution::tests,
        features::tests,
        hunt::tests,
        in_memory::tests,
        installation::tests,
        inside::tests,
        intrinsics::tests,
        limits::tests,
        macos::tests,
        objects::tests,
        passes::tests,
        pexes::tests,
        requests::tests,
        sandbox::tests,
        shapes::tests,
        spellings::tests,
        stack_maps::tests,
        stages::tests,
        verification::tests,
        wasi::tests,
        windows::tests,
        support_page::tests,
    ];
    let tests = areas.iter().flat_map(|tests| tests()).collect();
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), tests).exit_code()
}

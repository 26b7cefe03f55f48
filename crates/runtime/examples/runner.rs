//! The runner, as `scripts/build-runner` builds it for other targets: without the commands and their dependencies.

fn main() -> std::process::ExitCode {
    subzero_runtime::executable::main()
}

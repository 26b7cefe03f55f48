//! The host's runner, of which `subzero link` makes executables.

fn main() -> std::process::ExitCode {
    subzero_runtime::executable::main()
}

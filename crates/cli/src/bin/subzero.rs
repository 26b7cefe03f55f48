//! Translates LLVM IR to a native object.

fn main() -> std::process::ExitCode {
    subzero_cli::subzero()
}

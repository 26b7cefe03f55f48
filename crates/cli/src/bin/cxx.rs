//! A C++ compiler: clang as the front end, and Subzero as the back end.

fn main() -> std::process::ExitCode {
    subzero_cli::cxx_compiler()
}

//! A C++ compiler: clang as the front end, and Subzero as the back end.

mod closed_streams;
mod exec;
mod launch;

fn main() -> std::process::ExitCode {
    launch::launch("c++")
}

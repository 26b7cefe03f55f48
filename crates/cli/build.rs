//! Puts `subzero-c++` beside the built commands, as a link to `subzero-cxx`: Cargo cannot give a binary
//! that name.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // ARM32's sandbox is the lowest 1 GiB, so the commands start where its guard ends.
    if std::env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|machine| machine == "arm") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
        println!("cargo::rustc-link-arg-bins=-Wl,-Ttext-segment=0x40010000");
    }
    #[cfg(unix)]
    if std::env::var_os("CARGO_CFG_UNIX").is_some() {
        link_cxx();
    }
}

#[cfg(unix)]
fn link_cxx() {
    use std::io::ErrorKind;
    use std::path::PathBuf;

    // This is PROFILE/build/PACKAGE/out, and the binaries are in PROFILE.
    let out = PathBuf::from(std::env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    let Some(binaries) = out.ancestors().nth(3) else { return };
    if let Err(error) = std::os::unix::fs::symlink("subzero-cxx", binaries.join("subzero-c++"))
        && error.kind() != ErrorKind::AlreadyExists
    {
        println!("cargo::warning=cannot link subzero-c++ to subzero-cxx: {error}");
    }
}

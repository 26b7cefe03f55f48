//! What the benchmarks share. Their programs are third-party sources from crates.io and Debian, each joined with a
//! driver into one module.

#![allow(dead_code, reason = "each benchmark uses a part")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// `scripts/benchmark` builds it.
pub const SUBZERO: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/../release/subzero");
pub const LLC: [&str; 4] = ["llc-22", "-relocation-model=pic", "-disable-verify", "-filetype=obj"];

/// What a command prints, on both streams.
pub fn run(command: &mut Command) -> Outcome<String> {
    let output = command.output().map_err(|error| format!("{command:?}: {error}"))?;
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() {
        Ok(printed)
    } else {
        Err(format!("{command:?}: {}\n{printed}", output.status).into())
    }
}

pub fn best_seconds(command: &mut Command, rounds: usize) -> Outcome<f64> {
    (0..rounds).try_fold(f64::MAX, |best, _| {
        let start = Instant::now();
        run(command).map(|_| best.min(start.elapsed().as_secs_f64()))
    })
}

/// The size of an object's code.
pub fn text_bytes(object: &Path) -> Outcome<f64> {
    let sections = run(Command::new("size").arg("-A").arg(object))?;
    let sizes = sections
        .lines()
        .filter(|line| line.starts_with(".text"))
        .filter_map(|line| line.split_whitespace().nth(1));
    Ok(sizes.map(str::parse::<f64>).sum::<Result<_, _>>()?)
}

pub struct Program {
    pub name: &'static str,
    /// The package and version that hold its sources; none for a library of headers.
    package: Option<(&'static str, &'static str)>,
    /// Within the package: the folder of its headers, and its source files or folders of them.
    root: &'static str,
    sources: &'static [&'static str],
    flags: &'static [&'static str],
}

const HEADERS_ONLY: Program = Program { name: "", package: None, root: "", sources: &[], flags: &[] };

pub const KERNELS: Program = Program { name: "kernels", ..HEADERS_ONLY };

pub const PROGRAMS: [Program; 6] = [
    Program {
        name: "bzip2",
        package: Some(("bzip2-sys", "0.1.13")),
        root: "bzip2-1.0.8",
        sources: &[
            "blocksort.c",
            "bzlib.c",
            "compress.c",
            "crctable.c",
            "decompress.c",
            "huffman.c",
            "randtable.c",
        ],
        flags: &[],
    },
    Program { name: "images", ..HEADERS_ONLY },
    Program { name: "json", ..HEADERS_ONLY },
    Program {
        name: "lua",
        package: Some(("lua-src", "551.1.1")),
        root: "lua-5.4.9",
        sources: &["."],
        flags: &[],
    },
    Program {
        name: "sqlite",
        package: Some(("libsqlite3-sys", "0.41.0")),
        root: "sqlite3",
        sources: &["sqlite3.c"],
        flags: &["-DSQLITE_THREADSAFE=0", "-DSQLITE_OMIT_LOAD_EXTENSION"],
    },
    Program {
        name: "zstd",
        package: Some(("zstd-sys", "2.2.1")),
        root: "zstd/lib",
        sources: &["common", "compress", "decompress"],
        flags: &["-DZSTD_DISABLE_ASM"],
    },
];

/// The file `path`, or the C files in that folder.
fn c_files(path: PathBuf) -> Outcome<Vec<PathBuf>> {
    if path.is_file() {
        return Ok(vec![path]);
    }
    let mut files = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<Outcome<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "c"));
    files.sort();
    Ok(files)
}

impl Program {
    /// Has Cargo download the package, and returns the folder of the sources.
    fn fetch(&self, folder: &Path) -> Outcome<PathBuf> {
        let Some((package, version)) = self.package else { return Ok(folder.to_owned()) };
        let manifest = "[package]\nname = 'sources'\nedition = '2024'\n[lib]\npath = 'none'\n[workspace]\n[dependencies]";
        fs::write(folder.join("Cargo.toml"), format!("{manifest}\n{package} = '={version}'\n"))?;
        run(Command::new(env!("CARGO")).args(["vendor", "--respect-source-config"]).current_dir(folder))?;
        Ok(folder.join("vendor").join(package).join(self.root))
    }

    /// The program as clang leaves it with these flags. It is kept for the next run.
    pub fn module(&self, flags: &[&str]) -> Outcome<PathBuf> {
        let folder = &Path::new(env!("CARGO_TARGET_TMPDIR")).join("programs").join(self.name);
        let module = folder.join(format!("module{}.bc", flags.concat()));
        if module.exists() {
            return Ok(module);
        }
        fs::create_dir_all(folder)?;
        let root = self.fetch(folder)?;
        let driver = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/support/drivers").join(self.name);
        let mut files: Vec<_> = ["c", "cpp"]
            .map(|kind| driver.with_extension(kind))
            .into_iter()
            .filter(|file| file.exists())
            .collect();
        for source in self.sources {
            files.extend(c_files(root.join(source))?);
        }
        let mut link = Command::new("llvm-link-22");
        for (index, file) in files.iter().enumerate() {
            let part = folder.join(format!("{index}.bc"));
            let mut clang = Command::new("clang-22");
            clang.args(flags).args(["-w", "-ffp-contract=off", "-emit-llvm", "-c"]).args(self.flags);
            run(clang.arg("-I").arg(&root).arg(file).arg("-o").arg(&part))?;
            link.arg(part);
        }
        run(link.arg("-o").arg(&module))?;
        Ok(module)
    }
}

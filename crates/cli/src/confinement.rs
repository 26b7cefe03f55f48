//! The flags that say what a pexe or a WebAssembly program may have.

use std::ffi::OsString;
use std::time::Duration;

use clap::Args;
use subzero_runtime::{Folder, Grants};

#[derive(Debug, Args)]
pub struct Confinement {
    /// Let the program read and write this folder, under NAME if that is given
    #[arg(long, value_name = "FOLDER[::NAME]", help_heading = "Sandbox")]
    dir: Vec<OsString>,

    /// Give the program this variable: with VALUE, or with the value that it has at the start
    #[arg(long, value_name = "NAME[=VALUE]", help_heading = "Sandbox")]
    env: Vec<OsString>,

    /// The most memory that the program may have, in bytes or with K, M or G
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = "Sandbox")]
    memory: Option<u64>,

    /// Stop the program after so many seconds, or with ms, m or h after that time
    #[arg(long, value_name = "TIME", value_parser = time, help_heading = "Sandbox")]
    timeout: Option<Duration>,

    /// Trust the program with all your files and variables, and do not confine a pexe's code
    #[arg(long, conflicts_with = "sandbox", help_heading = "Sandbox")]
    pub no_sandbox: bool,
}

impl Confinement {
    pub fn grants(&self) -> Grants {
        let folders = self.dir.iter().map(|word| {
            let word = word.as_encoded_bytes();
            match word.windows(2).position(|pair| pair == b"::") {
                Some(end) => Folder { path: word[..end].into(), name: word[end + 2..].into() },
                None => Folder { path: word.into(), name: word.into() },
            }
        });
        Grants {
            folders: folders.collect(),
            variables: self.env.iter().map(|word| word.as_encoded_bytes().into()).collect(),
            everything: self.no_sandbox,
            memory: self.memory,
            timeout: self.timeout,
        }
    }
}

/// A number, and the unit after it in lower case.
fn measure(text: &str) -> (&str, String) {
    let number = text.trim_end_matches(char::is_alphabetic);
    (number, text[number.len()..].to_lowercase())
}

fn size(text: &str) -> Result<u64, &'static str> {
    let (number, unit) = measure(text);
    let shift = match &*unit {
        "" | "b" => Some(0),
        "k" | "kb" | "kib" => Some(10),
        "m" | "mb" | "mib" => Some(20),
        "g" | "gb" | "gib" => Some(30),
        _ => None,
    };
    let bytes =
        number.parse::<u64>().ok().zip(shift).and_then(|(number, shift)| number.checked_mul(1 << shift));
    bytes.ok_or("expected a size such as 65536, 64M or 2G")
}

fn time(text: &str) -> Result<Duration, &'static str> {
    let (number, unit) = measure(text);
    let seconds = match &*unit {
        "ms" => Some(0.001),
        "" | "s" => Some(1.0),
        "m" => Some(60.0),
        "h" => Some(3600.0),
        _ => None,
    };
    let time = number
        .parse::<f64>()
        .ok()
        .zip(seconds)
        .and_then(|(number, seconds)| Duration::try_from_secs_f64(number * seconds).ok());
    time.filter(|time| !time.is_zero()).ok_or("expected a time above zero, such as 10, 0.5, 200ms or 5m")
}

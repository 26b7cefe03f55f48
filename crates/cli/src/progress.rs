//! A line on the terminal that says how far a long translation is.

use std::io::{self, IsTerminal};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use subzero_codegen::{Error, Options, Output};

use crate::report;

/// A translation that ends sooner shows nothing.
const DELAY: Duration = Duration::from_millis(500);
const INTERVAL: Duration = Duration::from_millis(100);
const ERASE_LINE: &str = "\r\x1b[K";

/// Translates `input`, and leaves the terminal as it was.
pub fn translate(input: &[u8], options: Options) -> Result<Output, Error> {
    if !io::stderr().is_terminal() || std::env::var_os("TERM").is_some_and(|name| name == "dumb") {
        return subzero_codegen::translate(input, &options);
    }
    let first = Instant::now() + DELAY;
    let next = Arc::new(Mutex::new(first));
    let shared = Arc::clone(&next);
    let options = options.progress(move |done, total| {
        let now = Instant::now();
        if let Ok(mut next) = shared.lock()
            && now >= *next
        {
            *next = now + INTERVAL;
            report::say(format!("{ERASE_LINE}subzero: translated {done} of {total} functions"));
        }
    });
    let result = subzero_codegen::translate(input, &options);
    if next.lock().is_ok_and(|next| *next != first) {
        report::say(ERASE_LINE);
    }
    result
}

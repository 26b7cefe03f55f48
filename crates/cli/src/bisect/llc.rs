//! Mixes Subzero's functions into llc's object.
//!
//! `llvm-extract` makes every symbol global, so that each reference goes by name, and llc translates that module once.
//! A mixture is a partial link of both objects, in which the first definition of a name wins.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use subzero_codegen::Options;
use tempfile::TempDir;

use super::Input;
use crate::report::Failure;
use crate::temporary::{self, Temporary};
use crate::toolchain::{self, cannot, cross_compiler};
use crate::{files, program};

const THEIRS: &str = "llc.o";
const OURS: &str = "subzero.o";

pub struct Reference<'a> {
    folder: Temporary<TempDir>,
    /// The input with global symbols.
    module: Input<'a>,
    options: Options,
}

impl<'a> Reference<'a> {
    /// `command` is llc with its flags, between spaces.
    pub fn new(command: &str, input: &Input<'a>, options: Options) -> Result<Self, Failure> {
        if program::is_pexe(&input.bytes) {
            return Err(Failure::new("llc cannot read a pexe; leave out --llc to compare the two recipes"));
        }
        let mut words = command.split_whitespace();
        let llc = words.next().unwrap_or_default();
        let folder = temporary::folder()?;
        let [given, global, object] = ["given", "global.bc", THEIRS].map(|name| folder.path().join(name));
        fs::write(&given, &input.bytes).map_err(cannot("write a temporary file"))?;

        let mut extract = Command::new(extractor(llc)?);
        toolchain::run(extract.arg("--delete").arg(given).arg("-o").arg(&global), "comes with llc")?;
        let mut compile = Command::new(llc);
        compile.args(["-filetype=obj", "-relocation-model=pic", "-function-sections"]).args(words);
        toolchain::run(compile.arg(&global).arg("-o").arg(object), "makes the reference")?;
        Ok(Self { module: Input { path: input.path, bytes: files::read(&global)? }, folder, options })
    }

    pub fn function_names(&self) -> Result<Vec<String>, Failure> {
        self.module.function_names(&self.options)
    }

    /// Writes an object in which the listed functions are Subzero's.
    pub fn mix(&self, list: &[String], destination: &Path) -> Result<(), Failure> {
        let object = self.module.translate(&self.options.clone().translate_only(list))?.into_bytes();
        let objects = [OURS, THEIRS].map(|name| self.folder.path().join(name));
        fs::write(&objects[0], &object).map_err(cannot("write a temporary file"))?;
        let mut link = Command::new(cross_compiler(&object)?.unwrap_or("gcc"));
        link.args(["-r", "-nostdlib", "-Wl,--allow-multiple-definition", "-o"])
            .arg(destination)
            .args(objects);
        toolchain::run(link.env("TMPDIR", self.folder.path()), "joins the two objects")
    }
}

/// The `llvm-extract` of the same place and version as `llc`.
fn extractor(llc: &str) -> Result<PathBuf, Failure> {
    let (before, after) =
        llc.rsplit_once("llc").ok_or_else(|| Failure::new("--llc must start with llc's name"))?;
    Ok(format!("{before}llvm-extract{after}").into())
}

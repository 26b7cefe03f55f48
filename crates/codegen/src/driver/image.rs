//! From inputs to a linked image.

use subzero_image::{Image, Machine};

use super::{Input, Options};
use crate::ir::{CodeModel, Linkage, Module, ModuleFlags};
use crate::machine::{FileType, RelocationModel, System};
use crate::output::image;
use crate::support::{Error, Result, bail};
use crate::targets;

/// Translates inputs, each with its options, and links them into an image for Subzero's runtime.
///
/// All are for one target. Each may call the functions that those before it export, and any other name that it lacks
/// becomes an import. Constructors are not run, and debug information is dropped.
///
/// With an `address`, a multiple of 64 KiB, the image can only be loaded there. Without one, the code is
/// position-independent; but on x86 it may be static, and must then lie below 2 GiB.
pub fn link(inputs: &[(&[u8], &Options)], address: Option<u32>) -> Result<Image, Error> {
    let mut read = Vec::new();
    for (input, options) in inputs {
        let mut options = Options::clone(options).file_type(FileType::Object).strip_debug(true);
        let machine = machine_of(&options)?;
        // The runtime is Linux's, whatever the host is.
        options.target.get_or_insert_with(|| machine.name().into());
        if address.is_none() && !matches!(machine, Machine::X86_64 | Machine::X86_32) {
            options = options.relocation_model(RelocationModel::Pic);
        }
        read.push((Input::read(input, &options, adapt)?, options));
    }
    let Some((Input { target, platform, .. }, _)) = read.first() else {
        bail!(Options, "there is nothing to link")
    };
    if platform.system != System::Linux || read.iter().any(|(input, _)| input.target.triple != target.triple)
    {
        bail!(
            Unsupported,
            "a linked program for `{}`; all its parts must be for one Linux target",
            target.triple
        );
    }
    let objects = read
        .iter()
        .map(|(input, options)| Ok(input.job(options).unlinked(false, &mut Default::default())?.0));
    image::link(&objects.collect::<Result<Vec<_>>>()?, target.linking, address)
}

/// Translates a WebAssembly module, and nothing else, to an image for Subzero's runtime.
#[cfg(feature = "wasm")]
pub fn link_wasm(input: &[u8], options: &Options) -> Result<Image, Error> {
    if !crate::input::is_wasm(input) {
        bail!(Invalid, "this is not WebAssembly");
    }
    link(&[(input, options)], None)
}

/// The machine that `options` name, or else the host.
pub fn machine_of(options: &Options) -> Result<Machine, Error> {
    let target = options.target.as_deref().map_or_else(targets::host, targets::find)?;
    Ok(image::machine(target.architecture.isa))
}

fn adapt(module: &mut Module) -> Result<()> {
    module.flags |= ModuleFlags::EXECUTABLE;
    module.abi.code_model = CodeModel::Small;
    for symbol in module.symbols.iter_mut().filter(|symbol| symbol.linkage == Linkage::Common) {
        symbol.linkage = Linkage::Weak;
    }
    Ok(())
}

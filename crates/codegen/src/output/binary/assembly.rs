//! Has the built-in assembler read a module's assembly, and splices the templates into their functions.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use rustc_hash::FxHashMap;
use subzero_assembler::{self as built_in, FrameRule, MAX_BYTES, Object};

use super::ObjectWriter;
use crate::machine::{Code, Hole, Landed, Settings, Splice, System, Template, Unfinished, Unwind};
use crate::output::catalog::{Name, Place, SymbolKind};
use crate::output::{Interruption, Writer, assembler, splice};
use crate::support::{Warning, WarningKind, error};

/// A template, with names in its holes.
struct Filled {
    function: usize,
    text: Vec<u8>,
    /// The symbol of each hole that is a label.
    labels: Vec<Name>,
}

/// What the flags for the GNU assembler ask of this one.
#[derive(Default)]
struct Flags<'s> {
    folders: Vec<&'s Path>,
    warnings_are_fatal: bool,
    is_quiet: bool,
}

impl<'s> Flags<'s> {
    fn of(settings: &'s Settings) -> Result<Self, Interruption> {
        let (mut flags, mut words) = (Self::default(), settings.assembler_flags.iter());
        while let Some(word) = words.next() {
            match word.as_encoded_bytes() {
                b"-I" => flags.folders.extend(words.next().map(Path::new)),
                [b'-', b'I', folder @ ..] => flags.folders.push(path_of(folder)),
                b"--fatal-warnings" => flags.warnings_are_fatal = true,
                b"--no-warn" => flags.is_quiet = true,
                b"--nocompress-debug-sections" => {}
                _ => {
                    let reason = error!(Unsupported, "the assembler's flag `{}`", word.display());
                    return Err(Interruption::NeedsAssembler(reason));
                }
            }
        }
        Ok(flags)
    }

    fn read_file(&self, name: &[u8]) -> io::Result<Vec<u8>> {
        let name = path_of(name);
        let in_folder = || self.folders.iter().find_map(|folder| File::open(folder.join(name)).ok());
        let (file, mut bytes) = (File::open(name).or_else(|cause| in_folder().ok_or(cause))?, Vec::new());
        if file.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        Ok(bytes)
    }
}

/// Outside Unix, only Unicode can name a file here.
fn path_of(bytes: &[u8]) -> &Path {
    cfg_select! {
        unix => Path::new(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes)),
        _ => Path::new(str::from_utf8(bytes).unwrap_or("\u{fffd}")),
    }
}

impl ObjectWriter<'_> {
    pub(super) fn write_assembly(
        &mut self,
        functions: Vec<(usize, Box<Unfinished>)>,
        warnings: &mut Vec<Warning>,
    ) -> Result<(), Interruption> {
        let mut names = FxHashMap::default();
        let templates = || {
            functions.iter().flat_map(|(index, function)| function.templates.iter().map(|it| (*index, it)))
        };
        let mut filled: Vec<_> =
            templates().map(|(index, template)| self.fill(index, template, &mut names)).collect();
        let (module, settings) = (self.catalog.module, self.catalog.settings);
        let mut object = match Flags::of(settings).and_then(|flags| self.assemble(&filled, &flags, warnings))
        {
            // Plain instructions need not take the whole module to the GNU assembler, which the JIT could not do.
            Err(Interruption::NeedsAssembler(reason))
                if settings.may_run_assembler
                    && module.assembly.trim_ascii().is_empty()
                    && templates().all(|(_, template)| template.is_self_contained) =>
            {
                let texts = filled.iter_mut().map(|template| &mut template.text).collect();
                splice::replace_with_bytes(self.catalog.platform.assembler, settings, texts, warnings)
                    .map_err(|error| assembler::with_reason(error, &reason))?;
                self.assemble(&filled, &Flags::default(), warnings)?
            }
            outcome => outcome?,
        };

        let (mut places, mut code) = (vec![Place::NOWHERE; object.sections.len()], Code::default());
        let mut owners = places.clone();
        let mut rest = object.templates.iter().copied().zip(&filled);
        for (index, function) in functions {
            let own: Vec<_> = rest.by_ref().take(function.templates.len()).collect();
            let splices = own.iter().map(|&(section, _)| {
                let section = &mut object.sections[section];
                Splice { bytes: std::mem::take(&mut section.bytes), align_log2: section.align_log2 }
            });
            code.description = function.description;
            let landed = (function.finish)(splices.collect(), &mut code);
            let rules = own.iter().map(|&(section, _)| &object.sections[section].frame_rules[..]);
            self.add_frame_rules(&mut code, landed.iter().zip(rules));
            self.function(index, &code).map_err(|error| error.in_function(self.function_name(index)))?;
            let start = self.function_place(index);
            for ((section, template), Landed { offset, labels, .. }) in own.into_iter().zip(landed) {
                (places[section], owners[section]) = (start.at(offset), start);
                template
                    .labels
                    .iter()
                    .zip(labels)
                    .for_each(|(&label, offset)| self.set_place(label, start.at(offset)));
            }
        }
        if self.is_for_jit && self.catalog.platform.system == System::MacOs {
            // The JIT has the names of C.
            for symbol in object
                .symbols
                .iter_mut()
                .filter(|it| it.name.starts_with(b"_") && !names.contains_key(&it.name))
            {
                symbol.name.remove(0);
            }
        }
        Ok(self.merge(object, places, &owners, names)?)
    }

    fn function_name(&self, index: usize) -> &[u8] {
        self.catalog.module.name(self.catalog.module.functions[index].symbol)
    }

    /// An unusual name gets a stand-in, as it does in text, which is noted in `names`.
    fn fill(&mut self, function: usize, template: &Template, names: &mut FxHashMap<Vec<u8>, Name>) -> Filled {
        let mut pieces = template.text.split(|&byte| byte == 0);
        let mut filled =
            Filled { function, text: pieces.next().unwrap_or_default().into(), labels: Vec::new() };
        for (piece, hole) in pieces.zip(&template.holes) {
            let symbol = match *hole {
                Hole::Name(referent) => self
                    .catalog
                    .resolve(referent, &[])
                    .unwrap_or(self.catalog.module.functions[function].symbol.into()),
                Hole::Label(_) => {
                    *filled.labels.push_mut(self.catalog.add_private("label", SymbolKind::Untyped))
                }
            };
            let start = filled.text.len();
            write!(filled.text, "{}", self.catalog.definition(symbol)).expect("a vector takes all bytes");
            names.insert(filled.text[start..].to_vec(), symbol);
            filled.text.extend(piece);
        }
        filled
    }

    fn assemble(
        &self,
        templates: &[Filled],
        flags: &Flags,
        warnings: &mut Vec<Warning>,
    ) -> Result<Object, Interruption> {
        let (catalog, read_file) = (&self.catalog, |name: &[u8]| flags.read_file(name));
        let machine =
            catalog.platform.assembler.built_in.expect("only such a platform waits for the assembler");
        let mut assembler = built_in::Assembler::new(machine);
        if catalog.platform.system.is_windows() {
            assembler = assembler.for_coff();
        } else if catalog.platform.system == System::MacOs {
            assembler = assembler.with_apple_syntax();
        }
        if catalog.settings.may_read_files || catalog.settings.may_run_assembler {
            assembler = assembler.with_files(&read_file);
        }
        let outcome = assembler.module(&catalog.module.assembly).and_then(|()| {
            for Filled { function, text, .. } in templates {
                let home = catalog.sections.get(catalog.sections.of_function(*function));
                let group = home.group.map(|group| &catalog.sections.groups[group as usize]);
                let group = group
                    .map(|group| built_in::Group { name: group.name.to_vec(), is_comdat: group.deduplicate });
                assembler.template(text, &home.name, group)?;
            }
            assembler.finish()
        });
        let object = outcome.map_err(|fault| {
            let (what, function) = match fault.template {
                Some(template) => ("inline assembly", Some(self.function_name(templates[template].function))),
                None => ("assembly", None),
            };
            let placed = |error: crate::support::Error| {
                function.into_iter().fold(error, |error, name| error.in_function(name))
            };
            match fault.kind {
                built_in::ErrorKind::NotUnderstood => {
                    Interruption::NeedsAssembler(placed(error!(Unsupported, "{what}: {fault}")))
                }
                built_in::ErrorKind::Limit => placed(error!(Unsupported, "{what}: {fault}")).into(),
                built_in::ErrorKind::File => {
                    placed(error!(Options, "{what}: {fault}; `Options::allow_assembly_files` allows that"))
                        .into()
                }
            }
        })?;
        for text in object.warnings.iter().filter(|_| !flags.is_quiet) {
            let message = format!("the assembly warns: {text}");
            if flags.warnings_are_fatal {
                return Err(error!(Invalid, "{message}").into());
            }
            warnings.push(Warning { kind: WarningKind::Assembler, function: None, message });
        }
        Ok(object)
    }

    /// Merges the `.cfi` directives of a function's templates with its own rows.
    fn add_frame_rules<'r>(
        &self,
        code: &mut Code,
        templates: impl Iterator<Item = (&'r Landed, &'r [(u32, FrameRule)])>,
    ) {
        let (own, mut copied) = (std::mem::take(&mut code.unwind), 0);
        // The offset of the canonical frame address after the first `tracked` rows, and those that are remembered.
        let (mut frame, mut tracked) = (i32::from(self.catalog.architecture.return_address_bytes), 0);
        let mut remembered = Vec::new();
        for (landed, rules) in templates {
            code.unwind.extend(&own[std::mem::replace(&mut copied, landed.rows_before)..landed.rows_before]);
            for &(at, rule) in rules {
                for &(_, row) in &code.unwind[std::mem::replace(&mut tracked, code.unwind.len())..] {
                    match row {
                        Unwind::Frame { offset, .. } | Unwind::FrameOffset(offset) => frame = offset,
                        Unwind::Remember => remembered.push(frame),
                        Unwind::Recall => frame = remembered.pop().unwrap_or(frame),
                        _ => {}
                    }
                }
                let row = match rule {
                    FrameRule::Frame(register, offset) => Unwind::Frame { register, offset },
                    FrameRule::FrameOffset(offset) => Unwind::FrameOffset(offset),
                    FrameRule::AdjustFrameOffset(more) => Unwind::FrameOffset(frame.wrapping_add(more)),
                    FrameRule::Saved(register, offset) => Unwind::Saved { register, offset },
                    FrameRule::SavedFromRegister(register, offset) => {
                        Unwind::Saved { register, offset: offset.wrapping_sub(frame) }
                    }
                    FrameRule::Remember => Unwind::Remember,
                    FrameRule::Recall => Unwind::Recall,
                    FrameRule::Byte(byte) => Unwind::Byte(byte),
                };
                code.unwind.push((landed.offset + at, row));
            }
        }
        code.unwind.extend(&own[copied..]);
    }
}

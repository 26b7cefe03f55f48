//! The registers of each class that may be allocated, after filters and the frame have taken theirs.

use std::collections::BTreeSet;

use crate::machine::{Bank, Class, ClassInfo, Mir, Preserved, Reg, RegisterFile, Settings, Units};
use crate::support::{Error, Random, Result, error};

#[derive(Clone, Copy, Default)]
pub struct Available {
    /// First units.
    pub members: Units,
    /// The members with those that filters removed, if the options allow falling back on them.
    pub reserve: Units,
    /// The members that a function need not save.
    pub volatile: Units,
    /// The units that usual calls preserve. It guides choices; each call says what it really does.
    pub preserved: Units,
    pub width: u8,
    /// The units of a register, shifted down to unit 0.
    pub ones: u8,
    pub bytes: u8,
    pub bank: Bank,
}

impl Available {
    /// The units of `reg`.
    #[inline]
    pub fn units(&self, reg: Reg) -> Units {
        Units::from(self.ones) << reg.index()
    }

    /// The first units of the runs of this class's width that avoid `taken`.
    #[inline]
    pub fn avoiding(&self, mut taken: Units) -> Units {
        if self.width > 1 {
            taken |= taken >> 1;
            if self.width > 2 {
                taken |= taken >> 2;
            }
        }
        !taken
    }
}

#[derive(Default)]
pub struct Classes {
    file: Option<&'static RegisterFile>,
    filtered: [Available; Class::LIMIT],
    current: [Available; Class::LIMIT],
    withheld: Option<(Units, Units, Preserved, u16)>,
    pub callee_saved: Units,
    /// The units that hold nothing of the function's at a landing pad.
    pub exception: Units,
    /// The units of all members.
    pub allocatable: Units,
    /// The units that usual calls preserve, whatever they hold.
    pub preserved: Units,
    /// Ranks the registers, in place of their numbers.
    pub shuffle: Option<Random>,
    /// Whether some register covers several units.
    pub has_aliases: bool,
}

impl std::ops::Index<Class> for Classes {
    type Output = Available;
    #[inline]
    fn index(&self, class: Class) -> &Available {
        &self.current[class.index()]
    }
}

impl Classes {
    pub fn filter(&mut self, file: &'static RegisterFile, settings: &Settings) -> Result<()> {
        if self.file.is_some_and(|known| std::ptr::eq(known, file)) {
            return Ok(());
        }
        for (info, available) in file.classes.iter().zip(&mut self.filtered) {
            let ClassInfo { members, width, bytes, bank, .. } = *info;
            let (ones, reserve) = ((1 << width) - 1, members);
            *available = Available { members, reserve, volatile: 0, preserved: 0, width, ones, bytes, bank };
            let used = named_units(file, &settings.reg_use, info)?;
            if members & !available.avoiding(used) != 0 {
                available.members &= !available.avoiding(used);
            }
            available.members &= available.avoiding(named_units(file, &settings.reg_exclude, info)?);
            if !settings.reg_reserve {
                available.reserve = available.members;
            }
        }
        self.has_aliases = file.classes.iter().any(|class| class.width > 1);
        (self.file, self.withheld) = (Some(file), None);
        Ok(())
    }

    pub fn bar_at_landing_pads(&mut self, mir: &Mir) {
        let [exception, selector] = self.file.expect("the registers are chosen").exception;
        self.exception = if mir.has_funclets { self.allocatable } else { exception.unit() | selector.unit() };
    }

    pub fn withhold(&mut self, units: Units, mir: &Mir) {
        let key = (units, mir.callee_saved, mir.preserved, mir.absent_classes);
        if self.withheld.replace(key) == Some(key) {
            return;
        }
        (self.callee_saved, self.preserved, self.allocatable) = (mir.callee_saved, mir.preserved.units, 0);
        for (class, (current, filtered)) in self.current.iter_mut().zip(&self.filtered).enumerate() {
            if mir.absent_classes >> class & 1 != 0 {
                *current = Available::default();
                continue;
            }
            *current = Available {
                members: filtered.members & !units,
                reserve: filtered.reserve & !units,
                volatile: filtered.members & !units & filtered.avoiding(self.callee_saved),
                preserved: mir.preserved.keeping(filtered.bytes),
                ..*filtered
            };
            self.preserved &= current.preserved | !(current.reserve * Units::from(current.ones));
            self.allocatable |= current.members * Units::from(current.ones);
        }
    }

    /// The register to take from a set that is not empty, and whose members are equally good.
    #[inline]
    pub fn pick(&self, set: Units) -> Reg {
        #[cold]
        fn shuffled(random: Random, set: Units) -> Reg {
            Reg::each(set).min_by_key(|reg| random.fork(reg.0.into()).next()).unwrap_or(Reg::NONE)
        }
        self.shuffle.map_or_else(|| Reg::first(set), |random| shuffled(random, set))
    }

    /// Whether two classes share registers, before any filter.
    pub fn overlap(&self, a: Class, b: Class) -> bool {
        let members = |class: Class| self.file?.classes.get(class.index()).map(|info| info.members);
        members(a).zip(members(b)).is_some_and(|(a, b)| a & b != 0)
    }

    pub fn exhaustion(&self, class: Class) -> Error {
        let name = self.file.and_then(|file| file.classes[class.index()].types.first());
        let name = name.map_or_else(String::new, ToString::to_string);
        error!(Options, "ran out of registers of class `{name}`; allow more of them, or use --reg-reserve")
    }
}

/// How a filter spells a type: `i32`, `f64`, `v4i32`.
fn class_name(ty: crate::ir::Type) -> String {
    let lanes = if ty.is_vector() { format!("v{}", ty.lanes()) } else { String::new() };
    format!("{lanes}{}{}", if ty.scalar().is_int() { 'i' } else { 'f' }, ty.bits())
}

/// The units that the entries of a filter name for `class`.
fn named_units(file: &RegisterFile, filter: &[String], class: &ClassInfo) -> Result<Units> {
    let mut units = 0;
    for entry in filter {
        let (class_word, register) =
            entry.split_once(':').map_or((None, entry.as_str()), |(class, rest)| (Some(class), rest));
        let Some(named) = file.named(register) else {
            let names: Vec<_> = file.names.iter().map(|(name, _)| *name).collect();
            let names = names.join(", ");
            return Err(error!(Options, "unknown register `{register}`; the registers are {names}"));
        };
        let names_of = |class: &ClassInfo| class.types.iter().copied().map(class_name);
        match class_word {
            Some(word) if !file.classes.iter().flat_map(names_of).any(|name| name == word) => {
                let names = BTreeSet::from_iter(file.classes.iter().flat_map(names_of));
                let names = Vec::from_iter(names).join(", ");
                return Err(error!(Options, "unknown register class `{word}`; the classes are {names}"));
            }
            Some(word) if !names_of(class).any(|name| name == word) => {}
            _ => units |= named,
        }
    }
    Ok(units)
}

//! What readers collect of attributes and metadata. [`requests`] says what each one means.

use super::limits::MAX_STACK_OBJECT_BYTES;
use super::requests::{self, refuse};
use super::types::is_sized;
use crate::ir::{
    CallFlags, Clearing, Cpu, Forbidden, FunctionFlags, Hook, Hooks, Passing, PassingFlags, SwiftRole, Type,
    Types,
};
use crate::support::{Error, Result, bail, error};

/// The attributes of a parameter, an argument or a result.
#[derive(Clone, Copy, Debug, Default)]
pub struct ValueAttributes {
    /// Unlike in a function, `align_log2` holds the `align` attribute of any pointer.
    pub passing: Passing,
    has_align: bool,
}

/// As `Passing::stack_align`, it says that `Passing::size` is the key of a callee's result type.
pub(super) const OF_CALLEE: u8 = u8::MAX;

impl ValueAttributes {
    /// Adds an attribute without an argument, or with the argument `number`.
    pub fn add(&mut self, name: &[u8], number: u64) -> Result<()> {
        if requests::value_keyword(name, self, number)? { Ok(()) } else { refuse("attribute", name) }
    }

    pub(super) fn align(&mut self, log2: u8) {
        (self.passing.align_log2, self.has_align) = (log2, true);
    }

    pub(super) fn set_swift_role(&mut self, role: SwiftRole) {
        self.passing.flags |= PassingFlags::SWIFT;
        self.passing.size = role as u32;
    }

    /// Adds `elementtype(ty)`: what an operand of inline assembly points to.
    pub fn add_element_type(&mut self, types: &Types, ty: Type) {
        if is_sized(types, ty) {
            self.passing.size = u32::try_from(types.size(ty)).unwrap_or(u32::MAX);
        }
    }

    /// Adds the `elementtype` of a statepoint's callee, a function with this result.
    pub fn add_callee_type(&mut self, result: Type) {
        (self.passing.stack_align, self.passing.size) = (OF_CALLEE, result.key());
    }

    /// Adds `byval(ty)`.
    pub fn add_by_value(&mut self, types: &Types, ty: Type) -> Result<()> {
        if !is_sized(types, ty) {
            bail!(Invalid, "the type of `byval` has no size");
        }
        if types.size(ty) > MAX_STACK_OBJECT_BYTES {
            bail!(Unsupported, "a `byval` argument of more than {MAX_STACK_OBJECT_BYTES} bytes");
        }
        self.passing.flags |= PassingFlags::BY_VALUE;
        self.passing.size = types.size(ty) as u32;
        if !self.has_align {
            self.passing.align_log2 = types.align(ty).ilog2() as u8;
        }
        Ok(())
    }
}

/// The value of a string attribute. It is empty when there is none.
#[derive(Clone, Copy)]
pub(super) struct Argument<'a>(pub &'a [u8]);

impl Argument<'_> {
    pub fn is_on(self) -> bool {
        !matches!(self.0, b"false" | b"none" | b"0" | b"xray-never")
    }

    pub fn string(self) -> String {
        String::from_utf8_lossy(self.0).into_owned()
    }

    pub fn number(self, key: &[u8]) -> Result<u32> {
        self.parsed(key)
    }

    pub fn parsed<T: std::str::FromStr>(self, key: &[u8]) -> Result<T> {
        String::from_utf8_lossy(self.0).parse().or_else(|_| self.unknown(key))
    }

    pub fn hook(self) -> Result<Option<Hook>> {
        match Hook::named(self.0) {
            None if !self.0.is_empty() => refuse("instrumentation function", self.0).map(|()| None),
            hook => Ok(hook),
        }
    }

    pub fn unknown<T>(self, key: &[u8]) -> Result<T> {
        bail!(Invalid, "the attribute `{}` cannot be `{}`", key.escape_ascii(), self.0.escape_ascii())
    }
}

/// The attributes of a function, or of a call as a whole.
#[derive(Clone, Debug, Default)]
pub struct FunctionAttributes {
    pub flags: FunctionFlags,
    pub call: CallFlags,
    pub cpu: Cpu,
    /// It has an attribute that only LLVM's optimizer gives to a definition.
    pub(super) is_inferred: bool,
    pub(super) stack_align_log2: u8,
    pub(super) clearing: Clearing,
    pub(super) buffer_bytes: Option<u32>,
    pub(super) frame_limit: Option<u32>,
    pub(super) statepoint_id: Option<u64>,
    pub(super) patch_bytes: Option<u32>,
    pub(super) trap_function: Option<Box<[u8]>>,
    pub(super) forbidden: Option<Box<Forbidden>>,
    pub(super) hooks: Option<Box<Hooks>>,
    /// Why a function with these attributes cannot be defined, and why it cannot be called.
    definition_refusal: Option<Error>,
    pub(super) call_refusal: Option<Error>,
}

impl FunctionAttributes {
    /// Adds an attribute without an argument, or with the argument `number`.
    pub fn add(&mut self, name: &[u8], number: u64) {
        self.is_inferred |= name == b"nosync";
        match requests::function_keyword(name, self, number) {
            Ok(true) => {}
            Ok(false) => self.refuse_call(name),
            Err(error) => self.refuse(error),
        }
    }

    /// Adds `"key"="value"`.
    pub fn add_string(&mut self, key: &[u8], value: &[u8]) {
        if let Err(error) = requests::function_string(key, self, Argument(value)) {
            self.definition_refusal = Some(error);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        fn take<T: Clone>(own: &mut Option<T>, other: &Option<T>) {
            if other.is_some() {
                own.clone_from(other);
            }
        }
        self.set(other.flags, other.call);
        self.is_inferred |= other.is_inferred;
        if !other.cpu.name.is_empty() {
            self.cpu.name.clone_from(&other.cpu.name);
        }
        if !other.cpu.features.is_empty() {
            self.cpu.features.clone_from(&other.cpu.features);
        }
        self.stack_align_log2 = self.stack_align_log2.max(other.stack_align_log2);
        self.clearing |= other.clearing;
        take(&mut self.buffer_bytes, &other.buffer_bytes);
        take(&mut self.frame_limit, &other.frame_limit);
        take(&mut self.statepoint_id, &other.statepoint_id);
        take(&mut self.patch_bytes, &other.patch_bytes);
        take(&mut self.trap_function, &other.trap_function);
        take(&mut self.forbidden, &other.forbidden);
        if let Some(hooks) = &other.hooks {
            self.hooks().merge(hooks);
        }
        take(&mut self.definition_refusal, &other.definition_refusal);
        take(&mut self.call_refusal, &other.call_refusal);
    }

    /// Refuses a definition that asks for what we do not make.
    pub fn check(&self) -> Result<()> {
        self.definition_refusal.clone().map_or(Ok(()), Err)
    }

    /// Makes `error` the outcome of a definition or a call. A mere declaration is no fault.
    pub fn refuse(&mut self, error: Error) {
        self.call |= CallFlags::REFUSED;
        (self.definition_refusal, self.call_refusal) = (Some(error.clone()), Some(error));
    }

    pub(super) fn refuse_call(&mut self, name: &[u8]) {
        self.refuse(error!(Unsupported, "the attribute `{}`", name.escape_ascii()));
    }

    pub(super) fn refuse_definition(&mut self, name: &[u8]) {
        self.definition_refusal = refuse("attribute", name).err();
    }

    pub(super) fn set(&mut self, flags: FunctionFlags, call: CallFlags) {
        self.flags |= flags;
        self.call |= call;
    }

    pub(super) fn hooks(&mut self) -> &mut Hooks {
        self.hooks.get_or_insert_default()
    }

    pub(super) fn realign(&mut self, log2: u8) {
        self.flags |= FunctionFlags::REALIGN_STACK;
        self.stack_align_log2 = log2;
    }

    pub(super) fn forbid(&mut self, is_error: bool, message: Argument) {
        self.call |= CallFlags::FORBIDDEN;
        if is_error || self.forbidden.is_none() {
            self.forbidden = Some(Box::new(Forbidden { is_error, message: message.string() }));
        }
    }

    pub(super) fn clear_registers(&mut self, key: &[u8], value: Argument) -> Result<()> {
        for word in value.0.split(|&byte| byte == b'-') {
            self.clearing |= match word {
                b"skip" => Clearing::NONE,
                b"all" => Clearing::ALL,
                b"used" => Clearing::USED,
                b"gpr" => Clearing::ONLY_INTEGERS,
                b"arg" => Clearing::ONLY_ARGUMENTS,
                _ => return value.unknown(key),
            };
        }
        Ok(())
    }
}

/// What a kind of metadata on a global, or a named list of nodes, asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GlobalMetadata {
    Nothing,
    /// Two words that precede a function.
    Signature,
    Associated,
    Absolute,
    Excluded,
    Libraries,
    CommandLines,
    LinkerOptions,
}

impl GlobalMetadata {
    pub fn named(name: &[u8]) -> Result<Self> {
        let mut wanted = Self::Nothing;
        requests::metadata(name, &mut wanted).map(|_| wanted)
    }
}

/// What an operand bundle of a call holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bundle {
    Nothing,
    /// The state from which to deoptimize.
    State,
    /// The pointers that a collector may move.
    Live,
}

impl Bundle {
    pub fn named(tag: &[u8]) -> Result<Self> {
        let mut bundle = Self::Nothing;
        if !requests::bundle(tag, &mut bundle)? {
            refuse("operand bundle", tag)?;
        }
        Ok(bundle)
    }
}

/// Refuses a function whose collector needs more than statepoints.
pub fn check_collector(name: &[u8]) -> Result<()> {
    if matches!(name, b"statepoint-example" | b"coreclr") {
        Ok(())
    } else {
        refuse("garbage collector", name)
    }
}

/// Refuses a global that names a partition, or asks for memory tags.
pub fn check_placement(has_partition: bool, has_tags: bool) -> Result<()> {
    match (has_partition, has_tags) {
        (true, _) => refuse("property", b"partition"),
        (_, true) => refuse("property", b"sanitize_memtag"),
        _ => Ok(()),
    }
}

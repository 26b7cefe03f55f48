//! What a linker does to a field, in words that no object format owns.

/// A kind of relocation. Machines share a kind where it means the same, though their fields differ. The *value* is
/// the symbol's address plus the addend, and the *place* is the address of the field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reloc {
    /// Changes nothing, but makes the linker include the symbol.
    Dependency,
    /// The value, in a field of this many bytes.
    Absolute(u8),
    /// The value, in 4 bytes that the processor extends with their sign.
    AbsoluteSigned,
    /// The value less the place, in a field of this many bytes.
    Relative(u8),
    /// The same, in the low 31 bits of a word.
    Relative31,
    /// The value less the address of its image, or of its section, in 4 bytes.
    ImageOffset,
    SectionOffset,
    /// The symbol's address is taken off the value of the next relocation, which is absolute and has the same field.
    Minus,
    /// The target of a call or jump, for which the linker may put in a stub.
    Call,
    Jump,
    /// The value less the place, in the short field of a conditional jump, of one that tests a bit, of a load, and of an
    /// instruction that computes an address.
    ConditionalJump,
    TestJump,
    NearLoad,
    NearAddress,
    /// Names the target of an indirect call, which the linker may make direct.
    CallHint,
    /// The parts of a value that two instructions put together. On AArch64 the high one counts pages from the place.
    High,
    Low,
    /// The low part, as the offset of an access with this log2 of its size.
    LowScaled(u8),
    /// So many times 16 bits up in the value, the next 16.
    Quarter(u8),
    /// The parts of the value less the place.
    RelativeHigh,
    RelativeLow,
    /// The symbol's entry in the global offset table. Here and below, a `Page` is the high part that goes with it.
    Got,
    GotPage,
    /// The same, in an instruction that the linker may rewrite to do without the entry.
    GotRelaxable,
    GotRelaxableRex,
    /// An entry that is only called, so that it may be bound lazily.
    GotCall,
    /// An entry with the address of a global symbol, or with the [`Reloc::High`] part of a local value.
    GotOrHigh,
    /// The entry's address less the place, in 4 bytes of data.
    GotDistance,
    /// The entry's address less the table's, in 8 bytes.
    GotEntryOffset,
    /// The value less the table's address.
    GotOffset,
    /// The table's address less the place.
    GotBase,
    /// Type information in an exception table, in the way that the EHABI leaves to the platform.
    TypeInfo,
    /// The table's entries that are the argument of `__tls_get_addr`.
    TlsIndex,
    /// The table's entry with the symbol's offset from the thread pointer, or in Mach-O with its descriptor's address.
    TlsGot,
    TlsGotPage,
    /// That entry's own address, for code that has no register for the table.
    TlsGotAbsolute,
    /// The offset from the thread pointer, or its low part.
    TlsOffset,
    TlsOffsetHigh,
    /// The offset among the thread-locals of its module, in a whole address. Only debuggers need it.
    TlsModuleOffset,
    /// The four instructions that call a thread-local's descriptor.
    TlsDescriptorPage,
    TlsDescriptorLoad,
    TlsDescriptorAdd,
    TlsDescriptorCall,
    /// One that only assembly asks for, by its number in the object format.
    Native(u16),
}

//! The calling conventions: those of System V and Windows, and LLVM's own.

use super::registers::{AX, BP, BX, CX, DI, DX, R8, R9, R10, R11, R12, R13, R14, R15, SI, set, xmm};
use crate::ir::{CallConv, PassingFlags, Type};
use crate::machine::{
    Convention, Conventions, Order, Part, Popping, Preserved, Reg, Sequences, Units, Variadic,
};

pub const INTEGER_RESULTS: [Reg; 3] = [AX, DX, CX];
pub const XMM_2: &[Reg] = &xmm(0).run::<2>(1);
pub const XMM_3: &[Reg] = &xmm(0).run::<3>(1);
const XMM_4: &[Reg] = &xmm(0).run::<4>(1);
const INTEGERS: Units = AX.through(R13);
pub const VECTORS: Units = xmm(0).through(xmm(15));

pub const SYSTEM_V_64: Convention = Convention {
    arguments: Sequences::new(&[DI, SI, DX, CX, R8, R9], &xmm(0).run::<8>(1)),
    results: Sequences { integers: &INTEGER_RESULTS, floats: XMM_2, vectors: XMM_4 },
    returned_address: Some(AX),
    nest: Some(R10),
    swift: [Some(R13), Some(R12), Some(R14)],
    preserved: Preserved::whole(set(&[BX, BP, R12, R13, R14, R15])),
    slot_bytes: 8,
    red_zone: 128,
    ..Convention::BASE
};

const FAST_64: Convention =
    Convention { results: Sequences { floats: XMM_3, ..SYSTEM_V_64.results }, ..SYSTEM_V_64 };

const WINDOWS_64: Convention = Convention {
    arguments: Sequences::new(&[CX, DX, R8, R9], XMM_4),
    order: Order::ByPosition,
    preserved: Preserved {
        units: SYSTEM_V_64.preserved.units | set(&[SI, DI]) | xmm(6).through(xmm(15)),
        bytes: 16,
    },
    avoids_plt: true,
    callers_extend: false,
    home_bytes: 32,
    red_zone: 0,
    ..SYSTEM_V_64
};

const SWIFT_64: Convention = Convention {
    results: Sequences::new(&[AX, DX, CX, R8], XMM_4),
    struct_return: Some(AX),
    returned_address: None,
    variadic: Variadic::Refused,
    ..SYSTEM_V_64
};

const fn preserving(preserved: Preserved) -> Convention {
    let returned_address = if preserved.units & AX.unit() == 0 { Some(AX) } else { None };
    Convention { preserved, returned_address, avoids_plt: true, ..SYSTEM_V_64 }
}

/// What survives a call of a thread-local's descriptor on macOS, or of a function that wraps one.
pub const THREAD_LOCAL: Preserved = Preserved::whole(INTEGERS & !set(&[AX, DI]));

const PRESERVE_NONE: Convention = Convention {
    // LLVM leaves narrow integers to the rules of C.
    choices: Some(|(ty, _)| match ty {
        Type::I32 | Type::I64 => &[R12, R13, R14, R15, DI, SI, DX, CX, R8, R9, R11, AX],
        _ if ty.is_int() => SYSTEM_V_64.arguments.integers,
        _ => &[],
    }),
    arguments: Sequences { integers: &[], ..SYSTEM_V_64.arguments },
    swift: [None; 3],
    variadic: Variadic::Refused,
    ..preserving(Preserved::whole(BP.unit()))
};

/// For what a patchpoint in `anyregcc` calls. Only the patchpoint's map could say where arguments are.
const ANY_REGISTERS: Convention = Convention {
    arguments: Sequences::NONE,
    only_registers: true,
    variadic: Variadic::Refused,
    ..preserving(Preserved { units: INTEGERS | VECTORS, bytes: 32 })
};

fn haskell_64((ty, _): Part) -> &'static [Reg] {
    const FLOATS: &[Reg] = &xmm(1).run::<6>(1);
    if ty.is_int() { &[R13, BP, R12, BX, R14, SI, DI, R8, R9, R15] } else { FLOATS }
}

pub static CONVENTIONS_64: Conventions = Conventions {
    c: &SYSTEM_V_64,
    others: &[
        (CallConv::Fast, &FAST_64),
        (CallConv::X86_64SysV, &SYSTEM_V_64),
        (CallConv::Win64, &WINDOWS_64),
        (CallConv::Ghc, &SYSTEM_V_64.for_haskell(haskell_64)),
        (CallConv::Swift, &SWIFT_64),
        (CallConv::SwiftTail, &SWIFT_64.with_tail_calls(8).destroying(set(&[R13, R14]))),
        (CallConv::Tail, &FAST_64.with_tail_calls(8)),
        (CallConv::Cold, &preserving(Preserved { units: INTEGERS & !AX.unit() | VECTORS, bytes: 16 })),
        (CallConv::PreserveMost, &preserving(Preserved::whole(INTEGERS & !R11.unit()))),
        (
            CallConv::PreserveAll,
            &preserving(Preserved { units: INTEGERS & !R11.unit() | VECTORS, bytes: 32 }),
        ),
        (CallConv::PreserveNone, &PRESERVE_NONE),
        (CallConv::CxxFastTls, &preserving(THREAD_LOCAL)),
        (CallConv::AnyReg, &ANY_REGISTERS),
        (CallConv::X86Stdcall, &SYSTEM_V_64),
        (CallConv::X86Fastcall, &SYSTEM_V_64),
        (CallConv::X86Thiscall, &SYSTEM_V_64),
    ],
};

/// Windows has no PLT to avoid.
const ON_WINDOWS: Convention = Convention { avoids_plt: false, ..WINDOWS_64 };
const FAST_ON_WINDOWS: Convention = Convention { results: FAST_64.results, ..ON_WINDOWS };

const SWIFT_ON_WINDOWS: Convention = Convention {
    results: SWIFT_64.results,
    returned_address: None,
    variadic: Variadic::Refused,
    ..ON_WINDOWS
};

/// LLVM gives these the registers of Windows, but no home area.
const fn preserving_on_windows(units: Units, bytes: u8) -> Convention {
    let Convention { preserved, returned_address, .. } = preserving(Preserved { units, bytes });
    Convention { preserved, returned_address, home_bytes: 0, variadic: Variadic::Refused, ..ON_WINDOWS }
}

pub static CONVENTIONS_WINDOWS: Conventions = Conventions {
    c: &ON_WINDOWS,
    others: &[
        (CallConv::Fast, &FAST_ON_WINDOWS),
        (CallConv::X86_64SysV, &SYSTEM_V_64),
        (CallConv::Win64, &ON_WINDOWS),
        (CallConv::Ghc, &SYSTEM_V_64.for_haskell(haskell_64)),
        (CallConv::Swift, &SWIFT_ON_WINDOWS),
        (CallConv::SwiftTail, &SWIFT_ON_WINDOWS.with_tail_calls(8).destroying(set(&[R13, R14]))),
        (CallConv::Tail, &FAST_ON_WINDOWS.with_tail_calls(8)),
        (CallConv::Cold, &preserving_on_windows(INTEGERS & !AX.unit() | VECTORS, 16)),
        (
            CallConv::PreserveMost,
            &preserving_on_windows(INTEGERS & !R11.unit() | xmm(6).through(xmm(15)), 16),
        ),
        (CallConv::PreserveAll, &preserving_on_windows(INTEGERS & !R11.unit() | VECTORS, 32)),
        (CallConv::PreserveNone, &PRESERVE_NONE),
        (CallConv::AnyReg, &ANY_REGISTERS),
        (CallConv::X86Stdcall, &ON_WINDOWS),
        (CallConv::X86Fastcall, &ON_WINDOWS),
    ],
};

const VARIADIC_32: Convention = Convention {
    results: Sequences { integers: &INTEGER_RESULTS, floats: &[], vectors: XMM_4 },
    returned_address: Some(AX),
    nest: Some(CX),
    preserved: Preserved::whole(set(&[SI, DI, BX, BP])),
    popping: Popping::StructReturn,
    double_align: 4,
    ..Convention::BASE
};

const SYSTEM_V_32: Convention = Convention {
    arguments: Sequences { vectors: XMM_3, ..Sequences::NONE },
    in_register: Some(Sequences::new(&[AX, DX, CX], XMM_3)),
    variadic: Variadic::Other(&VARIADIC_32),
    ..VARIADIC_32
};

const FAST_VARIADIC_32: Convention = Convention {
    arguments: Sequences::new(&[CX, DX], &[]),
    results: Sequences { floats: XMM_3, ..VARIADIC_32.results },
    nest: Some(AX),
    popping: Popping::Nothing,
    double_align: 8,
    ..VARIADIC_32
};

const FAST_32: Convention = Convention {
    arguments: Sequences::new(&[CX, DX], XMM_3),
    variadic: Variadic::Other(&FAST_VARIADIC_32),
    ..FAST_VARIADIC_32
};

const STDCALL: Convention =
    Convention { popping: Popping::Arguments, variadic: Variadic::Refused, ..SYSTEM_V_32 };

const FASTCALL: Convention = Convention {
    in_register: Some(Sequences::new(&[CX, DX], XMM_3)),
    nest: Some(AX),
    callers_extend: false,
    ..STDCALL
};

const THISCALL: Convention =
    Convention {
        choices: Some(|(ty, passing)| {
            if ty.is_int() && !passing.flags.has(PassingFlags::STRUCT_RETURN) { &[CX] } else { &[] }
        }),
        in_register: Some(Sequences::new(&[], XMM_3)),
        nest: None,
        ..STDCALL
    };

const SWIFT_32: Convention = Convention { returned_address: None, ..SYSTEM_V_32 };

fn haskell_32((ty, _): Part) -> &'static [Reg] {
    if ty.is_int() { &[BX, BP, DI, SI] } else { &[] }
}

pub static CONVENTIONS_32: Conventions = Conventions {
    c: &SYSTEM_V_32,
    others: &[
        (CallConv::Fast, &FAST_32),
        (CallConv::X86Stdcall, &STDCALL),
        (CallConv::X86Fastcall, &FASTCALL),
        (CallConv::X86Thiscall, &THISCALL),
        (CallConv::Ghc, &Convention { avoids_plt: true, ..SYSTEM_V_32.for_haskell(haskell_32) }),
        (CallConv::Swift, &SWIFT_32),
        (CallConv::SwiftTail, &Convention { swift: [Some(CX), None, None], ..SWIFT_32.with_tail_calls(4) }),
        (CallConv::Tail, &FAST_32.with_tail_calls(4)),
        (CallConv::Cold, &SYSTEM_V_32),
    ],
};

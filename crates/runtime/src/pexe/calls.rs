//! What a program can ask of the runtime.

/// The most arguments that a call has.
pub const MAX_ARGUMENTS: usize = 6;
/// What unconfined code imports in place of the gate.
pub const GATE_SYMBOL: &str = "irt.gate";
/// The library's function that starts each thread. Its argument has a function in the low half, and that one's argument in
/// the high half.
pub const ENTER_SYMBOL: &str = "irt.enter";

macro_rules! calls {
    ($($call:ident $name:literal $signature:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Call {
            $($call,)*
        }

        /// By its number: each call, its function in the library, and the types of its result and its parameters. Those
        /// are `i` for i32, `q` for i64, `f` for float and `d` for double.
        pub const CALLS: &[(Call, &str, &str)] = &[$((Call::$call, $name, $signature),)*];
    };
}

calls! {
    Returned "irt.returned" "i",
    Query "irt.query" "iiii",
    Exit "irt.exit" "ii",
    TimeOfDay "irt.gettod" "ii",
    Clock "irt.clock" "ii",
    Sleep "irt.nanosleep" "iii",
    Yield "irt.sched_yield" "i",
    Configuration "irt.sysconf" "iii",
    Close "irt.close" "ii",
    Duplicate "irt.dup" "iii",
    DuplicateTo "irt.dup2" "iii",
    Read "irt.read" "iiiii",
    Write "irt.write" "iiiii",
    Seek "irt.seek" "iiqii",
    FileStatus "irt.fstat" "iii",
    Entries "irt.getdents" "iiiii",
    EnterOpenFolder "irt.fchdir" "ii",
    SetFileMode "irt.fchmod" "iii",
    Sync "irt.fsync" "ii",
    SyncData "irt.fdatasync" "ii",
    TruncateFile "irt.ftruncate" "iiq",
    IsTerminal "irt.isatty" "iii",
    Open "irt.open" "iiiii",
    Status "irt.stat" "iii",
    MakeFolder "irt.mkdir" "iii",
    RemoveFolder "irt.rmdir" "ii",
    EnterFolder "irt.chdir" "ii",
    CurrentFolder "irt.getcwd" "iii",
    Unlink "irt.unlink" "ii",
    Truncate "irt.truncate" "iiq",
    LinkStatus "irt.lstat" "iii",
    Link "irt.link" "iii",
    Rename "irt.rename" "iii",
    SymbolicLink "irt.symlink" "iii",
    SetMode "irt.chmod" "iii",
    MayAccess "irt.access" "iii",
    ReadLink "irt.readlink" "iiiii",
    SetTimes "irt.utimes" "iii",
    Map "irt.mmap" "iiiiiiq",
    Unmap "irt.munmap" "iii",
    Protect "irt.mprotect" "iiii",
    SetThreadPointer "irt.tls_init" "ii",
    ThreadPointer "irt.tls_get" "i",
    CreateThread "irt.thread_create" "iiii",
    ExitThread "irt.thread_exit" "ii",
    SetPriority "irt.thread_nice" "ii",
    Wait "irt.futex_wait_abs" "iiii",
    Wake "irt.futex_wake" "iiii",
    ClockResolution "irt.clock_getres" "iii",
    ClockTime "irt.clock_gettime" "iii",
    Random "irt.get_random_bytes" "iiii",
    ProcessId "irt.getpid" "ii",
    Remainder "fmod" "ddd",
    SingleRemainder "fmodf" "fff",
    PrintBlockCount "dprintf" "iiiqii",
}

/// The numbers of the calls in the table of an interface. An earlier version is the start of the later one.
pub fn interface(name: &[u8]) -> Option<std::ops::RangeInclusive<usize>> {
    use Call::*;
    let (first, last) = match name.strip_prefix(b"nacl-irt-")? {
        b"basic-0.1" => (Exit, Configuration),
        b"fdio-0.1" | b"dev-fdio-0.1" => (Close, Entries),
        b"dev-fdio-0.2" => (Close, TruncateFile),
        b"dev-fdio-0.3" => (Close, IsTerminal),
        b"filename-0.1" => (Open, Status),
        b"dev-filename-0.2" => (Open, Unlink),
        b"dev-filename-0.3" => (Open, SetTimes),
        b"memory-0.3" => (Map, Protect),
        b"tls-0.1" => (SetThreadPointer, ThreadPointer),
        b"thread-0.1" => (CreateThread, SetPriority),
        b"futex-0.1" => (Wait, Wake),
        b"clock_get-0.1" => (ClockResolution, ClockTime),
        b"random-0.1" => (Random, Random),
        b"dev-getpid-0.1" => (ProcessId, ProcessId),
        _ => return None,
    };
    Some(first as usize..=last as usize)
}

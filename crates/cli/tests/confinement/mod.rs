//! What confined programs can and cannot do. They are C with a pexe's interface, so that they can form any address.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use libtest_mimic::Trial;
use subzero_codegen::{Options, Recipe};
use subzero_runtime::pexe::Pexe;
use subzero_runtime::{Folder, Grants, Program, executable};

use crate::support::{
    Outcome, Ran, SUBZERO, Workspace, cases, ensure, ensure_contains, ensure_same, fixture, on_host,
    with_every_runner,
};

pub fn tests() -> Vec<Trial> {
    let mut tests =
        with_every_runner(cases![honest_programs_work, faults_stop_a_program, bad_requests_are_refused]);
    tests.extend(on_host(
        "confinement",
        cases![
            canaries_stay_untouched,
            invalid_code_does_not_run,
            signals_of_the_host_are_blocked,
            executable_data_is_refused
        ],
    ));
    tests
}

/// Makes the folders `granted` and `secret`, and links from one to the other.
pub fn make_folders(workspace: &Workspace) -> Outcome {
    for folder in ["granted/sub", "grantedx", "secret"] {
        fs::create_dir_all(workspace.path(folder))?;
    }
    ["granted/file", "grantedx/file", "secret/file"]
        .iter()
        .try_for_each(|name| workspace.write(name, "contents"))?;
    symlink("../secret", workspace.path("granted/up"))?;
    Ok(symlink(workspace.path("secret"), workspace.path("granted/out"))?)
}

pub fn ensure_secret_is_intact(workspace: &Workspace) -> Outcome {
    ensure!(fs::read_dir(workspace.path("secret"))?.count() == 1, "the secret folder has changed");
    ensure!(
        fs::metadata(workspace.path("secret/file"))?.permissions().mode() & 0o600 != 0,
        "its mode has changed"
    );
    ensure_same(["expected", "secret/file"], "contents", &workspace.read_text("secret/file")?)
}

/// The code is confined if the target can do that.
fn translate(workspace: &Workspace, source: &str, recipe: Recipe) -> Outcome<Pexe> {
    let flags = [
        "-O1",
        "-ffreestanding",
        "-fbuiltin",
        "-fno-math-errno",
        "-fno-stack-protector",
        "-Wno-atomic-alignment",
    ];
    workspace.clang(&fixture(&format!("confinement/{source}")), "program.bc", &flags)?;
    let options = Options::new().target(workspace.target.name).recipe(recipe);
    Ok(Pexe::translate(&workspace.read("program.bc")?, &options, workspace.target.has_sandbox())?)
}

fn grants(workspace: &Workspace) -> Grants {
    let path = workspace.path("granted").into_os_string().into_encoded_bytes();
    Grants { folders: vec![Folder { path, name: "granted".into() }], ..Grants::default() }
}

/// Writes the executable `program`.
fn link(workspace: &Workspace, program: &Program, grants: &Grants) -> Outcome {
    let suffix =
        if workspace.target.is_host() { String::new() } else { format!("-{}", workspace.target.name) };
    // Only another process may open it for writing, or one that a parallel test starts would keep it busy.
    workspace.write("appendix", executable::appendix(program, grants))?;
    let script = r#"cat "$0" appendix >program && chmod +x program"#;
    workspace.run("sh", &["-c", script, &format!("{SUBZERO}-runner{suffix}")]).map(drop)
}

/// Runs `program` with one argument, two more variables, and the folder `secret` as its standard input.
pub fn perform(workspace: &Workspace, task: &str) -> Outcome<Ran> {
    let mut command = workspace.command_for_target("program");
    Ran::of(
        command
            .arg(task)
            .env("PASSED", "1")
            .env("KEPT", "2")
            .stdin(fs::File::open(workspace.path("secret"))?),
    )
}

fn honest_programs_work(workspace: &Workspace) -> Outcome {
    make_folders(workspace)?;
    let variables = ["SET=old", "PASSED", "MISSING", "SET=a=b"].map(Vec::from).into();
    let program = Program::Pexe(translate(workspace, "honest.c", Recipe::O2)?);
    link(workspace, &program, &Grants { variables, ..grants(workspace) })?;
    for task in ["copies", "computes", "uses_files", "outlives_main"] {
        ensure_same(["expected", task], "done\n", &perform(workspace, task)?.clean()?)?;
    }
    ensure_same(
        ["expected", "printed"],
        "PASSED=1 SET=a=b done\n",
        &perform(workspace, "prints_environment")?.clean()?,
    )
}

fn faults_stop_a_program(workspace: &Workspace) -> Outcome {
    const SEGV: i32 = 11;
    let everywhere = [
        ("reads_null", "an invalid access to 0x8 at reads_null+0x"),
        ("faults_in_thread", "an invalid access to 0x8 at reads_null+0x"),
        ("writes_constant", " at writes_constant+0x"),
        ("overflows", "an overflow of the stack at overflows+0x"),
        ("jumps_to_data", ", where there is no code"),
    ];
    let in_sandbox = [
        ("writes_code", "an invalid access to 0x20000 at writes_code+0x"),
        ("writes_gate", "an invalid access to 0x10000 at writes_gate+0x"),
        ("writes_end", "fffffc at writes_end+0x"),
        ("copies_from_nowhere", " at mem"),
    ];
    let in_sandbox = if workspace.target.has_sandbox() { &in_sandbox[..] } else { &[] };
    make_folders(workspace)?;
    for recipe in [Recipe::O2, Recipe::Om1] {
        let program = Program::Pexe(translate(workspace, "hostile.c", recipe)?);
        link(workspace, &program, &grants(workspace))?;
        for (task, message) in everywhere.iter().chain(in_sandbox) {
            let ran = perform(workspace, task)?;
            ensure_contains(&ran.stderr, "./program: stopped: ")?;
            ensure_contains(&ran.stderr, message)?;
            ran.expect_code(128 + SEGV)?;
        }
        ensure_contains(&perform(workspace, "passes_lost_page")?.stderr, " in the runtime")?;
        if workspace.target.has_sandbox() {
            ensure_contains(
                &perform(workspace, "jumps_past_gate")?.stderr,
                "a jump to 0x10040, where there is no code",
            )?;
        }
        link(workspace, &program, &Grants { timeout: Some(Duration::from_millis(50)), ..Grants::default() })?;
        ensure_contains(
            &perform(workspace, "spins")?.expect_code(124)?.stderr,
            "stopped: its 50ms have run out",
        )?;
    }
    Ok(())
}

fn bad_requests_are_refused(workspace: &Workspace) -> Outcome {
    make_folders(workspace)?;
    let program = Program::Pexe(translate(workspace, "hostile.c", Recipe::O2)?);
    link(workspace, &program, &Grants { memory: Some(8 << 20), ..grants(workspace) })?;
    let tasks = ["passes_bad_pointers", "changes_mappings", "takes_memory", "leaves_folder", "races"];
    for task in tasks.into_iter().chain(workspace.target.has_sandbox().then_some("calls_gate")) {
        ensure_same(["expected", task], "done\n", &perform(workspace, task)?.clean()?)?;
    }
    ensure_secret_is_intact(workspace)
}

/// A page of ones: the first that is free from `start` on, in steps of `step`.
#[expect(unsafe_code, reason = "a canary must lie at a certain address")]
fn canary_near(start: usize, step: isize) -> &'static mut [u8] {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED_NOREPLACE;
    let size = step.unsigned_abs();
    let mut places = (0..).map(|count| start.wrapping_add_signed(count * step) as *mut libc::c_void);
    // SAFETY: it replaces no mapping, and the new one is never unmapped.
    let page = unsafe {
        let found = places.find(|&place| {
            libc::mmap(place, size, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) == place
        });
        std::slice::from_raw_parts_mut(found.expect("the search has no end").cast(), size)
    };
    page.fill(0xff);
    page
}

/// The program runs in this process, between two canaries.
#[expect(unsafe_code, reason = "it runs a program")]
fn canaries_stay_untouched(workspace: &Workspace) -> Outcome {
    const PAGE: isize = 1 << 16;
    static IS_CALLED: AtomicBool = AtomicBool::new(false);
    extern "C" fn of_host() {
        IS_CALLED.store(true, Ordering::Relaxed);
    }
    make_folders(workspace)?;
    let program = Program::Pexe(translate(workspace, "hostile.c", Recipe::O2)?);
    let grants = Grants { timeout: Some(Duration::from_secs(60)), ..grants(workspace) };
    // SAFETY: it is confined.
    let running = std::thread::spawn(move || unsafe {
        program.run(&grants, vec!["".into(), "reaches_for_canaries".into()])
    });
    let base = loop {
        if let Some(place) = workspace.read("granted/place").ok().and_then(|bytes| bytes.try_into().ok()) {
            break usize::from_le_bytes(place) >> 32 << 32;
        }
        ensure!(!running.is_finished(), "it has ended early: {:?}", running.join());
        std::thread::sleep(Duration::from_millis(1));
    };
    let canaries =
        [canary_near(base, -PAGE), canary_near(base, PAGE), canary_near(base - (1 << 33) + (1 << 30), -PAGE)];
    let addresses =
        canaries.iter().map(|canary| canary.as_ptr() as usize).chain([of_host as *const () as usize]);
    workspace.write("canaries", Vec::from_iter(addresses.flat_map(usize::to_le_bytes)))?;
    fs::rename(workspace.path("canaries"), workspace.path("granted/canaries"))?;

    let outcome = running.join().map_err(|_| "the runtime has panicked")??;
    ensure!(matches!(outcome, subzero_runtime::Outcome::Stopped { .. }), "the jump gave {outcome:?}");
    ensure!(
        ["below", "above", "far"].iter().any(|name| workspace.path("granted").join(name).exists()),
        "no canary was tried"
    );
    ensure!(!IS_CALLED.load(Ordering::Relaxed), "it has called the host");
    ensure!(canaries.iter().all(|canary| canary.iter().all(|&byte| byte == 0xff)), "a canary has changed");
    Ok(())
}

/// A handler of the host's would run on the program's stack.
fn signals_of_the_host_are_blocked(workspace: &Workspace) -> Outcome {
    let program = Program::Pexe(translate(workspace, "hostile.c", Recipe::Om1)?);
    link(workspace, &program, &Grants { timeout: Some(Duration::from_secs(20)), ..Grants::default() })?;
    let mut running = std::process::Command::new(workspace.path("program")).arg("spins").spawn()?;
    let set = |signals: &[i32]| signals.iter().fold(0, |set, signal| set | 1 << (signal - 1));
    let (blocked, open) = (set(&[libc::SIGINT, libc::SIGPROF]), set(&[libc::SIGSEGV, libc::SIGPIPE]));
    let is_confined = |thread: fs::DirEntry| {
        let status = fs::read_to_string(thread.path().join("status")).unwrap_or_default();
        let mask =
            status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigBlk:\t")?, 16).ok());
        mask.is_some_and(|mask| mask & (blocked | open) == blocked)
    };
    while !fs::read_dir(format!("/proc/{}/task", running.id()))?.flatten().any(is_confined) {
        ensure!(running.try_wait()?.is_none(), "none of its threads has blocked them");
        std::thread::sleep(Duration::from_millis(1));
    }
    running.kill()?;
    Ok(running.wait().map(drop)?)
}

#[expect(unsafe_code, reason = "it runs a program")]
fn executable_data_is_refused(workspace: &Workspace) -> Outcome {
    let program = Program::Pexe(translate(workspace, "hostile.c", Recipe::Om1)?);
    // SAFETY: a personality is only its thread's, and the program is confined.
    let running = std::thread::spawn(move || unsafe {
        let is_set = libc::personality(libc::READ_IMPLIES_EXEC as _) != -1;
        is_set.then(|| program.run(&Grants::default(), vec!["".into(), "reads_null".into()]))
    });
    // A container's filter of system calls may refuse the personality itself, which is as good.
    let outcome = running.join().map_err(|_| "the runtime has panicked")?;
    outcome.map_or(Ok(()), |outcome| ensure_contains(&format!("{outcome:?}"), "READ_IMPLIES_EXEC"))
}

/// As if the code generator had a fault, or the executable were changed.
fn invalid_code_does_not_run(workspace: &Workspace) -> Outcome {
    let system_call: &[u8] = if workspace.target.name == "x86-64" { &[0x0f, 0x05] } else { &[1, 0, 0, 0xd4] };
    make_folders(workspace)?;
    let mut image = translate(workspace, "honest.c", Recipe::O2)?.image().clone();
    let offset = image.find("computes").ok_or("no such function")?.offset as usize;
    image.code.bytes[offset..][..system_call.len()].copy_from_slice(system_call);
    link(workspace, &Program::Pexe(Pexe::confined(image)), &Grants::default())?;
    let ran = perform(workspace, "copies")?.expect_code(1)?;
    ensure_contains(&ran.stderr, "the code is not valid in a sandbox")?;
    ensure_contains(&ran.stderr, "at computes+0x0")?;
    ensure!(ran.stdout.is_empty(), "it has run");
    let ran = Ran::of(workspace.command(SUBZERO).args(["validate", "program"]))?;
    ensure_contains(&ran.expect_code(1)?.stderr, "at computes+0x0")
}

//! What linkers and debuggers make of our output. Each test runs on our object, and on that of our text.

use std::fmt::Write;

use libtest_mimic::Trial;

use crate::support::{
    Outcome, Ran, Workspace, cases, ensure, ensure_contains, ensure_lacks, fixture, on_every_target, on_host,
};

const LLD: &str = "--ld-path=ld.lld-22";

pub fn tests() -> Vec<Trial> {
    let portable = on_every_target(
        "object",
        cases![
            merges_definitions_across_objects,
            links_into_a_shared_library,
            binds_local_definitions_in_a_shared_library,
            links_without_position_independence,
            unused_sections_are_dropped,
            places_data_by_kind,
            any_bytes_stay_names,
            maps_addresses_to_lines,
            declares_control_flow_protection,
        ],
    );
    [portable, on_host("object", cases![has_more_sections_than_fit_in_16_bits, gdb_shows_every_frame])]
        .into_iter()
        .flatten()
        .collect()
}

/// A way to make an object: its arguments are the input, the output and the flags.
type Route<'a> = &'a dyn Fn(&str, &str, &[&str]) -> Outcome;

fn by_both_routes(here: &Workspace, check: impl Fn(Route) -> Outcome) -> Outcome {
    let named = |route: &str, outcome: Outcome| {
        outcome.map_err(|failure| format!("{route}: {}", failure.message().unwrap_or_default()).into())
    };
    named("as an object", check(&|input, output, flags| here.translate(input, output, flags)))?;
    named("through text", check(&|input, output, flags| here.translate_through_text(input, output, flags)))
}

fn source(name: &str) -> String {
    fixture(&format!("linking/{name}"))
}

/// Links C++ with lld.
fn link_with_lld(here: &Workspace, inputs: &[&str], output: &str) -> Outcome {
    // The start files for MIPS need an executable stack, which lld gives only when asked.
    let stack = if here.target.name == "mips32" { "-Wl,-z,execstack" } else { "-Wl,-z,noexecstack" };
    let flags = ["--driver-mode=g++", "-target", here.target.triple, LLD, stack, "-o", output];
    here.run(crate::support::CLANG, &[&flags, inputs].concat()).map(drop)
}

fn merges_definitions_across_objects(here: &Workspace) -> Outcome {
    here.clang(&source("twice.cpp"), "first.bc", &["-g", "-DFIRST"])?;
    here.clang(&source("twice.cpp"), "second.bc", &["-g"])?;
    by_both_routes(here, |make| {
        make("first.bc", "first.o", &[])?;
        make("second.bc", "second.o", &["-Om1", "--function-sections", "--data-sections"])?;
        here.link(&["first.o", "second.o", "-Wl,--gc-sections"], "program", true)?;
        here.execute("program")?;
        link_with_lld(here, &["second.o", "first.o", "-Wl,--gc-sections"], "by-lld")?;
        here.execute("by-lld").map(drop)
    })
}

fn links_into_a_shared_library(here: &Workspace) -> Outcome {
    here.clang(&source("library.cpp"), "library.bc", &["-O1", "-fPIC", "-fsemantic-interposition"])?;
    here.clang(&source("library_user.cpp"), "user.bc", &["-O1"])?;
    let library = ["library.o", "-shared", "-Wl,-z,text"];
    let user = ["user.o", "./library.so"];
    by_both_routes(here, |make| {
        make("library.bc", "library.o", &[])?;
        make("user.bc", "user.o", &[])?;
        here.link(&library, "library.so", true)?;
        here.link(&user, "program", true)?;
        here.execute("program")?;
        ensure_lacks(&here.tool("nm", &["--dynamic", "library.so"])?, "concealed")?;
        link_with_lld(here, &library, "library.so")?;
        link_with_lld(here, &user, "by-lld")?;
        here.execute("by-lld").map(drop)
    })
}

fn binds_local_definitions_in_a_shared_library(here: &Workspace) -> Outcome {
    let library = ["library.o", "-shared", "-Wl,-z,text"];
    here.clang_object(&source("local_binding_user.c"), "user.o", &["-fPIC"])?;
    by_both_routes(here, |make| {
        for flags in [&["-O2"][..], &["-Om1", "--function-sections", "--data-sections"]] {
            make(&source("local_binding.ll"), "library.o", flags)?;
            here.link(&library, "library.so", false)?;
            here.link(&["user.o", "./library.so"], "program", false)?;
            here.execute("program")?;
            link_with_lld(here, &library, "library.so")?;
            here.execute("program")?;
        }
        Ok(())
    })
}

fn links_without_position_independence(here: &Workspace) -> Outcome {
    here.clang(&fixture("programs/exceptions.cpp"), "input.bc", &["-O1", "-fno-pic", "-std=c++14"])?;
    by_both_routes(here, |make| {
        make("input.bc", "input.o", &["--relocation-model", "static"])?;
        for linking in ["-no-pie", "-static"] {
            here.link(&["input.o", linking], "program", true)?;
            here.execute("program")?;
        }
        Ok(())
    })
}

fn unused_sections_are_dropped(here: &Workspace) -> Outcome {
    here.clang(&source("unused.c"), "input.bc", &["-g"])?;
    by_both_routes(here, |make| {
        make("input.bc", "input.o", &["--function-sections", "--data-sections"])?;
        here.link(&["input.o", "-Wl,--gc-sections"], "program", false)?;
        here.execute("program")?;
        let symbols = here.tool("nm", &["program"])?;
        ensure_contains(&symbols, "kept_function")?;
        ensure_contains(&symbols, "kept_variable")?;
        ensure_lacks(&symbols, "dropped")?;
        ensure_lacks(&here.tool("nm", &["input.o"])?, "never_referenced")
    })
}

fn places_data_by_kind(here: &Workspace) -> Outcome {
    by_both_routes(here, |make| {
        make(&source("placement.ll"), "input.o", &[])?;
        let table = here.tool("objdump", &["--syms", "input.o"])?;
        for (symbol, expected) in [
            ("writable", "g O .data"),
            ("zeros", "g O .bss"),
            ("fixed", "g O .rodata"),
            ("fixed_zeros", "g O .rodata"),
            ("addresses", "g O .data.rel.ro"),
            ("offsets", "g O .rodata"),
            ("text", "l O .rodata.str1.1"),
            ("wide_text", "l O .rodata.str4.4"),
            ("number", "l O .rodata.cst8"),
            ("per_thread", "g .tdata"),
            ("per_thread_zeros", "g .tbss"),
            ("tentative", "O *COM*"),
            ("replaceable", "w O .data.replaceable"),
            ("placed", "g O own"),
            ("placed_constant", "g O own"),
            ("second_name", "g O .data"),
            ("absent", "w *UND*"),
        ] {
            let line = table.lines().find(|line| line.ends_with(&format!(" {symbol}"))).unwrap_or_default();
            let found: Vec<_> =
                line.split('\t').next().unwrap_or_default().split_whitespace().skip(1).collect();
            ensure!(found.join(" ") == expected, "expected {symbol} as `{expected}` in:\n{table}");
        }
        ensure_contains(&table, ".hidden zeros")?;
        ensure_contains(&table, ".protected fixed")?;
        ensure_contains(&here.tool("readelf", &["--sections", "--wide", "input.o"])?, ".note.GNU-stack")
    })
}

fn any_bytes_stay_names(here: &Workspace) -> Outcome {
    by_both_routes(here, |make| {
        make(&source("names.ll"), "names.o", &[])?;
        // This one always comes as an object, so that the text must get the names exactly right.
        here.translate(&source("names_partner.ll"), "partner.o", &[])?;
        here.link(&["names.o", "partner.o"], "program", false)?;
        here.execute("program").map(drop)
    })
}

fn maps_addresses_to_lines(here: &Workspace) -> Outcome {
    here.clang(&source("lines.c"), "input.bc", &["-g"])?;
    by_both_routes(here, |make| {
        make("input.bc", "input.o", &[])?;
        here.link(&["input.o", "-no-pie"], "program", false)?;
        let addresses = here.execute("program")?;
        let arguments: Vec<_> =
            ["--functions", "--basenames", "-e", "program"].into_iter().chain(addresses.lines()).collect();
        let places = here.tool("addr2line", &arguments)?;
        let expected = "main\nlines.c:20\nouter\nother.h:100\ninner\nlines.c:10\n";
        ensure!(places == expected, "expected:\n{expected}addr2line says:\n{places}");
        here.tool("readelf", &["--debug-dump=info,line,Ranges", "input.o"]).map(drop)
    })
}

fn declares_control_flow_protection(here: &Workspace) -> Outcome {
    let (flag, properties) = match here.target.name {
        "x86-64" | "x86-32" => ("-fcf-protection", "IBT, SHSTK"),
        "aarch64" => ("-mbranch-protection=bti+pac-ret", "BTI, PAC"),
        // These have no such property, and must get no note.
        _ => ("-O0", ""),
    };
    here.clang(&source("unused.c"), "input.bc", &[flag])?;
    by_both_routes(here, |make| {
        make("input.bc", "input.o", &[])?;
        let notes = here.tool("readelf", &["--notes", "input.o"])?;
        ensure!(
            notes.contains(properties) && notes.is_empty() == properties.is_empty(),
            "the notes are:\n{notes}"
        );
        Ok(())
    })
}

fn has_more_sections_than_fit_in_16_bits(here: &Workspace) -> Outcome {
    const COUNT: usize = 66_000;
    let mut text = String::new();
    for index in 1..=COUNT {
        let _ = writeln!(text, "@v{index} = global i32 {index}");
    }
    let _ = writeln!(
        text,
        "define i32 @main() {{\n %last = load i32, ptr @v{COUNT}\n %zero = xor i32 %last, {COUNT}\n ret i32 %zero\n}}"
    );
    here.write("many.ll", text)?;
    here.translate("many.ll", "many.o", &["--data-sections"])?;
    here.link(&["many.o"], "program", false)?;
    here.execute("program").map(drop)
}

fn gdb_shows_every_frame(here: &Workspace) -> Outcome {
    here.clang(&source("lines.c"), "input.bc", &["-g"])?;
    by_both_routes(here, |make| {
        for recipe in crate::support::RECIPES {
            make("input.bc", "input.o", &[recipe])?;
            here.link(&["input.o"], "program", false)?;
            let mut gdb = here.command("gdb");
            gdb.args(["-nx", "-batch", "-iex", "set debuginfod enabled off"]);
            gdb.args(["-ex", "break lines.c:10", "-ex", "run", "-ex", "backtrace", "program"]);
            let session = Ran::of(&mut gdb)?.expect_code(0)?.stdout;
            let frames: Vec<_> = session.lines().filter(|line| line.starts_with('#')).collect();
            let expected = [("inner", "lines.c:10"), ("outer", "other.h:101"), ("main", "lines.c:21")];
            let agree = frames
                .iter()
                .zip(expected)
                .all(|(frame, (name, place))| frame.contains(name) && frame.ends_with(place));
            ensure!(frames.len() == expected.len() && agree, "with {recipe}, gdb says:\n{session}");
        }
        Ok(())
    })
}

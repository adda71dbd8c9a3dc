//! Records Java programs on the real ART that `scripts/art-rig` builds.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use frameperf_symbols::stack_maps::{CompiledMethod, OatVersion, PlacedMethod};
use frameperf_symbols::{Binary, Catalog, disassemble};
use frameperf_testkit::{Stack, has_tools, run, skip, workspace_root};
use regex_lite::Regex;

use crate::real_art::{self as checks, MAPPED};
use crate::support::{Lab, assert_at_least};

/// A case of `testdata/art/prepare`, built in a lab.
struct Case {
    lab: Lab,
    bin: PathBuf,
    /// The command that runs it, without its argument.
    words: String,
}

impl Case {
    fn new(name: &str) -> Option<Case> {
        let rig = env::var_os("FRAMEPERF_ART_RIG").unwrap_or("target/art-rig".into());
        let rig = workspace_root().join(rig);
        if !rig.join("steps/try_it.done").exists() {
            skip("the ART that scripts/art-rig builds");
            return None;
        }
        if !has_tools(&["javac", "gcc"]) {
            return None;
        }
        let (lab, bin) = (Lab::new(), rig.join("bin"));
        let mut path = vec![bin.clone()];
        path.extend(env::split_paths(&env::var_os("PATH").unwrap()));
        let mut prepare = lab.command("bash");
        prepare.arg(workspace_root().join("testdata/art/prepare"));
        let words = run(prepare
            .arg(name)
            .env("PATH", env::join_paths(path).unwrap()));
        let words = format!("{}/{}", bin.display(), words.trim());
        Some(Case { lab, bin, words })
    }

    fn recorder(&self, options: &str, argument: u32) -> Command {
        let words = &self.words;
        (self.lab).frameperf(&format!(
            "record -e task-clock:u {options} {words} {argument}"
        ))
    }

    fn recorded(name: &str, argument: u32) -> Option<Case> {
        let case = Case::new(name)?;
        (case.lab).run_undisturbed(&case.recorder("-f 1000 -g", argument));
        Some(case)
    }
}

fn check(name: &str, argument: u32, checks: impl FnOnce(&Lab)) {
    if let Some(case) = Case::recorded(name, argument) {
        checks(&case.lab);
    }
}

#[test]
fn hitches_are_named_in_both_interpreters() {
    check("interpreted", 60, checks::check_interpreted);
    check("nterp", 60, checks::check_interpreted);
}

#[test]
fn hitches_are_named_in_compiled_code() {
    check("jit", 60, |it| {
        checks::check_compiled(it, "[JIT app cache]")
    });
    check("compiled", 60, |it| checks::check_compiled(it, "app.odex"));
}

#[test]
fn compiled_code_never_gets_a_neighbours_name() {
    for (name, library) in [
        ("maze-jit", "[JIT app cache]"),
        ("maze-compiled", "app.odex"),
        ("maze-line-tables", "app.odex"),
    ] {
        check(name, 8, |lab| {
            let (named, all) = checks::check_maze(lab, library);
            println!("{name}: {named} of {all} samples have their room's name");
        });
    }
}

/// The lines of a class on which `javap` shows a call.
fn lines_with_calls(lab: &Lab, class: &str) -> BTreeSet<u32> {
    let listing = run(lab
        .command("javap -p -l -c -cp /usr/share/java/asm.jar")
        .arg(class));
    let call = Regex::new(r"(\d+): invoke").unwrap();
    let entry = Regex::new(r"line (\d+): (\d+)").unwrap();
    let number = |text: &str| text.parse::<u32>().unwrap();
    let mut lines = BTreeSet::new();
    for method in listing.split("\n\n") {
        let starts = entry.captures_iter(method);
        let starts = BTreeMap::from_iter(starts.map(|it| (number(&it[2]), number(&it[1]))));
        let calls = call.captures_iter(method).map(|it| number(&it[1]));
        lines.extend(calls.filter_map(|at| Some(*starts.range(..=at).next_back()?.1)));
    }
    lines
}

#[test]
fn every_method_of_a_library_fits_its_stack_maps() {
    if !Path::new("/usr/share/java/asm.jar").exists() {
        return skip("Debian's libasm-java");
    }
    let Some(Case { lab, .. }) = Case::new("library") else {
        return;
    };
    let binary = Binary::open(&lab.path("oat/x86_64/app.odex")).unwrap();
    let version = OatVersion::of(&binary).unwrap();
    // The vdex file has it in compact form.
    let mut catalog = Catalog::default();
    catalog.add(&lab.read("oat/x86_64/app.vdex").into(), |_| true);
    let texts = binary.symbols().iter();
    let texts = Vec::from_iter(texts.map(|it| String::from_utf8_lossy(it.name)));
    let mut known_lines = BTreeMap::new();
    let (mut methods, mut calls, mut instructions, mut placed) = (0, 0, 0, 0);
    for (symbol, text) in binary.symbols().iter().zip(&texts) {
        // `void a.B.c(int)`, but for stubs and shared code.
        let is_method = text.ends_with(')') && !text.contains("DEDUPED");
        let Some(name) = text.split([' ', '(']).nth(1).filter(|_| is_method) else {
            continue;
        };
        let range = symbol.address..symbol.address + symbol.size;
        let code = CompiledMethod::in_oat_file(&binary, version, range.clone()).unwrap();
        let Ok(mut method) = PlacedMethod::new(&catalog, name.as_bytes(), &code) else {
            let namesakes = texts.iter().filter(|it| it.contains(&format!(" {name}(")));
            assert!(namesakes.count() > 1, "{text}");
            continue;
        };
        methods += 1;
        let class = name.rsplit_once('.').unwrap().0;
        let lines = (known_lines.entry(class)).or_insert_with(|| lines_with_calls(&lab, class));
        for instruction in disassemble(&binary, None, range).unwrap().instructions {
            let spans = method
                .at(instruction.address - symbol.address)
                .unwrap_or_default();
            instructions += 1;
            placed += u32::from(spans.last().is_some_and(|it| !it.stretches.is_empty()));
            if instruction.text.starts_with("call    qword ptr [rdi")
                && let Some(own) = spans.first()
            {
                let ours = own.stretches.concat();
                let is_right = matches!(ours[..], [(_, Some(line))] if lines.contains(&line));
                assert!(is_right, "{text}: {ours:?}");
                calls += 1;
            }
        }
    }
    println!("{methods} methods, {calls} calls; {placed} of {instructions} instructions placed");
    assert!(methods > 300 && calls > 1000 && placed > instructions / 2);
}

#[test]
fn overloads_are_told_apart_by_their_signatures() {
    if !has_tools(&["proguard"]) {
        return;
    }
    check("overloaded", 20, |lab| {
        let time_in = |flags, method: &str| lab.stacks_with(flags).weight(|it| it.has(method));
        let parse = "shop.Shop$Catalog.parse";
        let either = format!("shop.Shop$Catalog.note or {parse}");
        assert!(time_in("--proguard-mapping-file mapping.txt", &either) > 0);
        assert!(time_in(MAPPED, parse) > 0 && time_in(MAPPED, &either) == 0);
    });
}

#[test]
fn compact_dex_has_lines() {
    check("compact", 20, checks::check_compact);
}

#[test]
fn a_collection_is_a_finding_and_stays_in_sight() {
    check("collector", 60, checks::check_collector);
}

#[test]
fn shared_and_nameless_code_says_so() {
    check("twins-compiled", 500, checks::check_twins_compiled);
    check("twins-compact", 500, checks::check_twins_compact);
    check("twins-nameless", 500, checks::check_twins_nameless);
}

/// For each instruction of `app.jar`, by its offset: the line that a stack trace would give it.
fn trace_lines(lab: &Lab) -> BTreeMap<u64, u64> {
    let hex = |text: &str| u64::from_str_radix(text, 16).unwrap();
    let instruction = Regex::new(r"(?m)^([0-9a-f]{6}): .*\|([0-9a-f]{4}): ").unwrap();
    let position = Regex::new(r"0x([0-9a-f]{4}) line=(\d+)").unwrap();
    let mut lines = BTreeMap::new();
    for method in run(&mut lab.command("dexdump -d app.jar")).split("insns size") {
        let table = position.captures_iter(method);
        let table: BTreeMap<_, _> = table
            .map(|it| (hex(&it[1]), it[2].parse().unwrap()))
            .collect();
        for found in instruction.captures_iter(method) {
            let pc = hex(&found[2]);
            let line = table.range(..=pc).next_back().map_or(pc, |it| *it.1);
            lines.insert(hex(&found[1]), line);
        }
    }
    lines
}

#[test]
fn interpreted_shares_equal_retraces() {
    if !has_tools(&["dexdump"]) {
        return;
    }
    for name in ["interpreted", "line-tables"] {
        let Some(Case { lab, bin, .. }) = Case::recorded(name, 60) else {
            return;
        };
        // The innermost frame of each sample, if it is the app's, as a stack trace would have it.
        let lines = trace_lines(&lab);
        let leaf = Regex::new(r"task-clock:u: *\n\s*([0-9a-f]+) (shop\.\S+) \(").unwrap();
        let script = lab.output("export --format script");
        let traces = leaf.captures_iter(&script).map(|it| {
            let offset = u64::from_str_radix(&it[1], 16).unwrap();
            let (_, line) = lines.range(..=offset).next_back().unwrap();
            format!("sample\n\tat {}(SourceFile:{line})\n", &it[2])
        });
        fs::write(lab.path("traces.txt"), String::from_iter(traces)).unwrap();
        let retrace = format!("{}/retrace mapping.txt traces.txt", bin.display());
        let retraced = run(&mut lab.command(&retrace));
        let innermost = Regex::new(r"sample\n\s*at (\S+)\(Shop.java:(\d+)\)").unwrap();
        let mut theirs: BTreeMap<String, u64> = BTreeMap::new();
        for found in innermost.captures_iter(&retraced) {
            let place = format!("{} shop/Shop.java:{}", &found[1], &found[2]);
            *theirs.entry(place).or_default() += 1;
        }

        let report = lab.report(&format!("--hide-art-frames --sort symbol,srcline {MAPPED}"));
        let rows = (report.rows.iter()).filter(|it| it.text("Source Line").contains("Shop.java"));
        let ours = BTreeMap::from_iter(rows.map(|it| {
            let place = format!("{} {}", it.text("Symbol"), it.text("Source Line"));
            (place, it.samples())
        }));
        // Where the mapping has no line, retrace prints 0.
        theirs.retain(|place, _| !place.ends_with(":0"));
        assert!(
            ours.len() >= 4 && ours.values().sum::<u64>() > 400,
            "{ours:?}"
        );
        assert_eq!(ours, theirs, "{name}");
    }
}

#[test]
fn a_reused_address_never_gets_its_former_name() {
    let Some(case) = Case::new("churn") else {
        return;
    };
    // ART complains each time that the small cache has no room for a method's name.
    run(case
        .recorder("-f 2000 -g", 4000)
        .env("ANDROID_LOG_TAGS", "*:f"));
    let numbered = Regex::new(r"^shop\.Churn\.(?:inner|outer)(\d+)$").unwrap();
    let pairs = |stack: &Stack| {
        let found = stack.frames.iter().filter_map(|it| numbered.captures(it));
        BTreeSet::from_iter(found.map(|it| it[1].to_owned())).len()
    };
    let impossible = case.lab.stacks().filter(|it| pairs(it) > 1);
    assert_eq!(impossible.total(), 0, "{impossible:?}");
    // Addresses were reused, and compiled code still had names.
    let libraries = case.lab.report("--children --sort dso");
    libraries.row("Shared Object", "[anon:replaced Java code]");
    assert!(
        libraries
            .row("Shared Object", "[JIT app cache]")
            .share("Children")
            > 0.005
    );
}

#[test]
fn frames_above_an_unnamed_dex_pc_stay() {
    let Some(case) = Case::new("twins-plain") else {
        return;
    };
    run(&mut case.recorder("-f 500 -g --no-unwind", 1000));
    let unnamed = "[interpreted method]";
    assert_at_least(0.8, &case.lab.stacks(), |it| {
        it.is_whole() && it.has("main") && it.has_calls(&[unnamed, unnamed])
    });
    let messages = case.lab.messages("report");
    assert!(
        messages.contains("Java methods without names"),
        "{messages}"
    );
}

#[test]
fn art_is_known_under_debians_name() {
    let Some(case) = Case::new("twins-plain") else {
        return;
    };
    let debians = "/usr/lib/x86_64-linux-gnu/android";
    run(case
        .recorder("-f 500 -g", 1000)
        .env("LD_LIBRARY_PATH", debians));
    (case.lab.report("--sort dso")).row("Shared Object", &format!("{debians}/libart.so.0"));
    assert_at_least(0.8, &case.lab.stacks(), |it| {
        it.is_whole() && it.has_calls(&["shop.Twins.main", "shop.Twins$Busy.count"])
    });
}

#[test]
fn the_recorder_and_the_readers_count_the_same_stacks_as_cut() {
    let Some(case) = Case::new("collector") else {
        return;
    };
    let cut = Regex::new(r"(\d+) samples in .* (\d+) (?:stacks )?cut").unwrap();
    for options in ["-g", "--call-graph fp"] {
        let words = &case.words;
        let said = (case.lab).record(&format!("-e task-clock:u -f 1000 {options} {words} 20"));
        let counts = cut.captures(&said).unwrap_or_else(|| panic!("{said}"));
        let [samples, cut] = [1, 2].map(|it| counts[it].parse::<f64>().unwrap());
        let read = case.lab.messages("report");
        let expected = format!(" {:.1}% with cut stacks", 100.0 * cut / samples);
        let agrees = read.contains(&expected) || cut == 0.0 && !read.contains("cut stacks");
        assert!(agrees, "{said}{read}");
    }
}

//! Windows programs under Debian's Wine. `scripts/games` plays one that draws.

use std::fs;
use std::ops::Deref;
use std::process::Command;

use frameperf_testkit::{Folded, Stack, Workload, has_tools, run};

use crate::support::{Lab, Running, assert_at_least, assert_share, needs_root, wait_until};

const MINGW: &str = "x86_64-w64-mingw32-gcc";

/// A lab whose `.wine` is ready, and whose server is ended with it.
struct Wine(Lab);

impl Wine {
    fn new() -> Option<Wine> {
        let tools = ["wine", "wineserver", MINGW, "clang", "lld"];
        let wine = has_tools(&tools).then(|| Wine(Lab::new()))?;
        let boot = "wine wineboot --init && wineserver --wait";
        let mut boot_command = wine.command("sh -c");
        run(quietly(&mut boot_command).arg(boot));
        Some(wine)
    }

    fn build_with_mingw(&self) {
        let source = Workload::source("wine/split.c");
        run(self
            .command(&format!("{MINGW} -O2 -g -o split.exe"))
            .arg(source));
    }

    /// Leaves names in `split.pdb` alone.
    fn build_with_pdb(&self) {
        let libgcc = run(&mut self.command(&format!("{MINGW} -print-libgcc-file-name")));
        let (libraries, _) = libgcc.rsplit_once('/').unwrap();
        let mut clang = self.command(&format!(
            "clang --target=x86_64-w64-mingw32 -fuse-ld=lld -O2 -g -gcodeview -s \
             -Wl,--pdb=split.pdb -L{libraries} -o split.exe"
        ));
        run(clang.arg(Workload::source("wine/split.c")));
    }

    fn profile(&self, arguments: &str) {
        run(quietly(&mut self.frameperf(&format!("record {arguments}"))));
    }

    /// Those of the program's own code, and of what that calls.
    fn own_stacks(&self, arguments: &str) -> Folded {
        let stacks = self.stacks_with(&format!("--comms split.exe {arguments}"));
        stacks.filter(|it| ["main", "sixty", "forty"].iter().any(|name| it.has(name)))
    }

    fn assert_sixty_forty(&self, arguments: &str) {
        let stacks = self.own_stacks(arguments);
        assert_at_least(0.99, &stacks, |it| it.frames[0] == "RtlUserThreadStart");
        let samples = self.report("--comms split.exe").samples();
        for (function, share) in [("sixty", 0.6), ("forty", 0.4)] {
            let measured = stacks.share(|it| it.has_calls(&["main", function]));
            assert_share(function, measured, share, samples);
        }
    }
}

impl Deref for Wine {
    type Target = Lab;

    fn deref(&self) -> &Lab {
        &self.0
    }
}

impl Drop for Wine {
    fn drop(&mut self) {
        // It has mostly ended by itself.
        _ = self.command("wineserver --kill").output();
    }
}

/// Without messages, windows or offers to download more parts.
fn quietly(command: &mut Command) -> &mut Command {
    (command.env("WINEDEBUG", "-all"))
        .env("WINEDLLOVERRIDES", "mscoree,mshtml=")
        .env_remove("WINEPREFIX")
        .env_remove("DISPLAY")
}

#[test]
fn a_mingw_program_has_its_shares_and_lines_however_it_is_recorded() {
    let Some(wine) = Wine::new() else { return };
    wine.build_with_mingw();
    for flags in ["-g", "--call-graph dwarf,8192 --no-unwind -f 1000"] {
        wine.profile(&format!("{flags} wine split.exe 2000"));
        wine.assert_sixty_forty("");
    }
    assert!(wine.output("annotate sixty").contains("split.c"));

    let game = Running::start(quietly(&mut wine.command("wine split.exe 60000")));
    let name = || fs::read_to_string(format!("/proc/{}/comm", game.pid())).unwrap();
    let has_loaded = || {
        let maps = fs::read_to_string(format!("/proc/{}/maps", game.pid())).unwrap();
        maps.contains("msvcrt.dll")
    };
    wait_until("the program", || name() == "split.exe\n" && has_loaded());
    wine.profile(&format!("-g -p {} --duration 2", game.pid()));
    wine.assert_sixty_forty("");
}

#[test]
fn a_pdb_names_a_clang_program_and_goes_into_the_cache() {
    let Some(wine) = Wine::new() else { return };
    wine.build_with_pdb();
    wine.profile("-g wine split.exe 2000");
    wine.assert_sixty_forty("");
    assert!(
        wine.stacks_with("--inline")
            .weight(|it| it.has_calls(&["sixty", "spin(unsigned int)"]))
            > 0
    );

    wine.output("cache");
    run(&mut wine.command("rm split.exe split.pdb"));
    wine.assert_sixty_forty("");
    assert!(wine.output("annotate sixty").contains("split.c"));
}

#[test]
fn a_sleep_on_wines_other_stack_has_the_callers_of_that_very_sleep() {
    let Some(wine) = Wine::new().filter(|_| needs_root()) else {
        return;
    };
    wine.build_with_mingw();
    wine.profile("-g --trace-offcpu wine split.exe 4000 waits");
    let stacks = wine.stacks_with("--comms split.exe --trace-offcpu off-cpu");
    let sleeps = stacks.filter(|it| it.has("NtDelayExecution"));
    let under = |function| move |it: &Stack| it.has_calls(&["main", function, "Sleep"]);
    let [nap, doze] = ["nap", "doze"].map(|it| sleeps.share(under(it)));
    // The first sleeps come before the recorder knows that this is Wine.
    assert!(
        (0.25..0.36).contains(&nap) && (0.55..0.69).contains(&doze),
        "{nap} {doze}"
    );
}

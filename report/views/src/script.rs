//! Every sample with its stack, in the layout of `perf script`.

use std::io::{self, Write};

use frameperf_analysis::Selected;
use frameperf_profile::{Location, Profile};

use crate::escape::{line_opener, printable};

pub fn write(selected: &Selected, out: &mut dyn Write) -> io::Result<()> {
    let profile = selected.profile;
    let threads: Vec<String> = (profile.threads.iter())
        .map(|(_, t)| format!("{} {}/{}", line_opener(&t.name), t.pid, t.tid))
        .collect();
    let mut frames: Vec<Option<String>> = vec![None; profile.locations.len()];
    for sample in selected.samples() {
        write!(out, "{} ", threads[sample.thread.index()])?;
        if !profile.lacks_cpus {
            write!(out, "[{:03}] ", sample.cpu)?;
        }
        writeln!(
            out,
            "{}.{:06}: {:>10} {}: ",
            sample.time.0 / 1_000_000_000,
            sample.time.0 % 1_000_000_000 / 1000,
            sample.weight,
            printable(&selected.event_table()[sample.event].name),
        )?;
        for location in profile.walk(sample.stack) {
            let line = frames[location.index()]
                .get_or_insert_with(|| frame_line(profile, &profile.locations[location]));
            out.write_all(line.as_bytes())?;
        }
        writeln!(out)?;
    }
    Ok(())
}

fn frame_line(profile: &Profile, location: &Location) -> String {
    let function = &profile.functions[location.function];
    let library = if location.is_inlined {
        "inlined".to_owned()
    } else {
        // Readers find the library by the last space or parenthesis of the line.
        printable(&profile.libraries[function.library].path).replace([' ', '(', ')'], "_")
    };
    let name = printable(function.name());
    format!("\t{:16x} {name} ({library})\n", location.address)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::text;
    use frameperf_fixture::Fixture;
    use inferno::collapse::{Collapse, perf::Folder};

    #[test]
    fn a_cpu_that_was_not_recorded_is_left_out() {
        let mut fixture = Fixture::new();
        fixture.add("main", 5).profile.lacks_cpus = true;
        assert!(text(&fixture, |all, out| write(all, out)).starts_with("app 10/10 1.000250: "));
    }

    #[test]
    fn inferno_reads_it() {
        let mut fixture = Fixture::new();
        fixture.add("main;jit!run", 5).add("main;jit!run", 6);
        fixture.thread(11, "Render Thread").add("main;draw", 7);
        let script = text(&fixture, |all, out| write(all, out));
        assert!(script.starts_with("app 10/10 [000] 1.000250:          5 task-clock: \n"));

        let mut folded = Vec::new();
        Folder::default()
            .collapse(script.as_bytes(), &mut folded)
            .unwrap();
        assert_eq!(folded, b"Render_Thread;main;draw 7\napp;main;run 11\n");
    }
}

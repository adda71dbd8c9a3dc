//! What `run java …` adds, since a desktop JVM by default shows a profiler neither names nor stacks.

use std::ffi::OsString;
use std::path::Path;

use frameperf_record::Plan;

use crate::messages;

const FLAGS: [&str; 5] = [
    // Before Java 17 there is no map, and asking for one must not stop the program.
    "-XX:+IgnoreUnrecognizedVMOptions",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:+DumpPerfMapAtExit",
    // The map has no times, so code that took the place of other code would get its samples.
    "-XX:-MethodFlushing",
    "-XX:+PreserveFramePointer",
];

/// Changes nothing unless the command is `java`. The user's own flags come later, and so win.
pub fn prepare(plan: &mut Plan) {
    let is_java = |program: &OsString| Path::new(program).file_name() == Some("java".as_ref());
    if !plan.scope.watches_command() || !is_java(&plan.scope.command[0]) {
        return;
    }
    let command = &mut plan.scope.command;
    plan.trusts_frame_pointers = !command.iter().any(|it| it == "-XX:-PreserveFramePointer");
    if plan.trusts_frame_pointers {
        // For the reader of raw stacks.
        (plan.meta).push(("keeps_frame_pointers".to_owned(), "true".to_owned()));
    }
    plan.names_come_at_exit = true;
    command.splice(1..1, FLAGS.map(OsString::from));
    messages::note(format_args!("java also gets {}", FLAGS.join(" ")));
}

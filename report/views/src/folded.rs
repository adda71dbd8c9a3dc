//! Folded stacks, `thread;root;…;leaf WEIGHT`, which most flame graph tools read.

use std::io::{self, Write};

use frameperf_analysis::Selected;
use frameperf_analysis::aggregate::{CallTree, Depth, LabelKeys, Labels};
use frameperf_profile::{Id, Location, Origin, Profile};

use crate::escape;
use crate::threads::Threads;

#[derive(Debug, Default, Clone)]
pub struct Options {
    pub threads: Threads,
    /// End the names of kernel functions with `_[k]`.
    pub mark_kernel: bool,
    /// End the names of JIT-compiled functions with `_[j]`.
    pub mark_jit: bool,
}

impl Options {
    fn marks(&self) -> impl Iterator<Item = (Origin, &'static str)> {
        let kernel = self.mark_kernel.then_some((Origin::Kernel, "_[k]"));
        let jit = self.mark_jit.then_some((Origin::Jit, "_[j]"));
        kernel.into_iter().chain(jit)
    }
}

/// Writes the stacks of one event, sorted name by name; see [`of_leading_event`].
pub fn write(selected: &Selected, options: &Options, out: &mut dyn Write) -> io::Result<()> {
    let profile = selected.profile;
    let keys = LabelKeys {
        symbol: true,
        origins: options.marks().map(|(origin, _)| origin).collect(),
        ..LabelKeys::default()
    };
    let labels = Labels::new(profile, &keys);
    let selected = selected.of_leading_event();
    let grouping = options.threads.grouping();
    let samples = selected.indices().map(|index| (index, None));
    let tree = CallTree::with_moments(&selected, samples, &labels, grouping, Depth::Whole);

    let mut names = vec![String::new(); labels.count()];
    for node in &tree.nodes {
        let name = &mut names[node.label.index()];
        if name.is_empty() {
            *name = frame_name(profile, labels.location(node.label), options);
        }
    }

    let mut groups = Vec::new();
    for group in &tree.groups {
        let name = options.threads.name(&profile.threads[group.thread]);
        let opener = name.map(|name| escape::line_opener(&name).replace(';', ":") + ";");
        groups.push((opener.unwrap_or_default(), group));
    }
    groups.sort_by(|a, b| a.0.cmp(&b.0));
    for (opener, group) in groups {
        write_stacks(&tree, tree.roots(group), &names, opener, out)?;
    }
    Ok(())
}

fn write_stacks(
    tree: &CallTree,
    roots: impl Iterator<Item = usize>,
    names: &[String],
    mut line: String,
    out: &mut dyn Write,
) -> io::Result<()> {
    let name = |node: usize| &names[tree.nodes[node].label.index()];
    // Each queued node carries the length of its callers' part of the line.
    let mut pending: Vec<(usize, usize)> = roots.map(|node| (node, line.len())).collect();
    let mut sorted = 0;
    loop {
        pending[sorted..].sort_by_key(|&(node, _)| std::cmp::Reverse(name(node)));
        let Some((node, length)) = pending.pop() else {
            return Ok(());
        };
        line.truncate(length);
        line.push_str(name(node));
        let own = tree.own(node);
        if !own.is_empty() {
            writeln!(out, "{line} {}", own.events)?;
        }
        line.push(';');
        sorted = pending.len();
        pending.extend(tree.children(node).map(|child| (child, line.len())));
    }
}

/// The format has no escapes, so what a reader would take for syntax is replaced.
fn frame_name(profile: &Profile, location: Id<Location>, options: &Options) -> String {
    let function = profile.function_at(location);
    let mut name = escape::line_opener(function.name()).replace(';', ":");
    // A number before the weight would read as the first weight of a differential line.
    if let Some((head, tail)) = name.rsplit_once(' ')
        && tail.chars().all(|c| c.is_ascii_digit() || c == '.')
    {
        name = format!("{head}_{tail}");
    }
    let origin = profile.libraries[function.library].origin;
    if let Some((_, mark)) = options.marks().find(|&(marked, _)| marked == origin) {
        name.push_str(mark);
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::text;
    use frameperf_fixture::Fixture;

    #[test]
    fn sums_the_stacks_of_one_event_for_each_thread() {
        let mut fixture = Fixture::new();
        fixture.add("main;b", 1).add("main;a;kernel!read", 2);
        fixture.thread(11, "app").add("main;b", 4).add("main", 8);
        fixture.event("page-faults").add("main;b", 100);
        let folded = |options| text(&fixture, |all, out| write(all, &options, out));

        let by_name = "app;main 8\napp;main;a;read 2\napp;main;b 5\n";
        assert_eq!(folded(Options::default()), by_name);
        let options = Options {
            threads: Threads::ByTid,
            mark_kernel: true,
            mark_jit: false,
        };
        let by_tid = "app-10/10;main;a;read_[k] 2\napp-10/10;main;b 1\napp-10/11;main 8\napp-10/11;main;b 4\n";
        assert_eq!(folded(options), by_tid);
    }

    #[test]
    fn a_name_stays_one_frame() {
        let mut fixture = Fixture::new();
        fixture.thread(11, "# a;b\n");
        fixture.add_frames(&["<[u8; 4]>::eq", "step 2"], 7);
        let folded = text(&fixture, |all, out| write(all, &Options::default(), out));
        assert_eq!(folded, "_# a:b\u{fffd};<[u8: 4]>::eq;step_2 7\n");
    }
}

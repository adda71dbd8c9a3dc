//! Fills the tables of `schema.sql` with what a selection reaches.

use frameperf_analysis::aggregate::{Label, Labels};
use frameperf_analysis::{Quality, Selected};
use frameperf_frames::TrackKind;
use frameperf_profile::{Function, Id, Numbering, Origin, Profile, Stack, Thread, Time, Waker};
use rusqlite::{Connection, Result, Statement, params};

use crate::escape::plain;
use crate::export::stretches::Stretches;
use crate::export::threads::Roster;
use crate::export::{completeness_name, function_labels, id_of, remarks, signed, unit};

/// For the joins that are not by a primary key: a range of time within a thread.
const INDEXES: &str = "
    CREATE INDEX samples_by_thread ON samples (thread_id, time_ns);
    CREATE INDEX sections_by_thread ON sections (thread_id, start_ns);
    CREATE INDEX thread_states_by_thread ON thread_states (thread_id, start_ns);";

pub fn fill(connection: &Connection, selected: &Selected) -> Result<()> {
    let profile = selected.profile;
    let roster = Roster::of(selected);
    let stretches = Stretches::of(selected, &roster);
    let transaction = connection.unchecked_transaction()?;
    let mut filler = Filler {
        connection,
        profile,
        labels: function_labels(profile),
        functions: Numbering::default(),
        threads: Numbering::default(),
        has_stack: vec![false; profile.stacks.len()],
    };
    filler.samples(selected)?;
    filler.sections(&stretches)?;
    filler.states(&stretches)?;
    filler.frames(&stretches)?;
    filler.counters(selected)?;
    filler.stacks()?;
    filler.functions()?;
    filler.threads(&roster)?;
    filler.events(selected)?;
    filler.quality(selected)?;
    connection.execute_batch(INDEXES)?;
    transaction.commit()
}

struct Filler<'a> {
    connection: &'a Connection,
    profile: &'a Profile,
    labels: Labels,
    /// What the rows so far refer to.
    functions: Numbering<Id<Label>>,
    threads: Numbering<Id<Thread>>,
    has_stack: Vec<bool>,
}

impl<'a> Filler<'a> {
    fn insert(&self, table: &str, columns: usize) -> Result<Statement<'a>> {
        let values = vec!["?"; columns].join(", ");
        (self.connection).prepare(&format!("INSERT INTO {table} VALUES ({values})"))
    }

    fn thread_id(&mut self, thread: Id<Thread>) -> i64 {
        signed(id_of(&mut self.threads, thread).0)
    }

    fn stack_id(&mut self, stack: Id<Stack>) -> i64 {
        self.has_stack[stack.index()] = true;
        row_id(stack)
    }

    fn function_id(&mut self, stack: Id<Stack>) -> i64 {
        let label = self.labels.of(self.profile.stacks[stack].location);
        signed(id_of(&mut self.functions, label).0)
    }

    fn samples(&mut self, selected: &Selected) -> Result<()> {
        let frames = &self.profile.timeline.frames;
        let mut insert = self.insert("samples", 9)?;
        for index in selected.indices() {
            let sample = selected.sample(index);
            let frame = selected.frame_of(index);
            insert.execute(params![
                signed(sample.time.0),
                signed(sample.weight),
                row_id(sample.event),
                self.thread_id(sample.thread),
                self.function_id(sample.stack),
                self.stack_id(sample.stack),
                frame.map(|frame| frames[frame].number),
                known_cpu(sample.cpu),
                completeness_name(sample.completeness),
            ])?;
        }
        Ok(())
    }

    fn sections(&mut self, stretches: &Stretches) -> Result<()> {
        let mut insert = self.insert("sections", 6)?;
        for (thread, section) in stretches.sections() {
            insert.execute(params![
                plain(&section.name),
                self.thread_id(thread),
                signed(section.start.0),
                signed(section.end.0),
                signed(section.end - section.start),
                section.is_unfinished,
            ])?;
        }
        Ok(())
    }

    fn states(&mut self, stretches: &Stretches) -> Result<()> {
        let mut insert = self.insert("thread_states", 8)?;
        for (thread, span) in stretches.states() {
            insert.execute(params![
                span.state.name(),
                self.thread_id(thread),
                signed(span.start.0),
                signed(span.end.0),
                signed(span.length()),
                known_cpu(span.cpu),
                span.stack.map(|stack| self.stack_id(stack)),
                span.waker.map(|waker| match waker {
                    Waker::Thread(tid) => tid.0,
                    Waker::Interrupt => 0,
                }),
            ])?;
        }
        Ok(())
    }

    fn frames(&mut self, stretches: &Stretches) -> Result<()> {
        let mut label_of: Vec<Option<Id<Label>>> = self.profile.functions.map(|_| None);
        for (id, location) in self.profile.locations.iter() {
            label_of[location.function.index()] = Some(self.labels.of(id));
        }
        let mut insert = self.insert("frames", 15)?;
        for judged in stretches.frames() {
            let frame = judged.frame;
            let culprit = (judged.culprit()).and_then(|it: Id<Function>| label_of[it.index()]);
            insert.execute(params![
                frame.number,
                signed(frame.start.0),
                signed(frame.end.0),
                signed(frame.duration()),
                signed(frame.budget),
                (!frame.is_exempt).then_some(frame.is_janky),
                frame.is_unfinished,
                frame.pid.map(|it| it.0),
                culprit.map(|label| signed(id_of(&mut self.functions, label).0)),
                judged.verdict().map(|kind| kind.name()),
                judged.cause(self.profile),
                frame.vsync_id.map(signed),
                frame.overrun,
                frame.jank_types.map(|it| it.to_string()),
                frame.gpu_time().map(signed),
            ])?;
        }
        Ok(())
    }

    fn counters(&self, selected: &Selected) -> Result<()> {
        let mut insert = self.insert("counters", 5)?;
        let kept = selected.kept_times();
        let is_kept = |time| {
            let next = kept.get(kept.partition_point(|it| it.end <= time));
            next.is_some_and(|it| it.start <= time)
        };
        for track in &self.profile.capture.tracks {
            let kind = match track.kind() {
                TrackKind::Counter => "app",
                TrackKind::CpuFrequency => "cpu_khz",
                TrackKind::CpuLimit => "cpu_limit_khz",
                TrackKind::GpuFrequency => "gpu_khz",
                TrackKind::GpuCounter => "gpu",
                TrackKind::Temperature => "millidegrees",
                TrackKind::Cooling => "cooling",
            };
            let name = plain(&track.name);
            for (time, value) in track.readings().filter(|it| is_kept(Time(it.0))) {
                insert.execute(params![kind, name, track.owner, signed(time), value])?;
            }
        }
        Ok(())
    }

    fn stacks(&mut self) -> Result<()> {
        let profile = self.profile;
        // A caller has a lower id, so one pass downwards reaches every root.
        for (id, stack) in profile.stacks.iter().rev() {
            if let Some(parent) = stack.parent.filter(|_| self.has_stack[id.index()]) {
                self.has_stack[parent.index()] = true;
            }
        }
        let mut depths = vec![0u32; profile.stacks.len()];
        let mut insert = self.insert("stacks", 8)?;
        for (id, stack) in profile.stacks.iter() {
            if !self.has_stack[id.index()] {
                continue;
            }
            depths[id.index()] = stack.parent.map_or(0, |it| depths[it.index()] + 1);
            let location = &profile.locations[stack.location];
            insert.execute(params![
                row_id(id),
                stack.parent.map(row_id),
                depths[id.index()],
                self.function_id(id),
                location.address.0.cast_signed(),
                location.is_inlined,
                (location.line).map(|it| plain(&profile.source_files[it.file])),
                location.line.map(|it| it.line),
            ])?;
        }
        Ok(())
    }

    fn functions(&self) -> Result<()> {
        let mut insert = self.insert("functions", 6)?;
        for (&label, id) in self.functions.iter().zip(1i64..) {
            let function = self.profile.function_at(self.labels.location(label));
            let library = &self.profile.libraries[function.library];
            let symbol = || frameperf_symbols::printable(function.raw_name());
            insert.execute(params![
                id,
                plain(function.name()),
                function.is_resolved.then(symbol),
                plain(&library.path),
                library.build_id.as_ref().map(|id| id.to_string()),
                match library.origin {
                    Origin::App => "app",
                    Origin::System => "system",
                    Origin::Kernel => "kernel",
                    Origin::Jit => "jit",
                    Origin::Unknown => "unknown",
                },
            ])?;
        }
        Ok(())
    }

    fn threads(&self, roster: &Roster) -> Result<()> {
        let mut insert = self.insert("threads", 5)?;
        for (&thread, id) in self.threads.iter().zip(1i64..) {
            let thread = roster.get(thread);
            let (name, process) = (plain(&thread.name), plain(&thread.process_name));
            insert.execute(params![id, name, thread.tid.0, process, thread.pid.0])?;
        }
        Ok(())
    }

    fn events(&self, selected: &Selected) -> Result<()> {
        let mut insert = self.insert("events", 4)?;
        for &id in selected.events() {
            let event = &selected.event_table()[id];
            let (name, unit) = (plain(&event.name), unit(event));
            insert.execute(params![row_id(id), name, unit, event.includes_off_cpu])?;
        }
        Ok(())
    }

    fn quality(&self, selected: &Selected) -> Result<()> {
        let (profile, quality) = (self.profile, Quality::of(selected));
        self.insert("quality", 11)?.execute(params![
            signed(quality.samples),
            signed(quality.flaws.cut_stacks),
            signed(quality.flaws.joined_stacks),
            signed(quality.flaws.unresolved.iter().map(|it| it.samples).sum()),
            quality.flaws.sampling_error,
            signed(quality.recorded),
            signed(profile.losses.samples),
            signed(profile.losses.side_records),
            signed(profile.losses.shortened_stacks),
            signed(profile.losses.throttles),
            signed(profile.timeline.lost_frames),
        ])?;
        self.insert("recording", 5)?.execute(params![
            plain(&profile.cmdline),
            plain(&profile.arch),
            signed(profile.sampled_span().start.0),
            profile.timeline.source.name(),
            remarks(selected).join("\n"),
        ])?;
        Ok(())
    }
}

fn row_id<T>(id: Id<T>) -> i64 {
    id.index() as i64 + 1
}

fn known_cpu(cpu: u16) -> Option<u16> {
    (cpu != u16::MAX).then_some(cpu)
}

//! Causes that no real trace at hand shows, planted in synthetic ones.

use frameperf_testkit::{SyntheticFrame, SyntheticTrace, workspace_root};

use super::{MS, frames, lab_of, query};

pub const APP: u32 = 700;
const RENDER_THREAD: u32 = 701;
const WORKER: u32 = 702;
const GPU_WAITER: u32 = 703;
const SERVER: u32 = 51;
const REFRESH: u64 = 16_666_667;
/// How much a fault adds to a frame.
pub const DELAY: u64 = 30 * MS;

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    None,
    Section,
    Sleep,
    Binder,
    Monitor,
    Collection,
    Gpu,
    Display,
}

pub struct Phone {
    pub trace: SyntheticTrace,
    pub now: u64,
    token: u64,
}

impl Phone {
    pub fn new() -> Self {
        let mut trace = SyntheticTrace::new();
        trace
            .process(APP, "com.example.app")
            .process(50, "system_server");
        trace
            .thread(APP, RENDER_THREAD, "RenderThread")
            .thread(APP, WORKER, "pool-1");
        trace
            .thread(APP, GPU_WAITER, "GPU completion")
            .thread(50, SERVER, "binder:50_1");
        Self {
            trace,
            now: 100 * MS,
            token: 0,
        }
    }

    /// The main thread works for 4 ms. A fault comes after the first 2.
    pub fn draw(&mut self, fault: Fault) {
        self.token += 1;
        let (start, token, trace) = (self.now, self.token, &mut self.trace);
        let is_on_main = !matches!(fault, Fault::None | Fault::Gpu | Fault::Display);
        let delay = if is_on_main { DELAY } else { 0 };
        let (during, drawn) = (
            start + 2 * MS..start + 2 * MS + delay,
            start + 4 * MS + delay,
        );
        let inside = |margin: u64| during.start + margin..during.end - margin;
        trace
            .wake(start - 20_000, 0, 0, APP)
            .switch(start - 10_000, 0, 0, 0, APP);
        trace.section(start..drawn, APP, &format!("Choreographer#doFrame {token}"));
        trace.section(start + MS..drawn - MS, APP, "layout");
        let mut wait_for = |tid: u32, waiting: &[&str], working: &str| {
            for (depth, name) in (1..).zip(waiting) {
                trace.section(inside(depth * 1000), APP, name);
            }
            trace.switch(inside(10_000).start, 0, APP, SyntheticTrace::ASLEEP, 0);
            if tid != 0 {
                trace.run(inside(12_000), 2, tid, SyntheticTrace::ASLEEP);
                trace.section(inside(20_000), tid, working);
            }
            trace.wake(inside(14_000).end, 2, tid, APP);
            trace.switch(inside(10_000).end, 0, 0, 0, APP);
        };
        match fault {
            Fault::Section => _ = trace.section(during.clone(), APP, "inflate"),
            Fault::Sleep => wait_for(0, &[], ""),
            Fault::Binder => {
                wait_for(SERVER, &[], "getPackageInfo");
                trace.binder_call((APP, inside(1000)), (SERVER, inside(15_000)));
            }
            // The number in the outer name is ART's own, and the inner one has the tid.
            Fault::Monitor => wait_for(
                WORKER,
                &[
                    "monitor contention with owner pool-1 (51) at void Cache.fill()(Cache.java:9) \
                     waiters=0 blocking from void Cache.get()(Cache.java:20)",
                    "Lock contention on a monitor lock (owner tid: 702)",
                ],
                "parseFeed",
            ),
            Fault::Collection => wait_for(
                WORKER,
                &["GC: Wait For Completion Alloc"],
                "Background concurrent copying GC",
            ),
            Fault::None | Fault::Gpu | Fault::Display => {}
        }
        trace.wake(drawn - MS / 2, 0, APP, RENDER_THREAD);
        trace.switch(drawn + 1000, 0, APP, SyntheticTrace::ASLEEP, 0);

        let queued = drawn + 2 * MS;
        let done = queued + MS + if fault == Fault::Gpu { DELAY } else { 0 };
        trace.run(
            drawn - MS / 4..queued + MS / 4,
            1,
            RENDER_THREAD,
            SyntheticTrace::ASLEEP,
        );
        trace.section(
            drawn - MS / 5..queued + MS / 5,
            RENDER_THREAD,
            &format!("DrawFrames {token}"),
        );
        trace.section(
            queued - MS / 5..queued + MS / 10,
            RENDER_THREAD,
            "queueBuffer",
        );
        trace.section(
            queued..queued + 1000,
            RENDER_THREAD,
            &format!("Trace GPU completion fence {token}"),
        );
        trace.section(
            queued + 2000..done,
            GPU_WAITER,
            &format!("waiting for GPU completion {token}"),
        );
        trace.frame(&SyntheticFrame {
            pid: APP,
            token,
            layer: Some("TX - com.example.app/.Main#0"),
            display_token: 1000 + token,
            expected: start..start + REFRESH,
            actual: start..done,
            jank: match fault {
                Fault::None => 1,
                Fault::Display => 16,
                _ => 64,
            },
        });
        self.now += (done - start).div_ceil(REFRESH) * REFRESH;
    }

    /// Each fault comes after `between` ordinary frames.
    pub fn play(&mut self, between: usize, faults: &[Fault]) {
        for &fault in faults.iter().chain(&[Fault::None]) {
            (0..between).for_each(|_| self.draw(Fault::None));
            self.draw(fault);
        }
    }
}

const FAULTS: [Fault; 6] = [
    Fault::Section,
    Fault::Binder,
    Fault::Monitor,
    Fault::Collection,
    Fault::Gpu,
    Fault::Display,
];

#[test]
fn each_planted_cause_is_named_alike_in_every_view() {
    let mut phone = Phone::new();
    phone.play(12, &FAULTS);
    let lab = lab_of(&phone.trace);
    let causes = query(&lab, "", "select cause from frames where cause is not null");
    expect_test::expect![[r#"
        busy in section inflate
        "waiting for binder:50_1 of system_server, busy in section getPackageInfo"
        "waiting for pool-1, busy in section parseFeed"
        "waiting for pool-1, busy in section Background concurrent copying GC"
        waiting for the GPU
        "shown late by SurfaceFlinger or the display, and not by the app""#]]
    .assert_eq(&causes.join("\n"));

    let text = lab.output("frames trace");
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    lab.output("html -i trace -o page.html");
    let page = String::from_utf8(lab.read("page.html")).unwrap();
    let page = crate::support::page_facts(&page).to_string();
    for cause in causes.iter().map(|it| it.trim_matches('"')) {
        assert!(
            text.contains(cause) && page.contains(cause),
            "{cause}\n{text}"
        );
    }
    assert_eq!(
        query(&lab, "", "select max(gpu_ns) from frames"),
        [(DELAY + MS).to_string()]
    );
}

#[test]
fn a_slowdown_tells_the_limit_and_the_heat_that_came_with_it() {
    let mut phone = Phone::new();
    phone
        .trace
        .cpu_limit(MS, 0, 2_400_000)
        .cooling(MS, "cpufreq-0", 0);
    phone.play(60, &[]);
    phone
        .trace
        .cpu_limit(phone.now, 0, 800_000)
        .cooling(phone.now, "cpufreq-0", 7);
    (0..60).for_each(|_| phone.draw(Fault::Section));
    let finding = &frames(&lab_of(&phone.trace), "")["findings"][0];
    assert_eq!(
        finding["throttling"],
        serde_json::json!([
            "meanwhile CPU 0 was limited to 0.80 GHz, from 2.40",
            "meanwhile heat throttled cpufreq-0 to level 7"
        ]),
        "{finding}"
    );
}

/// `UPDATE_EXPECT=1` writes it anew.
#[test]
fn the_fuzzers_seed_is_this_phones_trace() {
    let mut phone = Phone::new();
    phone.play(1, &FAULTS);
    let path = workspace_root().join("tests/fuzz/seeds/system.pftrace");
    if std::env::var_os("UPDATE_EXPECT").is_some() {
        std::fs::write(&path, phone.trace.to_bytes()).unwrap();
    }
    assert!(std::fs::read(path).unwrap() == phone.trace.to_bytes());
}

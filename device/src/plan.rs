//! Works out who records what with which recorder, and readies the device for it.

mod request;
mod route;

use anyhow::{Result, ensure};

use self::route::{Route, choose_recorder, choose_route};
use crate::app::App;
use crate::device::{Device, android};
use crate::layout::{LIBRARIES, RECORDING};
use crate::recorder::{OWN_NAME, Recorder};
use crate::run::Run;
use crate::running::processes_named;
use crate::script::Script;
use crate::session::Session;
use crate::slim::Keep;
use crate::wait::wait_until;
use crate::{interrupt, libraries};

pub use self::request::{Request, Target, ThreadStates};

const TRACE_OFF_CPU: &str = "--trace-offcpu";
const NO_THREAD_STATES: &str = "--no-thread-states";

/// A recording that is ready to start, as often as is wanted.
pub struct Plan {
    target: Target,
    app: Option<App>,
    starter: Option<Script>,
    recorder: Recorder,
    /// All of the recorder's arguments but the target.
    options: Vec<String>,
}

impl Plan {
    pub fn prepare(session: &mut Session, request: &Request) -> Result<Plan> {
        let device = session.device.clone();
        let app = match &request.target {
            Target::App { package, .. } => Some(App::find(&device, package)?),
            _ => None,
        };
        let route = choose_route(session, &request.target, app.as_ref())?;
        let recorder = choose_recorder(&device, request, route)?;
        let times_functions = |word: &String| word.starts_with("--time-functions");
        ensure!(
            recorder.is_ours || !request.record_options.iter().any(times_functions),
            "only {OWN_NAME} can time functions, and simpleperf would record here; that takes a \
             debuggable app or root, and --recorder frameperf says what else is in the way"
        );
        device.note(format!(
            "recording with {} {}",
            if recorder.is_ours {
                OWN_NAME
            } else {
                "simpleperf"
            },
            match route {
                Route::Root(way) => format!("as root, through {way}"),
                Route::Shell => "as the shell user".into(),
                Route::RunAs => "through run-as".into(),
                Route::Profileable => "as a profileable app allows".into(),
            }
        ));

        let mut options = Vec::from(["record", "-o", RECORDING].map(String::from));
        let keep = if recorder.is_ours {
            Keep::Tables
        } else {
            Keep::TablesAndCode
        };
        let folders = &request.library_folders;
        if !folders.is_empty() && libraries::sync(&device, folders, keep)? {
            options.extend(["--symfs".into(), LIBRARIES.into()]);
        }
        options.extend(Run::steering(recorder.is_ours).iter().map(|&it| it.into()));
        session.allow_profiling()?;
        session.show_kernel_addresses()?;

        let mut starter = None;
        if let (
            Some(app),
            Target::App {
                launch,
                compile_java_code,
                ..
            },
        ) = (&app, &request.target)
        {
            if *compile_java_code {
                app.compile(session)?;
            }
            starter = launch
                .as_ref()
                .map(|it| app.starter(it, session))
                .transpose()?;
            let takes_meta = recorder.is_ours || device.api_level >= android::V12;
            if let Some(code) = app.version_code()?.filter(|_| takes_meta) {
                options.extend(["--add-meta-info".into(), format!("app_versioncode={code}")]);
            }
        }
        options.extend(thread_states_flag(request, &recorder, &device)?.map(String::from));
        options.extend_from_slice(&request.record_options);
        Ok(Plan {
            target: request.target.clone(),
            app,
            starter,
            recorder,
            options,
        })
    }

    /// Returns once the recorder is watching, and the app has been told to start if it should.
    pub fn start(&self, session: &mut Session) -> Result<Run> {
        let launched = self.app.as_ref().zip(self.starter.as_ref());
        if let Some((app, _)) = launched {
            app.stop(session)?;
        }
        let target = self.target_arguments(&session.device)?;
        let words = [&self.recorder.path]
            .into_iter()
            .chain(&self.options)
            .chain(&target);
        interrupt::check()?;
        let package = self.app.as_ref().map(|app| app.package.clone());
        let run = Run::start(session, &Script::new(words), self.recorder.is_ours, package)?;
        if let Some((app, starter)) = launched
            && run.is_live()
            && let Err(error) = app.start(starter)
        {
            run.abandon();
            return Err(error);
        }
        Ok(run)
    }

    fn target_arguments(&self, device: &Device) -> Result<Vec<String>> {
        let joined = |ids: &[u32]| Vec::from_iter(ids.iter().map(u32::to_string)).join(",");
        Ok(match &self.target {
            Target::App { package, .. } => {
                let mut words = vec!["--app".into(), package.clone()];
                // simpleperf asks for the current user itself.
                let user = self.app.as_ref().and_then(|app| app.user.clone());
                if let Some(user) = user.filter(|_| self.recorder.is_ours) {
                    words.extend(["--user".into(), user]);
                }
                words
            }
            Target::Program(name) => vec!["-p".into(), await_program(device, name)?],
            Target::Command(words) => words.clone(),
            Target::Processes(pids) => vec!["-p".into(), joined(pids)],
            Target::Threads(tids) => vec!["-t".into(), joined(tids)],
            Target::System => vec!["-a".into()],
        })
    }
}

fn thread_states_flag(
    request: &Request,
    recorder: &Recorder,
    device: &Device,
) -> Result<Option<&'static str>> {
    let options = &request.record_options;
    if (options.iter()).any(|it| it == TRACE_OFF_CPU || it == NO_THREAD_STATES) {
        return Ok(None);
    }
    if request.thread_states == ThreadStates::AsOffCpuTime {
        let Some(obstacle) = recorder.off_cpu_obstacle(device, options)? else {
            return Ok(Some(TRACE_OFF_CPU));
        };
        device.warn(format!("waits are not counted as time: {obstacle}"));
    }
    Ok(match request.thread_states {
        _ if !recorder.is_ours => None,
        ThreadStates::Off => Some(NO_THREAD_STATES),
        ThreadStates::FromFirstFrame => None,
        ThreadStates::FromStart | ThreadStates::AsOffCpuTime => Some("--shows-frames"),
    })
}

/// The ids of the processes that run a program, once there are any.
fn await_program(device: &Device, name: &str) -> Result<String> {
    let mut pids = Vec::new();
    let mut has_said = false;
    wait_until(u64::MAX, || {
        interrupt::check()?;
        let all = processes_named(device, name)?.into_iter();
        let matching = all.filter(|it| it.name == name || it.name.rsplit('/').next() == Some(name));
        pids = matching.map(|it| it.pid).collect();
        if pids.is_empty() && !std::mem::replace(&mut has_said, true) {
            device.note(format!("waiting for {name} to start; Ctrl-C gives up"));
        }
        Ok(!pids.is_empty())
    })?;
    Ok(pids.join(","))
}

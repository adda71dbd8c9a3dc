//! How the target may be profiled on this device, and by which recorder.

use anyhow::{Context, Result, bail, ensure};

use super::request::{Request, Target};
use crate::app::{App, not_debuggable};
use crate::device::{Device, android};
use crate::recorder::{self, OWN_NAME, Recorder, RecorderChoice};
use crate::session::Session;

/// Why the recorder is allowed to see the target.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    Root(&'static str),
    Shell,
    RunAs,
    Profileable,
}

pub fn choose_route(session: &mut Session, target: &Target, app: Option<&App>) -> Result<Route> {
    if let Some(root) = session.root()? {
        return Ok(Route::Root(root.name()));
    }
    let Some(app) = app else {
        ensure!(
            !matches!(target, Target::System),
            "--system_wide needs root; {}",
            match session.may_use_root {
                true => "use a rooted device, a userdebug build or an emulator without Google Play",
                false => "leave out --disable_adb_root",
            }
        );
        return Ok(Route::Shell);
    };
    match app.run_as_refusal()? {
        None => Ok(Route::RunAs),
        Some(_) if app.may_be_profileable()? => Ok(Route::Profileable),
        Some(said) if said.contains("not debuggable") => Err(not_debuggable(&app.package)),
        Some(said) => bail!(
            "only root can profile {} on this device: {said}",
            app.package
        ),
    }
}

pub fn choose_recorder(device: &Device, request: &Request, route: Route) -> Result<Recorder> {
    let own = device.arch().and_then(recorder::find_own);
    let no_own = format!(
        "there is no {OWN_NAME} for {}; use a release archive, or run scripts/build-recorders",
        device.abi
    );
    let own = match request.recorder {
        RecorderChoice::Frameperf if route == Route::Profileable => bail!(
            "the app is not debuggable, so Android lets only its own simpleperf record it; use \
             --recorder auto, or install a debug build"
        ),
        RecorderChoice::Frameperf => Some(own.context(no_own.clone())?),
        RecorderChoice::Auto => own.filter(|_| route != Route::Profileable),
        RecorderChoice::Simpleperf => None,
    };
    let Some(program) = own else {
        return find_simpleperf(device, request)?.with_context(|| {
            match request.recorder == RecorderChoice::Auto && route != Route::Profileable {
                true => format!("the device has no usable simpleperf, and {no_own}"),
                false => "the device has no usable simpleperf; give an NDK's folder to --ndk_path"
                    .to_owned(),
            }
        });
    };
    let ours = Recorder {
        is_ours: true,
        path: device.install(&program, OWN_NAME)?,
    };
    if request.recorder == RecorderChoice::Auto
        && let Some(objection) = ours.objection(device, &request.record_options)?
        && let Some(simpleperf) = find_simpleperf(device, request)?
    {
        device.warn(format!(
            "simpleperf records instead, since {OWN_NAME} does not take -r: {objection}"
        ));
        return Ok(simpleperf);
    }
    Ok(ours)
}

/// Before Android 10 the device's own is the last choice: it neither finds libraries by build-id
/// nor samples on the frames' clock.
fn find_simpleperf(device: &Device, request: &Request) -> Result<Option<Recorder>> {
    let ndk = request.ndk.as_deref().zip(device.arch());
    let from_ndk = ndk.and_then(|(ndk, arch)| recorder::find_in_ndk(ndk, arch));
    let path = match (device.system_simpleperf()?, from_ndk) {
        (Some(path), _) if device.api_level >= android::V10 => Some(path),
        (_, Some(program)) => Some(device.install(&program, "simpleperf")?),
        (path, None) => path,
    };
    Ok(path.map(|path| Recorder {
        is_ours: false,
        path,
    }))
}

//! How the target may be profiled on this device, and by which recorder.

use anyhow::{Context, Result, bail, ensure};

use super::{Request, Target};
use crate::app::{App, not_debuggable};
use crate::recorder::{self, OWN_NAME, Recorder};
use crate::{Device, RecorderChoice, Session};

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
    if let Some(program) = own {
        let path = device.install(&program, OWN_NAME)?;
        return Ok(Recorder {
            is_ours: true,
            path,
        });
    }
    let ndk = request.ndk.as_deref().zip(device.arch());
    let from_ndk = ndk.and_then(|(ndk, arch)| recorder::find_in_ndk(ndk, arch));
    let path = match (device.system_simpleperf()?, from_ndk) {
        (Some(path), _) => path,
        (None, Some(program)) => device.install(&program, "simpleperf")?,
        (None, None) if request.recorder == RecorderChoice::Auto && route != Route::Profileable => {
            bail!("the device has no simpleperf, and {no_own}")
        }
        (None, None) => bail!("the device has no simpleperf; give an NDK's folder to --ndk_path"),
    };
    Ok(Recorder {
        is_ours: false,
        path,
    })
}

//! The device as a source for the binary cache. It is asked only for what this machine lacks.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::Path;

use anyhow::Result;
use frameperf_symbols::cache::{Fetched, Needed, Source};
use frameperf_symbols::{Apk, Binary, BuildId, Bytes, printable, split_apk_path};

use crate::app::App;
use crate::script::Script;
use crate::session::Session;
use crate::voice::Voice;

type Connect<'a> = Box<dyn FnOnce() -> Result<Session> + 'a>;

pub struct DeviceSource<'a> {
    connect: Option<Connect<'a>>,
    /// `None` before the first need, and after a failure.
    link: Option<Link>,
    package: Option<String>,
    voice: Voice,
}

struct Link {
    session: Session,
    app: Option<App>,
    /// One APK serves many libraries.
    pulled: HashMap<String, Option<Bytes>>,
}

impl<'a> DeviceSource<'a> {
    /// `connect` is called at the first need. `package` is the app whose own files may be needed.
    pub fn new(
        connect: impl FnOnce() -> Result<Session> + 'a,
        package: Option<String>,
        voice: Voice,
    ) -> DeviceSource<'a> {
        DeviceSource {
            connect: Some(Box::new(connect)),
            link: None,
            package,
            voice,
        }
    }

    /// Gives the device up at the first failure, which is said once.
    fn ask<T>(&mut self, question: impl FnOnce(&mut Link) -> Result<Option<T>>) -> Option<T> {
        let answer = || {
            if let Some(connect) = self.connect.take() {
                let session = connect()?;
                let package = self.package.as_ref();
                self.link = Some(Link {
                    app: package.and_then(|it| App::find(&session.device, it).ok()),
                    session,
                    pulled: HashMap::new(),
                });
            }
            self.link.as_mut().map_or(Ok(None), question)
        };
        answer().unwrap_or_else(|error| {
            (self.voice.warning)(format!("cannot pull binaries from a device: {error:#}"));
            self.link = None;
            None
        })
    }
}

impl Link {
    fn file(&mut self, remote: &str, scratch: &Path) -> Result<Option<Bytes>> {
        if let Some(known) = self.pulled.get(remote) {
            return Ok(known.clone());
        }
        fs::create_dir_all(scratch)?;
        let local = scratch.join(format!("pulled-{}", self.pulled.len()));
        let as_app = self.app.as_ref().map(App::runner);
        let is_pulled = self
            .session
            .pull_protected(remote, &local, as_app.as_deref())?;
        let bytes = match is_pulled && local.metadata()?.len() > 0 {
            true => Some(Bytes::map(&File::open(&local)?)?),
            false => None,
        };
        self.pulled.insert(remote.to_owned(), bytes.clone());
        Ok(bytes)
    }

    fn kallsyms(&mut self, kernel: &BuildId) -> Result<Option<Vec<u8>>> {
        let Some(root) = self.session.root()? else {
            return Ok(None);
        };
        // adb makes its files readable by all.
        #[cfg_attr(not(unix), expect(unused_mut))]
        let mut private = tempfile::Builder::new();
        #[cfg(unix)]
        private.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = private.tempdir()?;
        let read = |session: &Session, path: &str| -> Result<Option<Vec<u8>>> {
            let (print, local) = (
                root.wrap(&Script::new(["cat", path])),
                folder.path().join("file"),
            );
            let is_pulled = session.pull_output(&print, &local, path)?;
            Ok(is_pulled.then(|| fs::read(local)).transpose()?)
        };
        let notes = read(&self.session, "/sys/kernel/notes")?;
        if notes.and_then(|it| BuildId::in_notes(&it)).as_ref() != Some(kernel) {
            return Ok(None);
        }
        self.session.show_kernel_addresses()?;
        read(&self.session, "/proc/kallsyms")
    }
}

impl Source for DeviceSource<'_> {
    fn fetch(&mut self, needed: &Needed, is_held: bool, scratch: &Path) -> Fetched {
        let path = needed.wanted.path;
        let (holder, entry) = split_apk_path(path).map_or((path, None), |it| (it.0, Some(it.1)));
        let remote = str::from_utf8(holder).ok();
        let remote = remote.filter(|it| !is_held && it.starts_with('/') && !it.contains('\0'));
        let remote = remote.map(|it| it.strip_suffix(" (deleted)").unwrap_or(it));
        match remote.and_then(|remote| self.ask(|link| link.file(remote, scratch))) {
            Some(file) => unpack(needed, file, entry),
            None => Fetched::default(),
        }
    }

    fn kallsyms(&mut self, kernel: &BuildId) -> Option<Vec<u8>> {
        self.ask(|link| link.kallsyms(kernel))
    }
}

/// What the cache wants of a pulled file: itself, or its `entry`.
fn unpack(needed: &Needed, file: Bytes, entry: Option<&[u8]>) -> Fetched {
    let mut fetched = Fetched::default();
    if needed.is_dex {
        fetched.container = Some(file);
        return fetched;
    }
    let image = entry.map_or(Some(file.clone()), |name| {
        let apk = Apk::from_bytes(file.clone()).ok()?;
        apk.read(apk.entries().iter().find(|it| it.name == name)?)
            .ok()
    });
    let Some(image) = image else { return fetched };
    let id = Binary::from_shared(image.clone())
        .ok()
        .and_then(|it| it.build_id());
    match &needed.wanted.build_id {
        Some(recorded) if id.as_ref() != Some(recorded) => fetched.warnings.push(format!(
            "{} on the device is no longer the recorded build ({recorded}), and is not used",
            printable(needed.wanted.path)
        )),
        recorded => {
            fetched.container = (entry.is_some() && recorded.is_none()).then_some(file);
            fetched.binaries.push(image);
        }
    }
    fetched
}

//! An image's machine code, and the reasons why it or its lines cannot be had.

use std::ops::Range;
use std::time::{Duration, SystemTime};

use frameperf_perfdata::Dialect;
use frameperf_profile::{CompiledSource, Origin};
use frameperf_symbols::Binary;
use itertools::chain;

use super::{Image, Images, Layout, best};

impl Image<'_> {
    /// What to add to a location's address to get the one in the binary.
    pub fn shift(&self) -> u64 {
        self.shift.get()
    }

    /// Why no file could hold its code and its lines.
    fn why_unreadable(&self) -> Option<&'static str> {
        match self.layout {
            Layout::Dex => Some("this is dex bytecode, which annotate does not decode"),
            Layout::KernelModule => Some("annotate does not read kernel modules"),
            _ if self.origin == Origin::Jit => {
                Some("a JIT compiler made this code, and the recording holds only its names")
            }
            _ => None,
        }
    }

    fn not_found(&self) -> String {
        let remedy = match self.origin {
            Origin::Kernel => "pass the uncompressed kernel to --vmlinux",
            _ => "pass its folder to --symdir",
        };
        format!("{} was not found; {remedy}", self.name_and_build())
    }
}

impl Images<'_> {
    /// The file with the code that ran, and the one with the most symbols.
    pub fn proven_code<'i>(
        &self,
        image: &'i Image,
    ) -> Result<(&'i Binary, Option<&'i Binary>), String> {
        if let Some(reason) = image.why_unreadable() {
            return Err(reason.to_owned());
        }
        let found = self.found(image);
        let mut copies = found.code.iter().chain(&found.debug);
        let code = copies.find(|it| it.has_code());
        let code = code.ok_or_else(|| match found.debug {
            Some(_) => format!("a debug file has no code, and {}", image.not_found()),
            None => image.not_found(),
        })?;
        // A library that perf saw inside an APK has taken its build-id from our copy.
        let has_build_id = image.build_id.is_some() && image.start_in_file() == 0;
        if !has_build_id && image.embedded.is_none_or(|it| it.fingerprint == 0) {
            return Err(format!(
                "the recording has no build-id for {}, so nothing proves that the file found is \
                 what ran; link it with -Wl,--build-id",
                image.name
            ));
        }
        Ok((code, found.debug.as_deref()))
    }

    pub fn why_no_lines(&self, image: &Image) -> String {
        match (image.why_unreadable(), best(self.found(image))) {
            _ if image.layout == Layout::Dex => "no line table was found for this bytecode; pass \
                its APK to --symdir, and after R8 its --proguard-mapping-file"
                .to_owned(),
            (Some(reason), _) => reason.to_owned(),
            (None, None) => image.not_found(),
            (None, Some(_)) => format!(
                "{} has no DWARF for this function; build with -g, or pass the folder of its \
                 debug symbols to --symdir",
                image.name
            ),
        }
    }

    /// The addresses and the name of the symbol that covers `address`.
    pub fn symbol_extent<'i>(
        &self,
        image: &'i Image,
        address: u64,
    ) -> Option<(Range<u64>, &'i [u8])> {
        let (symbol, shift) = match self.binary_symbol(image, address) {
            Some(symbol) => (symbol, image.shift()),
            None => (image.embedded_symbol(address)?, 0),
        };
        let start = symbol.address.wrapping_sub(shift);
        Some((start..start.saturating_add(symbol.size), symbol.name))
    }

    /// `path` is that of a source file in the frames at `address`.
    pub fn compiled_source(&self, image: &Image, address: u64, path: &str) -> CompiledSource {
        let debug_info = self.debug_info(image);
        let evidence = debug_info.and_then(|it| it.source_evidence(address, path));
        CompiledSource {
            evidence: evidence.unwrap_or_default(),
            built_by: self.built_by(image),
        }
    }

    /// A copy of the binary can be younger than the recording, but its build cannot.
    fn built_by(&self, image: &Image) -> Option<SystemTime> {
        let found = self.found(image);
        let copies = found.code.iter().chain(&found.debug);
        let times = copies.filter_map(|it| it.path()?.metadata().ok()?.modified().ok());
        chain!(times, self.recorded_by()).min()
    }

    /// A time by which the recording had begun, and so all its code was built.
    pub fn recorded_by(&self) -> Option<SystemTime> {
        chain!(self.recording.written(), self.started()).min()
    }

    /// Unlike the file's time, this outlasts a download. A device's clock is not to be trusted.
    fn started(&self) -> Option<SystemTime> {
        let meta = self.recording.meta();
        let is_own = self.recording.dialect() == Dialect::Frameperf;
        let is_trusted = is_own && !meta.contains_key("app_package_name");
        let seconds = meta.get("timestamp").filter(|_| is_trusted);
        // It was rounded down.
        let seconds = seconds?.parse::<u64>().ok()?.checked_add(1)?;
        SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds))
    }
}

//! The kernel's own binaries: vmlinux, and the `.ko` files of modules.

use std::path::Path;
use std::sync::Arc;

use frameperf_symbols::{Binary, Found};

use super::{Image, Images, best};
use crate::debuginfod::Artifact;

impl Images<'_> {
    pub(super) fn search_vmlinux(&self, image: &Image) -> Found {
        let mut found = match &self.options.vmlinux {
            Some(path) => given_vmlinux(path, image),
            None => self.installed_vmlinux(image),
        };
        let Some(vmlinux) = best(&found) else {
            return found;
        };
        let shift = (self.kernel_anchor.as_ref()).and_then(|it| it.shift_to(vmlinux.symbols()));
        if shift.is_none() {
            let doubt = "the recording does not say where in vmlinux the kernel's code lay";
            if self.options.vmlinux.is_none() {
                return refused(format!(
                    "{doubt}; pass --kallsyms, or --vmlinux if KASLR was off"
                ));
            }
            let warning = format!("{doubt}; its names are right only if KASLR was off");
            found.warnings.push(warning);
        }
        image.shift.set(shift.unwrap_or(0));
        found
    }

    fn installed_vmlinux(&self, image: &Image) -> Found {
        if image.build_id.is_none() {
            return Found::default();
        }
        let release = &self.recording.host().os_release;
        let mut warnings = Vec::new();
        for path in [
            format!("/boot/vmlinux-{release}"),
            format!("/lib/modules/{release}/vmlinux"),
            format!("/lib/modules/{release}/build/vmlinux"),
        ] {
            let found = self.finder.find(&image.wanted_at(path.as_bytes()));
            if found.debug.is_some() {
                return found;
            }
            warnings.extend(found.warnings);
        }
        Found {
            code: None,
            debug: self.download(image, Artifact::DebugInfo),
            warnings,
        }
    }

    pub(super) fn search_module(&self, image: &Image) -> Found {
        // A module of the same path here may well be another kernel's.
        if image.build_id.is_none() && !self.has_symfs {
            return Found::default();
        }
        let found = self.finder.find(&image.wanted_at(&image.path));
        let is_placed = image.embedded.is_some_and(|it| !it.segments.is_empty());
        if !is_placed && best(&found).is_some_and(|module| !module.starts_with_text()) {
            let name = &image.name;
            return refused(format!(
                "cannot tell where {name} had its code; pass --kallsyms"
            ));
        }
        found
    }
}

fn given_vmlinux(path: &Path, image: &Image) -> Found {
    let refuse = |reason: String| refused(format!("not using {}: {reason}", path.display()));
    let vmlinux = match Binary::open_unheld(path) {
        Ok(vmlinux) => vmlinux,
        Err(error) => return refuse(format!("{error}; --vmlinux takes the uncompressed kernel")),
    };
    match &image.build_id {
        Some(id) if vmlinux.build_id().as_ref() != Some(id) => {
            refuse(format!("its build-id is not the recorded {id}"))
        }
        _ => Found {
            debug: Some(Arc::new(vmlinux)),
            ..Found::default()
        },
    }
}

fn refused(warning: String) -> Found {
    Found {
        warnings: vec![warning],
        ..Found::default()
    }
}

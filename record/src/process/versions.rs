//! The contents that one file has had. A build that overwrites it in place keeps its inode.

use std::cell::Cell;
use std::sync::Arc;

use super::image::Image;
use crate::kernel::sys;
use crate::libraries::mapped_file::WriteTime;

/// When a file was mapped. Mappings come in no order, since each CPU has a buffer of its own.
#[derive(Clone, Copy)]
pub struct MappingTime {
    /// On the recording's clock.
    pub stamp: u64,
    /// Unknown for a mapping that exists now, and on a kernel that has only a clock of its own.
    pub monotonic: Option<u64>,
}

impl MappingTime {
    /// The stamp up to which a look at the file that starts now vouches for it.
    pub fn vouched_until(self) -> u64 {
        let now = self.monotonic.map_or(0, |_| sys::monotonic_time());
        now.max(self.stamp.saturating_add(1))
    }
}

struct Version {
    image: Arc<Image>,
    written_at: WriteTime,
    /// One look serves all earlier mappings, of which a build makes thousands a second.
    intact_until: Cell<u64>,
}

#[derive(Default)]
pub struct Versions {
    /// The oldest first.
    opened: Vec<Version>,
    /// Stands for all contents that were gone before they could be opened.
    pub out_of_reach: Option<Arc<Image>>,
}

impl Versions {
    pub fn count(&self) -> usize {
        self.opened.len() + usize::from(self.out_of_reach.is_some())
    }

    pub fn latest(&self) -> Option<&Arc<Image>> {
        self.opened.last().map(|it| &it.image)
    }

    pub fn add(&mut self, image: Arc<Image>, written_at: WriteTime, intact_until: u64) {
        self.opened.push(Version {
            image,
            written_at,
            intact_until: Cell::new(intact_until),
        });
    }

    /// The contents that the file is known to have had at that time.
    pub fn at(&self, time: MappingTime) -> Option<Arc<Image>> {
        let mut opened = self.opened.iter();
        let version = (opened.find(|it| time.stamp < it.intact_until.get()))
            .or_else(|| self.latest_if_intact(time))?;
        (version.written_at.precedes(time.monotonic)).then(|| Arc::clone(&version.image))
    }

    fn latest_if_intact(&self, time: MappingTime) -> Option<&Version> {
        let until = time.vouched_until();
        let latest = self.opened.last().filter(|it| it.image.is_intact())?;
        latest.intact_until.set(until);
        Some(latest)
    }
}

#[cfg(test)]
mod tests {
    use frameperf_perfdata::FileId;

    use super::super::image::Contents;
    use super::*;

    #[test]
    fn a_mapping_gets_only_contents_that_are_known_for_its_time() {
        let mut versions = Versions::default();
        for (number, written_at, intact_until) in [(0, 10, 20), (1, 30, 40)] {
            let image = Image::new(Vec::new(), FileId::Unknown, number, Contents::Unknown);
            versions.add(image, WriteTime(written_at), intact_until);
        }
        let found = [45, 35, 25, 15, 5].map(|stamp| {
            let monotonic = Some(stamp);
            let image = versions.at(MappingTime { stamp, monotonic });
            image.map(|it| it.number)
        });
        assert_eq!(found, [Some(1), Some(1), None, Some(0), None]);
    }
}

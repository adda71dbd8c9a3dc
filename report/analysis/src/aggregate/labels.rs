//! Decides which locations a view treats as the same frame.

use frameperf_profile::{Id, Location, Origin, Profile, Table};
use rustc_hash::FxHashMap;

use super::names::namesakes;

/// What tells two labels apart. Names and paths compare as text.
#[derive(Debug, Default, Clone)]
pub struct LabelKeys {
    pub library: bool,
    pub symbol: bool,
    pub address: bool,
    pub line: bool,
    /// Code of each of these origins is kept apart from all other code.
    pub origins: Vec<Origin>,
    /// Functions that are marked here, by their id's index, are kept apart from the others.
    pub chosen: Vec<bool>,
}

/// Locations that agree in every key.
#[derive(Debug)]
pub struct Label {
    /// One of them, which speaks for all as far as the keys go.
    pub location: Id<Location>,
}

/// The label of each location of a profile.
#[derive(Debug)]
pub struct Labels {
    labels: Table<Label>,
    by_location: Vec<Id<Label>>,
}

impl Labels {
    pub fn new(profile: &Profile, keys: &LabelKeys) -> Self {
        let names = keys.symbol.then(|| namesakes(profile));
        let mut by_path = FxHashMap::default();
        let paths: Vec<_> = (profile.libraries.iter())
            .map(|(id, library)| *by_path.entry(&library.path).or_insert(id))
            .collect();

        let mut labels = Table::default();
        let mut by_key = FxHashMap::default();
        let mut by_location = Vec::with_capacity(profile.locations.len());
        let is_by_function = !keys.address && !keys.line;
        let mut by_function = vec![None; profile.functions.len()];
        for (id, location) in profile.locations.iter() {
            let known = &mut by_function[location.function.index()];
            if let Some(label) = known.filter(|_| is_by_function) {
                by_location.push(label);
                continue;
            }
            let namesake = names.as_ref().map(|all| all[location.function.index()]);
            if is_by_function && namesake == Some(None) {
                by_location.push(*known.insert(labels.push(Label { location: id })));
                continue;
            }
            let library = profile.functions[location.function].library;
            let origin = profile.libraries[library].origin;
            let key = (
                keys.library.then_some(paths[library.index()]),
                namesake.map(|first| first.unwrap_or(location.function)),
                keys.address.then_some(location.address),
                location.line.filter(|_| keys.line),
                keys.origins.contains(&origin).then_some(origin),
                keys.chosen.get(location.function.index()).copied(),
            );
            let label = by_key
                .entry(key)
                .or_insert_with(|| labels.push(Label { location: id }));
            *known = Some(*label);
            by_location.push(*label);
        }
        Self {
            labels,
            by_location,
        }
    }

    pub fn of(&self, location: Id<Location>) -> Id<Label> {
        self.by_location[location.index()]
    }

    pub fn location(&self, label: Id<Label>) -> Id<Location> {
        self.labels[label].location
    }

    pub fn count(&self) -> usize {
        self.labels.len()
    }
}

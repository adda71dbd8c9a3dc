//! The GPU's counters, under their vendor's names.

use prost::Message;
use rustc_hash::FxHashMap;

use super::clocks::{Converter, Stamp};
use super::wire::Malformed;
use crate::parse::events::{Events, text};
use crate::traced::TrackKind;

#[derive(Message)]
struct Event {
    #[prost(message, optional, tag = "1")]
    descriptor: Option<Descriptor>,
    #[prost(message, repeated, tag = "2")]
    counters: Vec<Counter>,
    #[prost(uint32, tag = "3")]
    gpu: u32,
}

#[derive(Message)]
struct Descriptor {
    #[prost(message, repeated, tag = "1")]
    specs: Vec<Spec>,
}

#[derive(Message)]
struct Spec {
    #[prost(uint32, tag = "1")]
    id: u32,
    #[prost(bytes = "vec", tag = "2")]
    name: Vec<u8>,
}

#[derive(Message)]
struct Counter {
    #[prost(uint32, tag = "1")]
    id: u32,
    #[prost(int64, optional, tag = "2")]
    integer: Option<i64>,
    #[prost(double, optional, tag = "3")]
    real: Option<f64>,
}

#[derive(Default)]
pub struct GpuCounters {
    names: FxHashMap<u32, Vec<u8>>,
    /// By GPU and counter.
    readings: FxHashMap<(u32, u32), Vec<(Stamp, f64)>>,
}

impl GpuCounters {
    pub fn read(&mut self, stamp: Option<Stamp>, message: &[u8]) -> Result<(), Malformed> {
        let event = Event::decode(message)?;
        let specs = event.descriptor.into_iter().flat_map(|it| it.specs);
        self.names.extend(specs.map(|it| (it.id, it.name)));
        for counter in event.counters {
            let value = counter.real.or(counter.integer.map(|it| it as f64));
            let readings = self.readings.entry((event.gpu, counter.id)).or_default();
            readings.extend(stamp.zip(value));
        }
        Ok(())
    }

    pub fn finish(self, clocks: &Converter, events: &mut Events) {
        for ((gpu, id), readings) in self.readings {
            let name = self.names.get(&id);
            let name = name.map_or_else(|| format!("GPU counter {id}").into(), |it| text(it));
            // A value tells of the time since the reading before it. Nothing is counted after the last.
            let values = readings.iter().skip(1).map(|it| it.1).chain([0.0]);
            for (&(stamp, _), value) in readings.iter().zip(values) {
                let time = clocks.monotonic(stamp);
                events.add_reading(TrackKind::GpuCounter, gpu, &name, time, value);
            }
        }
    }
}

"""Decodes a trace with Perfetto's published schema, and prints its samples and slices as JSON.

Fails on a field that the schema lacks, an id that is used before it is defined, a slice that never
ends, and time that runs backwards on a track.
"""

import collections
import json
import sys

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TracePacket, TrackEvent

trace = Trace()
with open(sys.argv[1], "rb") as file:
    trace.ParseFromString(file.read())
size = trace.ByteSize()
trace.DiscardUnknownFields()
assert trace.ByteSize() == size, "some fields are not in the schema"

tracks, threads, sequences, latest = {}, {}, {}, {}
open_slices = collections.defaultdict(list)
samples, slices, lost = [], [], 0


def follow_track_event(time, event):
    track = event.track_uuid
    assert track in tracks and time >= latest.get(track, 0), event
    latest[track] = time
    if event.type == TrackEvent.TYPE_SLICE_END:
        open_slices[track].pop()["end"] = time
        return
    values = {it.name: getattr(it, it.WhichOneof("value")) for it in event.debug_annotations}
    slices.append(dict(values, name=event.name, category=event.categories[0], start=time, end=time))
    if event.type == TrackEvent.TYPE_SLICE_BEGIN:
        open_slices[track].append(slices[-1])


def read_sample(sample, state):
    frames = [state["frames", it] for it in state["callstacks", sample.callstack_iid].frame_ids]
    for frame in frames:
        mapping = state["mappings", frame.mapping_id]
        assert ("build_ids", mapping.build_id) in state
        assert all(("mapping_paths", it) in state for it in mapping.path_string_ids)
    weight = sample.timebase_count - state.get(("count", sample.cpu), 0)
    state["count", sample.cpu] = sample.timebase_count
    return {
        "event": state["event"],
        "thread": threads[sample.pid, sample.tid],
        "weight": weight,
        "line": frames[-1].line_number,
        "stack": [state["function_names", it.function_name_id].str.decode() for it in frames],
    }


for packet in trace.packet:
    if packet.HasField("clock_snapshot"):
        continue
    sequence = packet.trusted_packet_sequence_id
    if packet.sequence_flags & TracePacket.SEQ_INCREMENTAL_STATE_CLEARED:
        timebase = packet.trace_packet_defaults.perf_sample_defaults.timebase
        sequences[sequence] = {"event": timebase.name}
    state = sequences[sequence]
    for field, entries in packet.interned_data.ListFields():
        for entry in entries:
            assert entry.iid and (field.name, entry.iid) not in state, entry
            state[field.name, entry.iid] = entry
    kind = packet.WhichOneof("data")
    if kind == "track_descriptor":
        track = packet.track_descriptor
        assert track.uuid not in tracks and (not track.parent_uuid or track.parent_uuid in tracks)
        tracks[track.uuid] = track
        if track.HasField("thread"):
            threads[track.thread.pid, track.thread.tid] = track.thread.thread_name
    elif kind == "track_event":
        follow_track_event(packet.timestamp, packet.track_event)
    elif kind == "perf_sample" and packet.perf_sample.kernel_records_lost:
        lost += packet.perf_sample.kernel_records_lost
    elif kind == "perf_sample":
        samples.append(read_sample(packet.perf_sample, state))

assert not any(open_slices.values()), "a slice never ends"
json.dump({"samples": samples, "slices": slices, "lost": lost}, sys.stdout)

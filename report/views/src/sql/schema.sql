-- Times are nanoseconds on the samples' clock. A column has one name in every table, so tables
-- join with USING: samples JOIN functions USING (function_id).

CREATE TABLE samples (
    time_ns      INTEGER NOT NULL,
    weight       INTEGER NOT NULL,  -- in the unit of its event
    event_id     INTEGER NOT NULL REFERENCES events,
    thread_id    INTEGER NOT NULL REFERENCES threads,
    function_id  INTEGER NOT NULL REFERENCES functions,  -- the one that was running
    stack_id     INTEGER NOT NULL REFERENCES stacks,
    frame_id     INTEGER REFERENCES frames,  -- the one that it worked on, if any
    cpu          INTEGER,
    completeness TEXT NOT NULL  -- of its stack: whole, joined, cut or unknown
);

CREATE TABLE events (
    event_id         INTEGER PRIMARY KEY,
    event            TEXT NOT NULL,
    unit             TEXT NOT NULL,  -- nanoseconds or count
    includes_off_cpu INTEGER NOT NULL
);

CREATE TABLE threads (  -- a renamed thread has a row for each name
    thread_id INTEGER PRIMARY KEY,
    thread    TEXT NOT NULL,
    tid       INTEGER NOT NULL,
    process   TEXT NOT NULL,
    pid       INTEGER NOT NULL
);

CREATE TABLE functions (
    function_id INTEGER PRIMARY KEY,
    function    TEXT NOT NULL,  -- lib.so[+offset] if no symbol covers the address
    symbol      TEXT,  -- as the binary spells it; NULL if there is none
    library     TEXT NOT NULL,
    build_id    TEXT,
    origin      TEXT NOT NULL  -- app, system, kernel, jit or unknown
);

CREATE TABLE stacks (  -- a call, on top of the stack of its caller
    stack_id    INTEGER PRIMARY KEY,
    parent_id   INTEGER REFERENCES stacks,  -- NULL at the root
    depth       INTEGER NOT NULL,  -- 0 at the root
    function_id INTEGER NOT NULL REFERENCES functions,
    address     INTEGER NOT NULL,  -- in the library; the kernel's are negative: format('%x', address)
    is_inlined  INTEGER NOT NULL,
    file        TEXT,  -- with --lines
    line        INTEGER
);

CREATE TABLE frames (
    frame_id      INTEGER PRIMARY KEY,  -- its number in every other view
    start_ns      INTEGER NOT NULL,
    end_ns        INTEGER NOT NULL,
    duration_ns   INTEGER NOT NULL,  -- without a wait for the previous frame that Android forgives
    budget_ns     INTEGER NOT NULL,
    is_janky      INTEGER,  -- NULL if the frame is exempt: neither janky nor smooth
    is_unfinished INTEGER NOT NULL,
    pid           INTEGER,
    culprit_id    INTEGER REFERENCES functions,  -- the function that a janky frame's cause names, if any
    verdict       TEXT,  -- of a janky frame with thread states, unless it only sat out a turn
    cause         TEXT,  -- of a janky frame, in the words of every other view
    vsync_id      INTEGER,  -- FrameTimeline's token
    overrun_ns    INTEGER,  -- FrameTimeline's actual end less its expected end
    jank_type     TEXT,  -- FrameTimeline's, as Perfetto spells it
    gpu_ns        INTEGER  -- how long the GPU worked on its buffer, if a trace shows that
);

CREATE TABLE sections (
    section       TEXT NOT NULL,
    thread_id     INTEGER NOT NULL REFERENCES threads,
    start_ns      INTEGER NOT NULL,
    end_ns        INTEGER NOT NULL,
    duration_ns   INTEGER NOT NULL,
    is_unfinished INTEGER NOT NULL
);

CREATE TABLE thread_states (  -- time without a row has no known state
    state       TEXT NOT NULL,  -- running, runnable or blocked
    thread_id   INTEGER NOT NULL REFERENCES threads,
    start_ns    INTEGER NOT NULL,
    end_ns      INTEGER NOT NULL,
    duration_ns INTEGER NOT NULL,
    cpu         INTEGER,
    stack_id    INTEGER REFERENCES stacks,  -- where it left its CPU, if that was sampled
    waker_tid   INTEGER  -- who ended a blocked stretch, if that was seen; 0 is an interrupt
);

CREATE TABLE counters (  -- a trace's; each value holds until the next
    kind    TEXT NOT NULL,  -- app, cpu_khz, cpu_limit_khz, gpu_khz, gpu, millidegrees or cooling
    counter TEXT NOT NULL,  -- empty for frequencies and limits
    owner   INTEGER NOT NULL,  -- an app's pid, or the number of a CPU or a GPU
    time_ns INTEGER NOT NULL,
    value   REAL
);

CREATE TABLE quality (  -- one row
    samples            INTEGER NOT NULL,  -- the selected ones
    cut_stacks         INTEGER NOT NULL,
    joined_stacks      INTEGER NOT NULL,
    unresolved_samples INTEGER NOT NULL,
    sampling_error     REAL,  -- of a 50% share, in percentage points
    recorded_samples   INTEGER NOT NULL,  -- from here on, of the whole recording
    lost_samples       INTEGER NOT NULL,
    lost_records       INTEGER NOT NULL,  -- of mappings and threads
    shortened_stacks   INTEGER NOT NULL,
    throttles          INTEGER NOT NULL,
    lost_frames        INTEGER NOT NULL
);

CREATE TABLE recording (  -- one row
    command         TEXT NOT NULL,
    arch            TEXT NOT NULL,
    first_sample_ns INTEGER NOT NULL,  -- from which --time counts
    frame_source    TEXT NOT NULL,
    remarks         TEXT NOT NULL  -- the warnings and notes, a line each
);

CREATE VIEW stack_functions (stack_id, function_id) AS  -- all that a stack holds, each once
    WITH RECURSIVE outwards (stack_id, parent_id, function_id) AS (
        SELECT stack_id, parent_id, function_id FROM stacks
        WHERE stack_id IN (SELECT stack_id FROM samples UNION SELECT stack_id FROM thread_states)
        UNION ALL
        SELECT outwards.stack_id, caller.parent_id, caller.function_id
        FROM outwards JOIN stacks AS caller ON caller.stack_id = outwards.parent_id
    )
    SELECT DISTINCT stack_id, function_id FROM outwards;

CREATE VIEW frame_states AS  -- the part of each thread state that lies in each frame
    SELECT frame_id, s.thread_id, state, stack_id, waker_tid,
           min(s.end_ns, f.end_ns) - max(s.start_ns, f.start_ns) AS overlap_ns
    FROM frames AS f
    CROSS JOIN threads AS t
    CROSS JOIN thread_states AS s
        ON s.thread_id = t.thread_id AND s.start_ns < f.end_ns AND s.end_ns > f.start_ns
        -- A thread's states never overlap. Without this bound, each frame would scan all before it.
        AND s.start_ns >= ifnull((SELECT max(start_ns) FROM thread_states
                                  WHERE thread_id = t.thread_id AND start_ns <= f.start_ns), 0);

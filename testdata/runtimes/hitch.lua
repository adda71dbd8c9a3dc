-- 90 marked frames, in a coroutine as in LÖVE. Every 15th also has the section "load level".

local ffi = require("ffi")

ffi.cdef([[
void frameperf_frame_begin(uint64_t budget_ns);
void frameperf_frame_end(void);
uint32_t frameperf_name(const char *text);
void frameperf_section_begin(uint32_t name);
void frameperf_section_end(void);
int usleep(unsigned microseconds);
]])
local markers = ffi.load("frameperf")

local function section(name, seconds)
    markers.frameperf_section_begin(markers.frameperf_name(name))
    local deadline, sum = os.clock() + seconds, 0
    repeat
        for i = 1, 20000 do
            sum = (sum + math.floor(i / 3)) % 1000003
        end
    until os.clock() >= deadline
    markers.frameperf_section_end()
end

coroutine.wrap(function()
    for frame = 1, 90 do
        markers.frameperf_frame_begin(16666667)
        section("physics", 0.002)
        if frame % 15 == 0 then
            section("load level", 0.08)
        end
        markers.frameperf_frame_end()
        ffi.C.usleep(5000)
    end
end)()

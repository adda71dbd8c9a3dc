-- Marks 30 frames through LuaJIT's FFI. With libframeperf.so on LD_LIBRARY_PATH:
--
--     frameperf record luajit game.lua

local ffi = require("ffi")

ffi.cdef([[
void frameperf_frame_begin(uint64_t budget_ns);
void frameperf_frame_end(void);
uint32_t frameperf_name(const char *text);
void frameperf_section_begin(uint32_t name);
void frameperf_section_end(void);
]])
local markers = ffi.load("frameperf")

local function work(seconds)
    local deadline = os.clock() + seconds
    repeat until os.clock() >= deadline
end

local physics = markers.frameperf_name("physics")
local load_level = markers.frameperf_name("load level")

for frame = 1, 30 do
    markers.frameperf_frame_begin(16666667)
    markers.frameperf_section_begin(physics)
    work(0.002)
    markers.frameperf_section_end()
    if frame % 10 == 0 then
        markers.frameperf_section_begin(load_level)
        work(0.03)
        markers.frameperf_section_end()
    end
    markers.frameperf_frame_end()
end

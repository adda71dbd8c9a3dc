// Marks 30 frames through P/Invoke. With libframeperf.so on LD_LIBRARY_PATH:
//
//     mcs Game.cs && frameperf record mono Game.exe

using System.Diagnostics;
using System.Runtime.InteropServices;

static class Frameperf
{
    [DllImport("frameperf", EntryPoint = "frameperf_frame_begin")]
    public static extern void FrameBegin(ulong budgetNs);

    [DllImport("frameperf", EntryPoint = "frameperf_frame_end")]
    public static extern void FrameEnd();

    [DllImport("frameperf", EntryPoint = "frameperf_name")]
    public static extern uint Name([MarshalAs(UnmanagedType.LPUTF8Str)] string text);

    [DllImport("frameperf", EntryPoint = "frameperf_section_begin")]
    public static extern void SectionBegin(uint name);

    [DllImport("frameperf", EntryPoint = "frameperf_section_end")]
    public static extern void SectionEnd();
}

static class Game
{
    static readonly uint Physics = Frameperf.Name("physics");
    static readonly uint LoadLevel = Frameperf.Name("load level");

    static void Work(double seconds)
    {
        var watch = Stopwatch.StartNew();
        while (watch.Elapsed.TotalSeconds < seconds) { }
    }

    static void Main()
    {
        for (int frame = 1; frame <= 30; frame++)
        {
            Frameperf.FrameBegin(16666667);
            Frameperf.SectionBegin(Physics);
            Work(0.002);
            Frameperf.SectionEnd();
            if (frame % 10 == 0)
            {
                Frameperf.SectionBegin(LoadLevel);
                Work(0.03);
                Frameperf.SectionEnd();
            }
            Frameperf.FrameEnd();
        }
    }
}

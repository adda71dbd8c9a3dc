// 90 marked frames for .NET and Mono. Every 15th also runs LoadLevel, in the class library's sort.

using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

static class Hitch
{
    [DllImport("frameperf", EntryPoint = "frameperf_frame_begin")]
    static extern void FrameBegin(ulong budgetNs);

    [DllImport("frameperf", EntryPoint = "frameperf_frame_end")]
    static extern void FrameEnd();

    static long sum;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Physics()
    {
        for (long i = 0; i < 1000000; i++) sum += i ^ (sum >> 3);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void LoadLevel()
    {
        var heights = new int[1000000];
        for (int i = 0; i < heights.Length; i++) heights[i] = (int)(i * 2654435761L % 1000003);
        Array.Sort(heights);
        sum += heights[0];
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Tick(int frame)
    {
        FrameBegin(16666667);
        Physics();
        if (frame % 15 == 0) LoadLevel();
        FrameEnd();
        Thread.Sleep(5);
    }

    // Like many games, it never returns, so its code has no epilogue to unwind by.
    static void Main()
    {
        for (int frame = 1; ; frame++)
        {
            Tick(frame);
            if (frame == 90) Environment.Exit(0);
        }
    }
}

// Calls Kotlin's lambdas, inline functions and coroutines a known number of times, and prints a sum.
package com.example

import frameperf.Markers
import kotlin.concurrent.thread
import kotlin.coroutines.Continuation
import kotlin.coroutines.EmptyCoroutineContext
import kotlin.coroutines.resume
import kotlin.coroutines.resumeWithException
import kotlin.coroutines.startCoroutine
import kotlin.coroutines.suspendCoroutine

var sum = 0L
var waiting: Continuation<Int>? = null

fun scale(value: Int, factor: Int = 3): Long = value.toString().length.toLong() * factor

inline fun twice(action: () -> Unit) {
    action()
    action()
}

fun applyAll(count: Int, action: (Int) -> Long) {
    for (value in 0 until count) sum += action(value)
}

/** Is entered once, and again after each of its two suspensions. */
suspend fun load(): Long {
    val first = suspendCoroutine { waiting = it }
    val second = suspendCoroutine { waiting = it }
    return scale(first + second)
}

fun resumeOnAnotherThread(action: (Continuation<Int>) -> Unit) {
    val continuation = waiting!!
    thread { action(continuation) }.join()
}

fun main() {
    Markers.section("lambdas").use { applyAll(100) { scale(it) } }
    twice { synchronized(Unit) { sum += scale(1) } }
    repeat(10) { turn ->
        ::load.startCoroutine(Continuation(EmptyCoroutineContext) { sum += it.getOrDefault(-1) })
        resumeOnAnotherThread { it.resume(turn) }
        resumeOnAnotherThread { if (turn < 6) it.resume(1) else it.resumeWithException(Error()) }
    }
    println(sum)
}

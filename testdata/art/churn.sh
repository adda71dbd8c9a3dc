#!/bin/sh
# Prints Churn.java. `Churn MILLISECONDS` heats 600 pairs of methods in turn, so that a small JIT
# cache keeps reusing its addresses. Only outerN ever calls innerN.
set -eu
last=599

echo 'package shop; public final class Churn {'
# ART inlines no method that has a handler.
for pair in $(seq 0 $last); do
    cat <<END
static int inner$pair(int to) {
    int sum = 0;
    try { for (int i = to; i > 0; i--) sum += (to + $pair) / i; } catch (ArithmeticException e) { sum = 0; }
    return sum;
}
static int outer$pair(int to) {
    try { return inner$pair(to) + 1; } catch (ArithmeticException e) { return 0; }
}
END
done
echo 'static int run(int pair, int to) { switch (pair) {'
for pair in $(seq 0 $last); do echo "case $pair: return outer$pair(to);"; done
cat <<END
default: return 0; } }
public static void main(String[] arguments) {
    long end = Frames.cpuMillis() + Integer.parseInt(arguments[0]);
    for (int turn = 0; Frames.cpuMillis() < end; turn++) {
        for (int call = 0; call < 800; call++) run(turn % ($last + 1), 1000);
    }
} }
END

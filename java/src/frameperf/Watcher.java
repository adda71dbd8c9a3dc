package frameperf;

/** Notices recorders as they come and go, so that a hook that is off reads only one flag. */
final class Watcher implements Runnable {
    private static final long INTERVAL_MS = 50;

    /** Tells one recorder's patterns from the next one's. */
    private long choice;

    private Watcher() { }

    static void begin() {
        if (Table.BUFFER == null) {
            return;
        }
        if (Buffer.INVITATION != null && Table.FIRST_CHOICE != null) {
            Table.BUFFER.set(Table.SHORTEST, shortestSection(Buffer.INVITATION));
            Method.choose(new Patterns(Table.FIRST_CHOICE));
            turnHooks(Table.BUFFER.isLeased());
        }
        Thread thread = new Thread(new Watcher(), "frameperf hooks");
        thread.setDaemon(true);
        thread.start();
    }

    private static void turnHooks(boolean isOn) {
        Hooks.isOn = isOn;
        // Loads the classes of a timed call now, so that the program's first one need not.
        Hooks.exit(Hooks.enter(Costs.PROBE));
    }

    private static long shortestSection(String invitation) {
        try {
            return Long.parseLong(invitation.substring(invitation.indexOf('+') + 1));
        } catch (NumberFormatException error) {
            return Long.MAX_VALUE;
        }
    }

    @Override
    public void run() {
        while (true) {
            // In this order, since a recorder writes its patterns before its lease.
            boolean isLeased = Table.BUFFER.isLeased();
            long latest = Table.BUFFER.get(Table.CHOICE);
            if (latest != choice) {
                choice = latest;
                Method.choose(Table.readPatterns());
            }
            if (isLeased != Hooks.isOn) {
                turnHooks(isLeased);
            }
            try {
                Thread.sleep(INTERVAL_MS);
            } catch (InterruptedException error) {
                // Programs interrupt whole groups of threads, and may still be timed afterwards.
                continue;
            }
        }
    }
}

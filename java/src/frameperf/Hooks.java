package frameperf;

/**
 * What rewritten methods call. It is public only for their sake.
 *
 * <p>A method passes its own name as a constant. So its class gains no field or initializer, which
 * reflection and serialization would notice, and no obfuscator changes the name.
 */
public final class Hooks {
    /** Volatile, or a compiled loop would never notice that a recorder has come. */
    static volatile boolean isOn;

    static {
        Watcher.begin();
    }

    private Hooks() { }

    /**
     * Begins a call.
     *
     * @param name the method's
     * @return what to give to {@link #exit}
     */
    public static Object enter(String name) {
        return isOn ? enterIfChosen(name) : null;
    }

    /**
     * Ends a call, whether by a return or by an exception.
     *
     * @param call what {@link #enter} returned
     */
    public static void exit(Object call) {
        if (call != null) {
            ((Timer.Call) call).end();
        }
    }

    private static Object enterIfChosen(String name) {
        Method method = Method.named(name);
        return method.isChosen ? Timer.current().begin(method) : null;
    }
}

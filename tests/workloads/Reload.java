import java.nio.file.*;
import java.util.concurrent.locks.LockSupport;

/**
 * Usage: Reload CLASSES MICROSECONDS
 * Loads a class, waits in it and unloads it, so that the next takes its place in memory. Each is
 * called from a method of the same name, which shows when a frame has the other's name.
 */
public class Reload {
    static long nanos;
    static String folder;

    public static void pause() {
        LockSupport.parkNanos(nanos);
    }

    public static class Left implements Runnable {
        public void run() { pause(); }
    }

    public static class Rite implements Runnable {
        public void run() { pause(); }
    }

    static class Loader extends ClassLoader {
        Runnable make(String name) throws Exception {
            byte[] bytes = Files.readAllBytes(Paths.get(folder, name + ".class"));
            return (Runnable) defineClass(name, bytes, 0, bytes.length).getConstructor().newInstance();
        }
    }

    static void left() throws Exception {
        new Loader().make("Reload$Left").run();
    }

    static void rite() throws Exception {
        new Loader().make("Reload$Rite").run();
    }

    public static void main(String[] arguments) throws Exception {
        folder = arguments[0];
        nanos = 1000 * Long.parseLong(arguments[1]);
        for (int i = 0; i < 15; i++) {
            left();
            System.gc();
            rite();
            System.gc();
        }
    }
}

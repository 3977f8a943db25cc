import java.lang.reflect.Method;
import java.util.concurrent.*;
import java.util.concurrent.locks.LockSupport;

/** Usage: Shop SCENE MILLISECONDS. Waits in known methods; tests find a line by its comment. */
public class Shop {
    static final Object ledger = new Object();
    static long millis;
    static volatile int sink;

    static void audit() throws Exception {
        Thread.sleep(millis); // audit
    }

    static void book() throws Exception {
        synchronized (ledger) { // lock
            audit(); // book
        }
    }

    /** A pool whose threads queue for a monitor that is held over a sleep. */
    public static void pool() throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(4, new ThreadFactory() {
            int count;

            public Thread newThread(Runnable task) {
                return new Thread(task, "bookkeeping-worker-" + ++count);
            }
        });
        for (int i = 0; i < 8; i++)
            pool.submit(() -> { book(); return null; });
        pool.shutdown();
        pool.awaitTermination(1, TimeUnit.DAYS);
    }

    /** The process ends as soon as its only wait does. */
    public static void once() throws Exception {
        audit(); // once
        Runtime.getRuntime().halt(0);
    }

    static void pause(int round) {
        if (round % 256 == 0)
            LockSupport.parkNanos(millis * 1000); // pause
    }

    static void serve(int round) {
        sink += round;
        pause(round); // serve
    }

    /** Hot enough to be compiled, inlined, thrown away and compiled again. */
    public static void hot() {
        for (int round = 0; round < 256 * 2000; round++)
            serve(round); // hot
    }

    /** After hot code, waits of each kind that last until the process is killed. */
    public static void held() throws Exception {
        long length = millis;
        millis = 1;
        hot();
        millis = length;
        new java.io.PrintStream("started").println();
        new Thread(() -> { for (;;) serve(256); }, "parked-in-compiled-code").start();
        pool();
    }

    public static void main(String[] arguments) throws Exception {
        Method scene = Shop.class.getMethod(arguments[0]);
        millis = Long.parseLong(arguments[1]);
        scene.invoke(null);
    }
}

package onyx;

import java.io.File;
import java.io.IOException;
import java.lang.invoke.MethodHandle;
import java.util.concurrent.Callable;
import jdk.internal.vm.annotation.Hidden;

/**
 * Calls the program's main method on the JVM's own main thread. It is loaded from the boot class
 * path, where the JVM honours {@code @Hidden}, so stack traces end at the program's own frames.
 */
public final class Entry implements Thread.UncaughtExceptionHandler {
    private final File exhausted = new File("/onyx/out/out-of-memory");
    /** Given up when the heap is full, since reporting that needs a little of it. */
    private byte[] reserve = new byte[1 << 18];

    @Hidden
    public static void main(String[] job) throws Throwable {
        Class<?> launcher = ClassLoader.getSystemClassLoader().loadClass("onyx.Launcher");
        Callable<?> jobs = (Callable<?>) launcher.getConstructor(String[].class).newInstance((Object) job);
        MethodHandle program = (MethodHandle) jobs.call();
        Thread.setDefaultUncaughtExceptionHandler(new Entry());
        program.invokeExact();
    }

    /** Prints what the JVM would, and leaves word for the host if the heap was the cause. */
    @Override
    @SuppressWarnings("removal")
    public void uncaughtException(Thread thread, Throwable error) {
        reserve = null;
        Throwable cause = error;
        for (int depth = 0; depth < 20 && cause.getCause() != null; depth++) {
            cause = cause.getCause();
        }
        if (cause instanceof OutOfMemoryError && !String.valueOf(cause.getMessage()).contains("native thread")) {
            try {
                exhausted.createNewFile();
            } catch (IOException diskFull) {
                // The stack trace still tells.
            }
        }
        if (!(error instanceof ThreadDeath)) {
            System.err.print("Exception in thread \"".concat(thread.getName()).concat("\" "));
            error.printStackTrace();
        }
    }
}

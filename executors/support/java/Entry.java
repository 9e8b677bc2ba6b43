package onyx;

import java.io.File;
import java.lang.invoke.MethodHandle;
import java.util.concurrent.Callable;
import jdk.internal.vm.annotation.Hidden;

/**
 * Calls the program's main method on the JVM's own main thread. It is loaded from the boot class
 * path, where the JVM honours {@code @Hidden}, so stack traces end at the program's own frames.
 */
public final class Entry {
    @Hidden
    public static void main(String[] unused) throws Throwable {
        Class<?> launcher = ClassLoader.getSystemClassLoader().loadClass("onyx.Launcher");
        Callable<?> jobs = (Callable<?>) launcher.getConstructor().newInstance();
        MethodHandle program = (MethodHandle) jobs.call();
        File exhausted = new File("/onyx/out/out-of-memory");
        byte[][] reserve = {new byte[1 << 18]};
        try {
            program.invokeExact();
        } catch (OutOfMemoryError error) {
            reserve[0] = null; // The heap may still be full, and reporting needs a little of it.
            exhausted.createNewFile();
            throw error;
        }
    }
}

package onyx;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.PrintWriter;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Method;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;

/** Starts before the code arrives, compiles it, and returns its main method, ready to call. */
public final class Launcher implements Callable<MethodHandle> {
    @Override
    public MethodHandle call() throws Exception {
        Compiler compiler = new Compiler();
        Rehearsal rehearsal = new Rehearsal(compiler);
        reply(0);
        rehearsal.start();
        List<String> sources = nextJob();
        rehearsal.finish();

        PrintWriter messages = new PrintWriter(System.err, true, UTF_8);
        String mainClass = compiler.compile(Compiler.read(sources), Path.of("/onyx/build"), messages);
        messages.flush();
        reply(mainClass == null ? 1 : 0);

        String[] args = nextJob().toArray(new String[0]);
        return entryPoint(Class.forName(mainClass, false, ClassLoader.getSystemClassLoader()), args);
    }

    static MethodHandle entryPoint(Class<?> type, String[] args) throws ReflectiveOperationException {
        Method main = type.getDeclaredMethod("main", String[].class);
        main.setAccessible(true);
        return MethodHandles.lookup().unreflect(main).asFixedArity().bindTo(args);
    }

    /** The next job's words, without the first: jobs always come as "compile", then "run". */
    private static List<String> nextJob() throws IOException {
        try (FileInputStream jobs = new FileInputStream("/onyx/jobs")) {
            // readAllBytes would seek, which a pipe cannot do.
            ByteArrayOutputStream job = new ByteArrayOutputStream();
            jobs.transferTo(job);
            List<String> words = List.of(job.toString(UTF_8).split("\0", -1));
            return words.subList(1, words.size() - 1);
        }
    }

    private static void reply(int status) throws IOException {
        try (FileOutputStream replies = new FileOutputStream("/onyx/replies")) {
            replies.write(new byte[] {(byte) ('0' + status), '\n'});
        }
    }
}

package onyx;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.PrintWriter;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.stream.Stream;

/** Starts before the code arrives, compiles it, and returns its main method, ready to call. */
public final class Launcher implements Callable<MethodHandle> {
    private static final Path BUILT = Path.of("/onyx/build/main-class");

    private final String[] job;

    /** Each of a call's cases gets a new JVM that is given its job at once, and compiles nothing. */
    public Launcher(String[] job) {
        this.job = job;
    }

    @Override
    public MethodHandle call() throws Exception {
        String mainClass = job.length > 0 ? Files.readString(BUILT) : build();
        String[] args = job.length > 0 ? Arrays.copyOfRange(job, 1, job.length) : nextJob().toArray(new String[0]);
        return entryPoint(Class.forName(mainClass, false, loaderFor(jars())), args);
    }

    private static String build() throws Exception {
        Compiler compiler = new Compiler();
        Rehearsal rehearsal = new Rehearsal(compiler);
        reply(0);
        rehearsal.start();
        List<String> sources = nextJob();
        rehearsal.finish();

        PrintWriter messages = new PrintWriter(System.err, true, UTF_8);
        String mainClass = compiler.compile(Compiler.read(sources), jars(), Path.of("/onyx/build"), messages);
        messages.flush();
        if (mainClass != null) {
            Files.writeString(BUILT, mainClass);
        }
        reply(mainClass == null ? 1 : 0);
        return mainClass;
    }

    private static List<Path> jars() throws IOException {
        Path listing = Path.of("/onyx/packages/classpath");
        return Files.exists(listing) ? Stream.of(Files.readString(listing).split(":")).map(Path::of).toList() : List.of();
    }

    /** The JVM's class path was settled before the packages were known. */
    private static ClassLoader loaderFor(List<Path> jars) throws IOException {
        if (jars.isEmpty()) {
            return ClassLoader.getSystemClassLoader();
        }
        List<URL> places = new ArrayList<>();
        List<String> names = new ArrayList<>();
        for (Path path : Stream.concat(Stream.of(Path.of("/onyx/build"), Path.of(".")), jars.stream()).toList()) {
            places.add(path.toUri().toURL());
            names.add(path.toString());
        }
        System.setProperty("java.class.path", String.join(":", names));
        ClassLoader loader = new URLClassLoader(places.toArray(new URL[0]), ClassLoader.getPlatformClassLoader());
        Thread.currentThread().setContextClassLoader(loader);
        return loader;
    }

    /** A call of the class's main method, on a new instance unless it is static. */
    static MethodHandle entryPoint(Class<?> type, String[] args) throws ReflectiveOperationException {
        Method method = findMain(type, String[].class).or(() -> findMain(type)).orElseThrow();
        method.setAccessible(true);
        MethodHandle main = MethodHandles.lookup().unreflect(method).asFixedArity();
        if (!Modifier.isStatic(method.getModifiers())) {
            Constructor<?> constructor = type.getDeclaredConstructor();
            constructor.setAccessible(true);
            MethodHandle instance = MethodHandles.lookup().unreflectConstructor(constructor)
                    .asType(MethodType.methodType(method.getDeclaringClass()));
            main = MethodHandles.collectArguments(main, 0, instance);
        }
        return method.getParameterCount() == 0 ? main : main.bindTo(args);
    }

    /** Looks in the class, then in its superclass and its interfaces. */
    private static Optional<Method> findMain(Class<?> type, Class<?>... parameters) {
        for (Method method : type.getDeclaredMethods()) {
            int modifiers = method.getModifiers();
            if (method.getName().equals("main") && method.getReturnType() == void.class
                    && Arrays.equals(method.getParameterTypes(), parameters)
                    && (Modifier.isStatic(modifiers) || !Modifier.isPrivate(modifiers))) {
                return Optional.of(method);
            }
        }
        return Stream.concat(Stream.ofNullable(type.getSuperclass()), Stream.of(type.getInterfaces()))
                .flatMap(parent -> findMain(parent, parameters).stream()).findFirst();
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

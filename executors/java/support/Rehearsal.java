package onyx;

import java.io.PrintWriter;
import java.io.Writer;
import java.lang.invoke.MethodHandle;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Compiles and runs a sample while the JVM waits, so that javac is hot when the code comes. */
public final class Rehearsal extends Thread {
    private static final int ROUNDS = 10, RUNS = 2;
    private static final String SAMPLE = """
            import java.util.*;
            import java.util.function.*;
            import java.util.stream.*;

            public class Sample {
                record Point(int x, int y, String name) implements Comparable<Point> {
                    public int compareTo(Point other) { return Integer.compare(x, other.x); }
                }

                enum Kind { ODD, EVEN }

                static class Box<T extends Comparable<T>> {
                    private final PriorityQueue<T> items = new PriorityQueue<>(Comparator.reverseOrder());

                    Optional<T> best(Predicate<? super T> test) { return items.stream().filter(test).max(Comparator.naturalOrder()); }
                }

                public static void main(String[] args) {
                    Map<String, List<Point>> groups = new HashMap<>();
                    for (int i = 0; i < 3; i++) {
                        groups.computeIfAbsent("n" + i % 2, key -> new ArrayList<>()).add(new Point(i, i, "p"));
                    }
                    List<Point> all = groups.values().stream().flatMap(List::stream).distinct()
                            .sorted(Comparator.comparing(Point::name).thenComparingInt(Point::y).reversed()).toList();
                    var counts = all.stream().collect(Collectors.groupingBy(
                            p -> p.x() % 2 == 0 ? Kind.EVEN : Kind.ODD, TreeMap::new, Collectors.counting()));
                    Map<Integer, Double> sums = all.stream().collect(Collectors.toMap(Point::x, p -> p.y() * 1.5, Double::sum));
                    String text = counts.entrySet().stream().sorted(Map.Entry.<Kind, Long>comparingByValue()).limit(2)
                            .map(e -> switch (e.getKey()) { case ODD -> "odd"; default -> e + "!"; })
                            .collect(Collectors.joining(", "));
                    int[] squares = IntStream.rangeClosed(1, 4).boxed().mapToInt(n -> n * n).toArray();
                    Deque<Integer> queue = new ArrayDeque<>(new HashSet<>(Arrays.asList(1, 2)));
                    long total = all.stream().collect(Collectors.summingLong(Point::x)) + Arrays.stream(squares).sum();
                    Box<Point> box = new Box<>();
                    all.forEach(box.items::add);
                    assert box.best(p -> p.x() > queue.size()).isEmpty() && sums.size() < total : all.get(0) + " " + total;
                    try (Scanner words = new Scanner(String.format("%d %.1f %s", 1, 2.0, new StringBuilder(text)))) {
                        assert words.nextInt() == 1 : "wrong " + text;
                    }
                }
            }
            """;

    private final Compiler compiler;
    private volatile boolean wanted = true;

    Rehearsal(Compiler compiler) {
        super(null, null, "rehearsal");
        this.compiler = compiler;
    }

    /** Run while the image is prepared, to learn which classes to archive. */
    public static void main(String[] unused) throws Exception {
        new Launcher(unused);
        new Rehearsal(new Compiler()).run();
    }

    /** Thread.interrupt would close the channel through which javac reads the JDK's classes. */
    void finish() throws InterruptedException {
        wanted = false;
        compiler.abandoned = true;
        join();
        compiler.abandoned = false;
    }

    @Override
    public void run() {
        try {
            Path output = Files.createDirectories(Path.of("/onyx/rehearsal"));
            Thread.sleep(50); // A call that is already waiting gains nothing from a rehearsal.
            for (int round = 0; round < ROUNDS && wanted; round++) {
                rehearse(output, round < RUNS);
            }
            if (wanted) {
                System.gc(); // Hands the heap back, so that a waiting JVM stays small.
            }
        } catch (Throwable error) {
            if (wanted) {
                throw new IllegalStateException("the rehearsal failed", error);
            }
        }
    }

    private void rehearse(Path output, boolean alsoRun) throws Throwable {
        List<Compiler.Source> sources = List.of(new Compiler.Source("Sample.java", SAMPLE));
        String name = compiler.compile(sources, List.of(), output, new PrintWriter(Writer.nullWriter()));
        if (!alsoRun || !wanted) {
            return;
        }
        try (URLClassLoader loader = new URLClassLoader(new URL[] {output.toUri().toURL()})) {
            MethodHandle main = Launcher.entryPoint(loader.loadClass(name), new String[0]);
            main.invokeExact();
        }
    }
}

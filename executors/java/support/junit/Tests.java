package onyx.junit;

import java.util.Arrays;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** The main class of a program that has JUnit's tests instead. The compiler fills in its classes. */
public final class Tests implements TestExecutionListener {
    private static final String NOT_THE_PROGRAMS = "(org\\.junit|junit|java|jdk|sun|onyx)\\..*";

    private int passed, failed, skipped;

    public static void main(String[] unused) {
        var classes = Arrays.stream("CLASSES".split(" ")).distinct().map(DiscoverySelectors::selectClass).toList();
        Tests tests = new Tests();
        LauncherFactory.create().execute(LauncherDiscoveryRequestBuilder.request().selectors(classes).build(), tests);
        System.out.printf("%d passed, %d failed, %d skipped%n", tests.passed, tests.failed, tests.skipped);
        System.exit(tests.failed > 0 || tests.passed + tests.skipped == 0 ? 1 : 0);
    }

    @Override
    public void executionSkipped(TestIdentifier test, String reason) {
        skipped++;
        System.out.println("SKIPPED " + test.getDisplayName() + ": " + reason);
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        switch (result.getStatus()) {
            case ABORTED -> executionSkipped(test, result.getThrowable().map(Throwable::getMessage).orElse(""));
            case FAILED -> {
                failed++;
                System.out.println("FAILED " + test.getDisplayName());
                result.getThrowable().ifPresent(Tests::show);
            }
            case SUCCESSFUL -> {
                if (test.isTest()) {
                    passed++;
                    System.out.println("PASSED " + test.getDisplayName());
                }
            }
        }
    }

    /** Prints an error, its causes, and of their stacks only the program's own frames. */
    private static void show(Throwable error) {
        for (int depth = 0; error != null && depth < 10; depth++, error = error.getCause()) {
            System.out.println((depth == 0 ? "  " : "  Caused by: ") + error);
            Arrays.stream(error.getStackTrace()).filter(frame -> !frame.getClassName().matches(NOT_THE_PROGRAMS))
                    .limit(10).forEach(frame -> System.out.println("    at " + frame));
        }
    }
}

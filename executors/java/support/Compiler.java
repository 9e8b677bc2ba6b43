package onyx;

import com.sun.source.util.JavacTask;
import com.sun.source.util.TaskEvent;
import com.sun.source.util.TaskListener;
import java.io.IOException;
import java.io.PrintWriter;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CancellationException;
import javax.lang.model.element.ExecutableElement;
import javax.lang.model.element.Modifier;
import javax.lang.model.element.TypeElement;
import javax.lang.model.type.TypeKind;
import javax.lang.model.util.ElementFilter;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.StandardLocation;
import javax.tools.ToolProvider;

/** javac inside this JVM. It takes any file name for any class, and finds the main method. */
final class Compiler {
    private static final List<String> OPTIONS = List.of("-proc:none", "-g", "-encoding", "UTF-8");

    private final JavaCompiler javac = ToolProvider.getSystemJavaCompiler();
    private final StandardJavaFileManager files = javac.getStandardFileManager(null, null, null);
    /** Ends a compilation that another thread has under way, between two of its steps. */
    volatile boolean abandoned;

    static final class Source extends SimpleJavaFileObject {
        private final String name;
        private final String code;

        Source(String name, String code) {
            super(URI.create(Path.of(name).toUri().toASCIIString()), Kind.SOURCE);
            this.name = name;
            this.code = code;
        }

        @Override
        public String getName() {
            return name;
        }

        @Override
        public CharSequence getCharContent(boolean ignoreEncodingErrors) {
            return code;
        }

        @Override
        public boolean isNameCompatible(String simpleName, Kind kind) {
            // A hyphen marks module-info and package-info, which only those files may be.
            return simpleName.contains("-") ? super.isNameCompatible(simpleName, kind) : true;
        }
    }

    /** A class that can be run. It is classic if it declares a static main(String[]) itself. */
    private record Candidate(String name, boolean inOtherFile, boolean classic, boolean nested, boolean isPublic) {
        /** The lower, the likelier it is the one meant. */
        int rank() {
            boolean calledMain = name.equals("Main") || name.endsWith(".Main");
            return (inOtherFile ? 16 : 0) + (classic ? 0 : 8) + (nested ? 4 : 0) + (isPublic ? 0 : 2)
                    + (calledMain ? 0 : 1);
        }
    }

    static List<Source> read(List<String> names) throws IOException {
        List<Source> sources = new ArrayList<>();
        for (String name : names) {
            sources.add(new Source(name, new String(Files.readAllBytes(Path.of(name)), "UTF-8")));
        }
        return sources;
    }

    /** Returns the class to run, or null after writing to {@code messages} why there is none. */
    String compile(List<Source> sources, List<Path> jars, Path output, PrintWriter messages) throws IOException {
        files.setLocationFromPaths(StandardLocation.CLASS_OUTPUT, List.of(output));
        files.setLocationFromPaths(StandardLocation.CLASS_PATH, jars);
        JavacTask task = (JavacTask) javac.getTask(messages, files, null, OPTIONS, null, sources);
        List<Candidate> candidates = new ArrayList<>();
        List<String> classes = new ArrayList<>();
        Set<Boolean> testsInOtherFile = new HashSet<>();
        task.addTaskListener(new TaskListener() {
            @Override
            public void started(TaskEvent event) {
                if (abandoned) {
                    throw new CancellationException();
                }
            }

            @Override
            public void finished(TaskEvent event) {
                if (event.getKind() == TaskEvent.Kind.ANALYZE && event.getTypeElement() != null) {
                    JavaFileObject file = event.getSourceFile();
                    search(event.getTypeElement(), !file.toUri().equals(sources.get(0).toUri()));
                }
            }

            private void search(TypeElement type, boolean inOtherFile) {
                List<ExecutableElement> mains = ElementFilter.methodsIn(task.getElements().getAllMembers(type))
                        .stream().filter(each -> isClassicMain(each) || isNewerMain(each, type)).toList();
                if (!mains.isEmpty()) {
                    String name = task.getElements().getBinaryName(type).toString();
                    boolean isPublic = type.getModifiers().contains(Modifier.PUBLIC);
                    boolean classic = mains.stream().anyMatch(
                            each -> isClassicMain(each) && each.getEnclosingElement().equals(type));
                    candidates.add(new Candidate(name, inOtherFile, classic, type.getNestingKind().isNested(), isPublic));
                }
                if (!type.getNestingKind().isNested() || type.getModifiers().contains(Modifier.STATIC)) {
                    classes.add(task.getElements().getBinaryName(type).toString()); // JUnit finds the inner ones.
                }
                if (!jars.isEmpty() && hasTests(type)) {
                    testsInOtherFile.add(inOtherFile);
                }
                ElementFilter.typesIn(type.getEnclosedElements()).forEach(inner -> search(inner, inOtherFile));
            }
        });
        if (!task.call()) {
            return null;
        }
        boolean codeHasMain = candidates.stream().anyMatch(each -> !each.inOtherFile());
        if (testsInOtherFile.contains(false) ? !codeHasMain : !testsInOtherFile.isEmpty() && candidates.isEmpty()) {
            // It needs JUnit, so it cannot be compiled ahead with the launcher.
            String runner = Files.readString(Path.of("/onyx/support/junit/Tests.java"));
            Source source = new Source("Tests.java", runner.replace("CLASSES", String.join(" ", classes)));
            return compile(List.of(source), jars, output, messages);
        }
        if (candidates.isEmpty()) {
            messages.println("error: no class has a `public static void main(String[] args)` to run");
            return null;
        }
        candidates.sort(Comparator.comparingInt(Candidate::rank));
        if (candidates.size() > 1 && !candidates.get(1).inOtherFile()
                && candidates.get(1).classic() == candidates.get(0).classic()) {
            messages.println("note: several classes have a main method; running " + candidates.get(0).name());
        }
        return candidates.get(0).name();
    }

    private static boolean hasTests(TypeElement type) {
        return type.getSuperclass().toString().equals("junit.framework.TestCase")
                || type.getEnclosedElements().stream().flatMap(each -> each.getAnnotationMirrors().stream())
                        .anyMatch(each -> each.getAnnotationType().toString().matches("org\\.junit\\..*Test\\w*"));
    }

    private static boolean isClassicMain(ExecutableElement method) {
        return isMain(method) && method.getModifiers().contains(Modifier.STATIC) && !method.getParameters().isEmpty();
    }

    /** Whether it is one of the forms that Java 25 added: not static, or without parameters. */
    private static boolean isNewerMain(ExecutableElement method, TypeElement type) {
        Set<Modifier> modifiers = method.getModifiers();
        boolean canBeMade = !type.getModifiers().contains(Modifier.ABSTRACT) && type.getKind().isClass();
        return Runtime.version().feature() >= 25 && isMain(method) && !modifiers.contains(Modifier.PRIVATE)
                && (modifiers.contains(Modifier.STATIC) || canBeMade);
    }

    private static boolean isMain(ExecutableElement method) {
        return method.getSimpleName().contentEquals("main")
                && method.getReturnType().getKind() == TypeKind.VOID
                && method.getParameters().size() <= 1
                && method.getParameters().stream().allMatch(
                        each -> each.asType().toString().matches("java.lang.String(\\[]|\\.{3})"));
    }
}

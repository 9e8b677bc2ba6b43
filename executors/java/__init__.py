import re

from onyx import Executor

NOT_CODE = re.compile(r'//.*|/\*(?s:.*?)(?:\*/|\Z)|"""(?s:.*?)(?:"""|\Z)|"(?:\\.|[^"\\\n])*"?')
PUBLIC_TYPE = re.compile(
    r"^public\s+(?:(?:final|abstract|sealed)\s+)?(?:class|enum|interface|record)\s+(\w{1,60})",
    re.MULTILINE,
)


class Java(Executor):
    name = "java"
    description = "any class name, assertions on; runs tests if there is no main"
    source = "Main.java"
    support = "support"
    launcher = ("sh", "/onyx/support/start.sh")
    compile = ("compile", "Main.java")
    companions = (".java",)
    run = ("run",)
    case_command = (*launcher, *run)
    installer = "maven"
    products = ("**/target/*classes/", "**/target/maven-*/", "**/target/generated-*sources/")
    leftovers = {
        "caches": ".gradle",
        "builds": "*.class",
        "outputs": "target",
        "manifests": "pom.xml",
        "scratch": r"hsperfdata_\w+/|(.*/)?pom\.xml$",
    }
    symptoms = {
        "no_network": "UnknownHostException",
        "no_stdin": r"Scanner\.(?:throwFor|nextLine)",
        "no_thread": "unable to create native thread",
        "no_command": r'Cannot run program "([\w.+-]+)"',
        "no_file": r"(?:FileNotFound|NoSuchFile)Exception(?:: ([^\n(]{1,300}))?",
        "writing": r"OutputStream|Writer\(|FileWriter",
        "reading": "FileInputStream|FileReader",
    }
    suggest_on = {
        "17": [
            "Setting a Security Manager is not supported",
            r"UnsupportedOperationException\s+at java.base/java.lang.Thread.stop",
            r"symbol: +method (suspend|resume|countStackFrames)\(\)\s+location: .*Thread",
            r"((get|remove)(First|Last)|reversed)\(\).* in (List|SequencedCollection)",
            # A build's plug-ins and a test's libraries often know only the JDKs of their time.
            r"NoSuch(Method|Field)Error: .{0,200}com\.sun\.tools\.javac",
            "is not supported by the current version of Byte Buddy",
        ]
    }
    self_test = (
        "class Answer { public static void main(String[] a) { System.out.println(6 * 7); } }"
    )

    def source_for(self, code: str) -> str:
        # Only messages depend on this. The launcher takes any name and finds `main` by itself.
        public = PUBLIC_TYPE.search(NOT_CODE.sub(" ", code))
        return f"{public[1]}.java" if public else self.source

"""Java's libraries and Maven's plug-ins, through Maven."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

from onyx import Installer
from onyx.installer.imports import Imports
from onyx.installer.project import Manifests, Order, Wish
from onyx.installer.site import OwnSetup, Site

_MOST_PLACEHOLDERS = 1000
_GOAL = r"(?<= )(?:clean|package|verify|install|site|[a-z][\w-]+:[a-z][\w-]+)(?!\S)"
_TEXT = r'//[^\n]*+|/\*(?:[^*]|\*(?!/))*+|"""(?:[^"]|"(?!""))*+(?:""")?'
_NO_GRADLE = r"\bgradlew?: (?:command )?not found|gradle-wrapper|org.gradle.wrapper"
_WITHOUT_GRADLE = {
    "shell": True,
    "packages": ["org.junit.jupiter:junit-jupiter"],
    "code": "javac -d /tmp/classes $(find src -name '*.java') && java "
    "org.junit.platform.console.ConsoleLauncher execute --scan-classpath --disable-banner "
    "--disable-ansi-colors -cp /tmp/classes:src/main/resources:src/test/resources",
}


class Central(Site):
    exactly = ":"
    package_url = r"maven2/(.+)/([^/]+)/[^/]+\.(?:pom|jar)$"

    def own_setup(self, mirror: str) -> OwnSetup:
        own = _maven_settings()
        mirrors = own.iterfind("{*}mirrors/{*}mirror")
        for_central = (
            m
            for m in mirrors
            if re.search(r"(^|,)(central|\*|external:\*)(,|$)", _field(m, "mirrorOf"))
        )
        proxies = (p for p in own.iterfind("{*}proxies/{*}proxy") if _field(p, "active") != "false")
        mirror = mirror or next((_mirror_url(each, own) for each in for_central), "")
        proxy = next(
            (f"http://{_login(p)}{_field(p, 'host')}:{_field(p, 'port') or 8080}" for p in proxies),
            None,
        )
        return OwnSetup([mirror], proxy)

    def spec_at(self, url: str) -> str | None:
        path, _, version = (super().spec_at(url) or "").partition(":")
        group, _, artifact = path.rpartition("/")
        return f"{group.replace('/', '.')}:{artifact}:{version}" if group else None


class MavenProject(Manifests):
    def order(self, wish: Wish) -> Order:
        sources = wish.sources
        order = Order(sources.folder, sources.copies(self.readable), is_locked=True)
        if "pom.xml" not in sources:
            order.leave_out("what Gradle would get", "name each as group:artifact:version")
        # A profile can depend on whether some file is there.
        others = (path for path in sources.paths if not re.search(r"\.java$|^\.|/\.", path))
        order.placeholders = dict.fromkeys(sorted(others, key=len)[:_MOST_PLACEHOLDERS], b"")
        for path in sources.at("").matching(r"(?:.*/)?(?:pom|\.mvn/extensions)\.xml"):
            _add_names(order, path)
        for path in sources.matching(r"(?:.*/)?pom\.xml"):
            # Maven picks its test provider only once it has a test.
            for kind, name in ("main", "Placeholder"), ("test", "PlaceholderTest"):
                place = f"{sources.folder}{path.removesuffix('pom.xml')}src/{kind}/java/{name}.java"
                order.placeholders[place] = f"public class {name} {{}}\n".encode()
        lines = " ".join(re.findall(r"\bmvnw?( [^;&|\n]*)", wish.script))
        order.variables = wish.users | {
            "goals": " ".join(sorted(set(re.findall(_GOAL, lines)))),
        }
        return order


class JavaImports(Imports):
    suffixes = (".java",)

    def found(self, code: str, *, script: bool) -> Iterable[str]:
        """For each import, the longest well-known name that it starts with."""
        code = code if script else re.sub(_TEXT, " ", code)
        for name in re.findall(r"\bimport\s++(?:static\s++)?([\w.]{1,200})", code):
            parts = name.split(".")
            prefixes = (".".join(parts[:n]) for n in range(len(parts), 0, -1))
            yield next(filter(self.providers.__contains__, prefixes), "")

    def own_files(self, name: str) -> str:
        return rf"/{name.replace('.', '/')}/\w+\.java$"


class Maven(Installer):
    name, example = "maven", "junit:junit:4.13.2"
    urls = ("https://repo.maven.apache.org/maven2/",)
    requirement = r"(\w[\w.-]*:\w[\w.-]*)(?::\w[\w.+-]*)?"
    commands = ("mvn", "mvnw")
    scripts = ("steps.sh", "Helper.java", "plugin.xml")
    symptoms = {
        "progress": r"Downloading from \S+ \S+",
        "error": r"\[ERROR\] +\w",
        "unknown": "Could not find|could not be resolved",
        "wrong_hash": "Checksum validation",
        "no_import": r"package ([\w.]{1,200}) does not exist",
        "not_installed": "could not be resolved|No plugin found for prefix",
    }
    site = Central(urls, "maven_repository")
    project = MavenProject(
        ["pom.xml"],
        top=r"build\.gradle(?:\.kts)?",
        others=r"\.mvn/(?:extensions\.xml|\w+\.config|wrapper/.*\.properties)",
    )
    imports = JavaImports(Path(__file__).with_name("imports.toml"))

    def variables(self, gate: str, authority: str) -> Mapping[str, str]:
        return {"MVNW_REPOURL": gate}

    def hint_for(self, output: str) -> str | None:
        if not re.search(_NO_GRADLE, output):
            return None
        return (
            "Gradle does not run here, though Maven does. Add each dependency to `packages` as "
            f"group:artifact:version, and call again with {json.dumps(_WITHOUT_GRADLE)}."
        )


def _add_names(order: Order, path: str) -> None:
    """Adds every artifact that the file names, such as a parent, a plug-in or a dependency."""
    try:
        project = ElementTree.fromstring(order.files[path])
    except (ElementTree.ParseError, ValueError, LookupError):
        order.is_unread = True  # Maven may read it, or it is a test's fixture.
        return
    order.own.add(_coordinates(project, _field(project, "parent/{*}groupId")))
    named = (each for each in project.iterfind(".//{*}artifactId/..") if each is not project)
    order.add_names(path, (_coordinates(each) for each in named if "exclu" not in each.tag))


def _coordinates(element: ElementTree.Element, group: str = "org.apache.maven.plugins") -> str:
    return f"{_field(element, 'groupId') or group}:{_field(element, 'artifactId')}"


def _maven_settings() -> ElementTree.Element:
    try:
        return ElementTree.parse(Path.home() / ".m2/settings.xml").getroot()
    except (OSError, ElementTree.ParseError):
        return ElementTree.Element("settings")


def _mirror_url(mirror: ElementTree.Element, settings: ElementTree.Element) -> str:
    servers = settings.iterfind("{*}servers/{*}server")
    login = next(
        (_login(each) for each in servers if _field(each, "id") == _field(mirror, "id")), ""
    )
    return _field(mirror, "url").replace("//", f"//{login}", 1)


def _login(element: ElementTree.Element) -> str:
    user, password = (quote(_field(element, key), safe="") for key in ("username", "password"))
    return f"{user}:{password}@" if user else ""


def _field(element: ElementTree.Element, name: str) -> str:
    return element.findtext(f"{{*}}{name}", "").strip()

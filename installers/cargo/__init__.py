"""Rust's crates, through Cargo."""

import json
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from onyx import Installer
from onyx.installer.imports import Imports
from onyx.installer.project import Manifests, Order, Wish
from onyx.installer.site import OwnSetup, Site, environment
from onyx.installer.sources import Sources

_FEATURES = r"\[[\w+, -]*\]"
_VERSIONS = r"@[\d^~<>=*][\w.^~<>=*+, -]*"
_TEXT = r"""//[^\n]*+ | /\*(?:[^*]|\*(?!/))*+ | '\\?"' | "(?:\\.|[^"\\])*+"?"""
_FILES = "https://static.crates.io/crates"
_TARGET = r"(?:.*/)?(?:lib|main|build|(?:bin|tests|examples|benches)/[^/]+)\.rs"
# Nothing is made of it that could later be taken for the project's own.
_PLACEHOLDER = b'#[cfg(not(onyx_link))] compile_error!("a placeholder"); fn main() {}'


class CratesIo(Site):
    pages = r"config\.json"
    package_url = r"(?:crates|\d|3/\w|[\w-]{2}/[\w-]{2})/([\w-]+)(?:/(\d[^/]*)/|$)"

    def own_setup(self, mirror: str) -> OwnSetup:
        config, variables = _cargo_config(), environment()
        name = config.get("source", {}).get("crates-io", {}).get("replace-with")
        own = config.get("source", {}).get(name, {}).get("registry", "")
        own = own or config.get("registries", {}).get(name, {}).get("index", "")
        index = mirror or (own if own.startswith("sparse+") else "")
        http = config.get("http", {})
        return OwnSetup(
            [index.removeprefix("sparse+")],
            variables.get("cargo_http_proxy") or http.get("proxy"),
            variables.get("cargo_http_cainfo") or http.get("cainfo"),
        )

    def as_public(self, page: bytes, mirror: str) -> bytes:
        return json.dumps({"dl": _FILES}).encode()

    def page_of(self, url: str) -> str | None:
        return "config.json"

    def locate(self, url: str, page: bytes, source: str) -> str | None:
        if not (wanted := re.fullmatch(rf"{_FILES}/([\w-]+)/([\w.+%-]+)/download", url)):
            return None
        crate, template = wanted[1], str(json.loads(page)["dl"])
        short = {1: "1", 2: "2", 3: f"3/{crate[0]}"}
        prefix = short.get(len(crate), f"{crate[:2]}/{crate[2:4]}")
        template += "" if "{" in template else "/{crate}/{version}/download"
        return template.format(
            crate=crate, version=wanted[2], prefix=prefix, lowerprefix=prefix.lower()
        )


class CargoProject(Manifests):
    def order(self, wish: Wish) -> Order:
        sources = wish.sources.workspace(_members)
        order = Order(
            sources.folder, sources.copies(self.readable), is_locked="Cargo.lock" in sources
        )
        top = sources.at("")
        for path in top.matching(r"(?:.*/)?Cargo\.toml"):
            try:
                data = top.toml(path)
                order.add_names(path, _from_the_registry(data))
                order.own.add(data.get("package", {}).get("name", ""))
            except (ValueError, TypeError, AttributeError):
                order.is_unread = True  # Cargo may read it, or it is a test's fixture.
        manifests = b"".join(order.files.values()).decode(errors="replace")
        stated = tuple(name.lstrip("./") for name in re.findall(r'"([^"\n]+\.rs)"', manifests))
        targets = (p for p in sources.paths if re.fullmatch(_TARGET, p) or p.endswith(stated))
        order.placeholders = dict.fromkeys(targets, _PLACEHOLDER)
        flags = re.findall(r"--(?:workspace|all-features|release)\b", wish.script)
        order.variables = wish.users | {"flags": " ".join(sorted(set(flags)))}
        return order


class RustImports(Imports):
    suffixes = (".rs",)

    def found(self, code: str, *, script: bool) -> Iterable[str]:
        """The first names of paths, but for modules that the program declares or brings in."""
        code = code if script else re.sub(_TEXT, " ", code, flags=re.VERBOSE | re.DOTALL)
        uses = re.findall(r"\b(?:use|extern\s++crate)\s++(?:::)?(\w++)([^;]*+)", code)
        local = {word for _, rest in uses for word in re.findall(r"\w+", rest)}
        paths = set(re.findall(r"(?<![\w:.])(\w++)::(?!<)", code)) - local
        return (paths | {first for first, _ in uses}) - set(re.findall(r"\bmod\s++(\w+)", code))

    def own_files(self, name: str) -> str:
        return rf"/{name}(\.rs|/mod\.rs)$"


class Cargo(Installer):
    name, example = "cargo", "serde[derive]@1"
    urls = ("https://index.crates.io/", f"{_FILES}/")
    requirement = rf"([a-z][\w-]*)(?:{_FEATURES})?(?:{_VERSIONS})?(?:{_FEATURES})?"
    commands = ("cargo",)
    symptoms = {
        "progress": r"(?:Downloading|Downloaded|Compiling) [\w-]+ v[\d.]+",
        "error": r"error|candidate versions|(package `.*` )?depends on|\s+(unable|failed) to"
        r"|  (?!Down)\S",
        "unknown": "no matching package|failed to select a version|could not be found in registry",
        "wrong_hash": "checksum for |verify the checksum",
        "no_package": r"(?:undeclared crate or module|unlinked crate|find crate for|missing crate) "
        r"`(\w{1,64})`",
        "not_installed": "failed to get `.*` as a dependency|failed to download",
    }
    site, project = CratesIo(urls, "cargo_registry"), CargoProject(["Cargo.toml", "Cargo.lock"])
    imports = RustImports(Path(__file__).with_name("imports.toml"))

    def variables(self, gate: str, authority: str) -> Mapping[str, str]:
        patient = {"CARGO_HTTP_TIMEOUT": "600", "CARGO_HTTP_MULTIPLEXING": "false"}
        return {"CARGO_HTTP_PROXY": gate, "CARGO_HTTP_CAINFO": authority, **patient}


def _from_the_registry(data: Any) -> Iterator[str]:
    for table in data, data.get("workspace", {}), *data.get("target", {}).values():
        for section in (table[key] for key in table if key.endswith("dependencies")):
            for name, given in section.items():
                entry = given if isinstance(given, dict) else {}
                if not entry.keys() & {"path", "workspace"}:
                    yield entry.get("package", name)


def _members(sources: Sources) -> list[str]:
    listed = sources.toml("Cargo.toml").get("workspace", {}).get("members", ())
    return sources.folders("Cargo.toml", listed)


def _cargo_config() -> Any:
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    for name in "config", "config.toml":
        with suppress(OSError, ValueError):
            return tomllib.loads((home / name).read_text("utf-8-sig"))
    return {}

"""PyPI's packages, as prebuilt wheels."""

import configparser
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from platformdirs import user_config_path

from onyx.config.schema import PackageSettings
from onyx.installers.installer import HostSetup, Installer, options_in

_CONDITION = r"(?:===?|~=|!=|<=?|>=?)[\w.*+!-]+"

# pip, unable to start a process: --only-binary alone lets it build what a wheel names by URL.
_WHEELS_ONLY = """
import runpy, sys
def refuse_processes(event, _):
    if event == "subprocess.Popen":
        raise PermissionError("Onyx installs wheels only and builds nothing from source")
sys.addaudithook(refuse_processes)
runpy.run_module("pip", run_name="__main__", alter_sys=True)
"""
_INSTALL = """
[ ! -s certificates.pem ] || export PIP_CERT="$PWD/certificates.pem"
python3 wheels_only.py install --only-binary=:all: --target=$draft --no-cache-dir --no-input \
  --disable-pip-version-check --progress-bar=off --retries=2"""


class Pip(Installer):
    name, registry, examples = "pip", "PyPI", '"pandas" or "numpy==2.2.*"'
    requirement = rf"([a-z0-9][\w.-]*)(?:\[[\w.,-]+\])?(?:{_CONDITION}(?:,{_CONDITION})*)?"
    script = f'{_INSTALL} -- "$@"'
    probe = f'{_INSTALL} --dry-run --python-version="$version" -- "$@"'
    files = {"wheels_only.py": _WHEELS_ONLY}
    progress = r"(?:Collecting|Installing collected) [\w.-]+"
    error, unreachable, unknown = "ERROR", r"Retrying \(|SSLError|CERT", "No matching distribution"

    def canonical(self, name: str) -> str:
        return re.sub(r"[-_.]+", "-", name).lower()

    def tidy(self, spec: str) -> str:
        return re.sub(r" ?([=<>~!,]) ?", r"\1", spec.strip())

    def host_setup(self, settings: PackageSettings, environment: Mapping[str, str]) -> HostSetup:
        own = _pip_conf() | options_in(environment, "pip_")
        extras = own.get("extra-index-url", "").split()
        trusted = own.get("trusted-host", "").split()
        if (chosen := urlsplit(settings.pip_index or "")).scheme == "http":
            trusted.append(chosen.hostname or "")  # pip would pass over it in silence.
        variables = {
            "PIP_INDEX_URL": settings.pip_index or own.get("index-url", ""),
            "PIP_EXTRA_INDEX_URL": " ".join(url for url in extras if url.startswith("http")),
            "PIP_TRUSTED_HOST": " ".join(trusted),
        }
        certificates = own.get("cert") or environment.get("requests_ca_bundle")
        return HostSetup(variables, own.get("https-proxy") or own.get("proxy"), certificates)


def _pip_conf() -> dict[str, str]:
    home, own = Path.home(), user_config_path("pip", appauthor=False, roaming=True)
    places = [Path("/etc/pip.conf"), home / ".pip/pip.conf", home / ".config/pip/pip.conf"]
    places += [own / "pip.conf", own / "pip.ini", Path(os.environ.get("PIP_CONFIG_FILE", ""))]
    parser = configparser.RawConfigParser(strict=False)
    with suppress(configparser.Error, UnicodeError):
        parser.read(places, encoding="utf-8-sig")
    sections = filter(parser.has_section, ["global", "install"])
    return {key.replace("_", "-"): value for each in sections for key, value in parser.items(each)}

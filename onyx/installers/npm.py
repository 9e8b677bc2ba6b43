"""npm's packages, without their install scripts."""

from collections.abc import Mapping
from pathlib import Path

from onyx.config.schema import PackageSettings
from onyx.installers.installer import HostSetup, Installer, options_in


class Npm(Installer):
    name, registry, examples = "npm", "npm", '"lodash" or "lodash@4"'
    requirement = r"((?:@\w[\w.-]*/)?[a-z0-9][\w.-]*)(?:@[\w^~<>=*][\w.^~<>=*|+ -]*)?"
    script = """
        [ ! -s certificates.pem ] || export NODE_EXTRA_CA_CERTS="$PWD/certificates.pem"
        npm install --prefix=$draft --ignore-scripts --git=/bin/false --no-audit --no-fund \
          --no-update-notifier --fetch-retries=0 -- "$@"
        ln -s node_modules/.bin $draft/bin
    """
    links = {"node_modules": "/onyx/packages/node_modules"}
    error, unknown = "npm (ERR!|error)", "E404|ETARGET"
    unreachable = "ECONN|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|CERT"

    def host_setup(self, settings: PackageSettings, environment: Mapping[str, str]) -> HostSetup:
        own = _npmrc() | options_in(environment, "npm_config_")
        variables = {"NPM_CONFIG_REGISTRY": settings.npm_registry or own.get("registry", "")}
        certificates = own.get("cafile") or environment.get("node_extra_ca_certs")
        return HostSetup(variables, own.get("https-proxy") or own.get("proxy"), certificates)


def _npmrc() -> dict[str, str]:
    try:
        lines = (Path.home() / ".npmrc").read_text("utf-8-sig", "replace").splitlines()
    except OSError:
        return {}
    pairs = (line.partition("=") for line in lines)
    return {key.strip(): value.strip(' "') for key, _, value in pairs}

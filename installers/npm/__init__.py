"""npm's packages, through npm, pnpm and Yarn."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from onyx import Installer
from onyx.installer.imports import Imports

from .project import PACKAGE, NodeProject
from .site import Npmjs

_IMPORT = rf"""\b(?:require\s*+\(|import\s*+\(?|from)\s*+\\?['"`]({PACKAGE})[\w./-]*+\\?['"`]"""
# What only looks like an import: comments, strings, and TypeScript's imports of types.
_TEXT = r"""
    //[^\n]*+ | /\*(?:[^*]|\*(?!/))*+
    | \bimport\s++type\s[^'";]*+ | '(?:\\.|[^'\n])*+'? | "(?:\\.|[^"\n])*+"? | `(?:\\.|[^`])*+`?
"""
_NO_ADDON = (
    r"Cannot find module '[^'\n]{1,300}\.node'|Could not locate the bindings file"
    r"|No native build was found|Could not find (?:Chrome|Chromium)|Executable doesn't exist at"
)


class NodeImports(Imports):
    suffixes = (".js", ".cjs", ".mjs", ".ts", ".cts", ".mts")

    def found(self, code: str, *, script: bool) -> Iterable[str]:
        return re.findall(_IMPORT if script else f"{_IMPORT} | {_TEXT}", code, re.VERBOSE)

    def own_files(self, name: str) -> str:
        return rf"/node_modules/{re.escape(name)}(/|\.js$)"


class Npm(Installer):
    name, example = "npm", "zod@3"
    urls = ("https://registry.npmjs.org/", "https://registry.yarnpkg.com/")
    requirement = r"((?:@\w[\w.-]*/)?[a-z0-9][\w.-]*)(?:@[\w^~<>=*][\w.^~<>=*|+ -]*)?"
    commands = ("npm", "npx", "pnpm", "yarn")
    symptoms = {
        "error": r"npm (ERR!|error)(?!.*log of this run)|.?ERR_PNPM|error |.*YN00(?!00|13|07)",
        "unknown": "E404|ETARGET|_404",
        "wrong_hash": "INTEGRITY|Integrity check|YN0018",
        "by_url": "EALLOW(REMOTE|GIT)",
        "no_import": r"Cannot find (?:module|package) '([^./'][^']{0,100})'",
        "not_installed": r"npm (?:error|ERR!) code E(?:AI|NOTF)",
    }
    site, project = Npmjs(urls, "npm_registry"), NodeProject()
    imports = NodeImports(Path(__file__).with_name("imports.toml"))

    def variables(self, gate: str, authority: str) -> Mapping[str, str]:
        proxies = ["npm_config_https_proxy", "pnpm_config_https_proxy", "YARN_HTTPS_PROXY"]
        proxies += ["npm_config_proxy", "pnpm_config_http_proxy", "YARN_HTTP_PROXY"]
        trusting = ("NODE_EXTRA_CA_CERTS", "pnpm_config_cafile")
        quiet = ("npm_config_audit", "npm_config_fund", "npm_config_update_notifier")
        settings = dict.fromkeys(quiet, "false") | dict.fromkeys(trusting, authority)
        return settings | dict.fromkeys(proxies, gate)

    def tidy(self, spec: str) -> str:
        """Takes a well-known package's file, such as csv-parse/sync, for the package."""
        inside = re.fullmatch(rf"({PACKAGE})(?:/\w[\w-]*+)++", spec := spec.strip())
        return inside[1] if inside and inside[1] in self.imports.providers else spec

    def hint_for(self, output: str) -> str | None:
        if not re.search(_NO_ADDON, output):
            return None
        return (
            "That package's native part could not be built, or is downloaded from elsewhere than "
            "the registry. Use one that ships prebuilt, such as @napi-rs/canvas or sharp."
        )

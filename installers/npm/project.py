"""Which of a Node project's files its package manager needs, and which manager that is."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from posixpath import normpath

from semantic_version import NpmSpec, Version

from onyx.installer.project import Manifests, Order, Toolchain, Wish
from onyx.installer.sources import Sources, without_logins

PACKAGE = r"(?:@[\w.-]++/)?[\w.-]++"
ALIAS = rf"npm:(?![\d^~])({PACKAGE})"

_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
_OWNERS = _LOCKS | {"pnpm-workspace.yaml": "pnpm"}
_FOR_TOOLS = "|".join([*map(re.escape, _OWNERS), r"\.yarnrc\.yml|\.npmrc|patches/.+\.(patch|diff)"])
_SECTIONS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_ELSEWHERE = r"(git|https?|ssh|github|gitlab|bitbucket|gist)[:+@]|[\w-][\w.-]*/[\w.-]+(#|$)"
_SETTINGS = re.compile(r"\.npmrc$|\.yarnrc\.yml$")
_TOKEN = re.compile(
    rb"""((?:npmAuth\w+"?:|(?:_auth\w*|_password) *=) *)("[^"\n]*"|'[^'\n]*'|\S+)"""
)
_PLUGIN = b"module.exports = { name: __filename, factory: () => ({}) };"


class NodeProject(Manifests):
    def __init__(self) -> None:
        super().__init__(["package.json"], others=rf"\.nvmrc|\.node-version|{_FOR_TOOLS}")

    def toolchain(self, sources: Sources) -> list[Toolchain]:
        stated = [(name, sources.text(name).strip()) for name in (".nvmrc", ".node-version")]
        wishes = [(name, each[1]) for name, text in stated if (each := re.match(r"v?(\d+)", text))]
        wishes += [("package.json", sources.json("package.json").get("engines", {}).get("node"))]
        return [Toolchain(name, text, partial(_accepts, text)) for name, text in wishes if text]

    def order(self, wish: Wish) -> Order:
        sources, top = wish.sources.workspace(_members), wish.sources.at("")
        order = Order(sources.folder, sources.copies(_FOR_TOOLS), may_stray=True)
        for path in filter(_SETTINGS.search, order.files):
            order.files[path] = _TOKEN.sub(rb"\1eDp4", order.files[path])  # That is x:x in Base64.
        folders = [sources.folder, *_members(sources)]
        for folder in folders:  # It grows on the way.
            local = _add_manifest(order, top.at(folder), wish.overridden)
            folders += [each for each in local if each not in folders]
        every_text = b"".join(text for path, text in order.files.items() if "lock" not in path)
        order.names |= set(re.findall(ALIAS, every_text.decode(errors="replace")))
        plugins = (path for path in sources.paths if ".yarn/plugins/" in path)
        order.placeholders |= dict.fromkeys(plugins, _PLUGIN)

        package = sources.json("package.json").get("packageManager", "")
        chosen = dict(re.findall(r"^(npm|pnpm|yarn)@(\d[\w.-]*)", package))
        owners = [*chosen, *(tool for name, tool in _OWNERS.items() if name in sources)]
        named = [tool for tool in ("pnpm", "yarn", "npm") if tool in wish.commands]
        manager = [*(tool for tool in named if tool in owners), *owners, *named, "npm"][0]
        tools = {tool: chosen.get(tool) or _usual(tool, sources) for tool in [*named, manager]}
        order.is_locked = any(name in sources for name in _LOCKS)
        order.tools = {"npm", "pnpm", "yarn", "@yarnpkg/cli-dist", "node-gyp"}
        manager = "berry" if manager == "yarn" and tools["yarn"][0] != "1" else manager
        # These two hide packages from a Node that they have not started, or that runs at the top.
        is_plain = manager == "berry" and (
            "yarn" not in named or {"node", "npm", "npx"} & wish.commands
        )
        order.variables = {
            "manager": manager,
            "plain": "yes"
            if is_plain or (wish.for_program and manager in ("berry", "pnpm"))
            else "",
            "tools": " ".join(sorted(_spec(*each) for each in tools.items() if each[1])),
        }
        return order


def _members(sources: Sources) -> list[str]:
    """The folders of a workspace's packages."""
    own = sources.json("package.json").get("workspaces", [])
    pnpms = re.search(r"(?m)^packages:(.*(?:\n(?!\w).*)*)", sources.text("pnpm-workspace.yaml"))
    listed = re.findall(r"[\w.*!@][\w./*@-]*", re.sub("#.*", "", pnpms[1])) if pnpms else []
    return sources.folders(
        "package.json",
        [*listed, *(own["packages"] if "packages" in own and isinstance(own, dict) else own)],
    )


def _add_manifest(order: Order, sources: Sources, overridden: Mapping[str, str]) -> list[str]:
    """Adds a package.json without its scripts, or what the gate would refuse.

    Returns the folders that it depends on.
    """
    data, folders = sources.json("package.json"), list[str]()
    data.pop("scripts", None)
    order.own.add(data.get("name", ""))
    for section in *_SECTIONS, "overrides", "resolutions":
        for name, wanted in list(data.get(section, {}).items()):
            local = re.fullmatch(r"(?:file:|link:|portal:|(?=\.))(.*)", wanted := str(wanted))
            folders += (found := sources.folders("package.json", [local[1]]) if local else [])
            if (local and not found) or re.match(_ELSEWHERE, wanted):
                del data[section][name]
                order.leave_out(name)
            elif section in _SECTIONS and not (local or re.match("(workspace|npm):", wanted)):
                order.names.add(name)
                data[section][name] = overridden.get(name, f"{name}@{wanted}")[len(name) + 1 :]
    commands = data.get("bin", {})
    for target in [commands] if isinstance(commands, str) else commands.values():
        if not (place := normpath(sources.folder + target)).startswith(("..", "/")):
            order.placeholders[place] = b""  # No link is made to a command that is not there.
    # By this, the script knows a copy that a tool has made of the folder.
    marked = data | {"onyx:folder": f"./{sources.folder}"}
    order.files[f"{sources.folder}package.json"] = without_logins(json.dumps(marked).encode())
    return folders


def _usual(tool: str, sources: Sources) -> str:
    """The version of a tool that fits the project's lock. npm is the image's."""
    if tool == "pnpm":
        form = re.match(r"lockfileVersion: '?(\d)", sources.text("pnpm-lock.yaml"))
        return {"5": "7", "6": "8"}.get(form[1] if form else "", "10")
    if tool == "yarn":
        own = re.search(r"yarnPath: .{0,200}yarn-(\d[\d.]+\d)", sources.text(".yarnrc.yml"))
        is_berry = "__metadata:" in sources.text("yarn.lock") or ".yarnrc.yml" in sources
        return own[1] if own else "4" if is_berry else "1"
    return ""


def _spec(tool: str, version: str) -> str:
    return f"{'@yarnpkg/cli-dist' if tool == 'yarn' and version[0] != '1' else tool}@{version}"


def _accepts(wanted: str, version: str) -> bool:
    with suppress(ValueError):
        stated = re.findall(rf"(?<![\d.]){version}(?:\.\d+){{1,2}}", wanted)
        spec = NpmSpec(re.sub(r"(?<=[<>=^~]) +", "", wanted))
        return any(Version.coerce(each) in spec for each in [f"{version}.99", *stated])
    return True

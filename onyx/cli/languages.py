"""onyx languages"""

from onyx.cli.common import load_catalog
from onyx.util.units import show_size


def languages() -> None:
    """List every language, with its origin, image, version and limits."""
    catalog = load_catalog()
    for language in catalog:
        limits, settings = language.limits, language.settings
        facts = {
            "aliases": ", ".join(language.executor.aliases),
            "origin": "bundled" if language.is_bundled else language.origin,
            "image": settings.dockerfile or language.image.base,
            "version": language.version or "unknown",
            "also": ", ".join(language.versions),
            "system": ", ".join(language.image.extras.system),
            "limits": f"{limits.cpus:g} CPU, {show_size(limits.memory)} memory, "
            f"{limits.processes} processes, {show_size(limits.disk)} disk, "
            f"{limits.timeout:g} s (at most {limits.max_timeout:g})",
            "network": settings.network,
            "granted": ", ".join(settings.grant),
        }
        print(language.name, *(f"  {key:9}{fact}" for key, fact in facts.items() if fact), sep="\n")
    print(f"\nYour own go in {catalog.directory}")

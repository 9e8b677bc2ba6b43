"""Says in plain words why a package manager has failed."""

import re
from collections.abc import Sequence

from onyx.languages.language import Language
from onyx.model import BadRequest
from onyx.util.words import last_match, short_list, without_passwords

TOO_LARGE = "it takes more than `largest` under [packages] allows."

_BY_GIT = r"git (ls-remote|clone|fetch)|transport '\w+' not allowed"


def failure(language: Language, said: str, refused: Sequence[str]) -> BadRequest:
    """Why a set could not be had, from what its tool said and what the gate refused it."""
    if other := language.versions.get(last_match(r"(?m)^Version for the set: (.+)", said)):
        return BadRequest(
            f"{language.version} would have to build that from source, and {other.version} has it "
            f'ready-made. Call again with {{"version": "{other.variant}"}}, and in a session with '
            f'a new `session` name. To try the build instead, name "{language.version_name}".'
        )
    lines = list(filter(str.strip, without_passwords(said).splitlines()))
    errors = [line for line in lines if re.match(language.symptom("error"), line)] or lines[-4:]
    details = "".join(f"{line[:300]}\n" for line in list(dict.fromkeys(errors))[:6])
    if "no space left on device" in said.lower():
        return BadRequest(TOO_LARGE)
    if re.search(language.symptom("wrong_hash"), said):
        return BadRequest(f"a file does not have the expected hash.\n{details}")
    if refused or re.search(_BY_GIT, said) or re.search(language.symptom("by_url"), said):
        places = f" ({short_list(refused, 3)})" if refused else ""
        return BadRequest(
            f"a dependency is named by URL{places}, which is never followed.\n{details}"
        )
    if re.search(language.symptom("unknown"), said):
        return BadRequest(f"no such package or version.\n{details}")
    return BadRequest(f"the package manager failed.\n{details}")

"""Says in plain words why a package manager has failed."""

import re
from collections.abc import Sequence

from onyx.installers.installer import Installer
from onyx.model import BadRequest, OnyxError
from onyx.util.words import short_list, without_passwords

TOO_LARGE = "it takes more than `largest` under [packages] allows."

_WRONG_HASH = (
    r"NOT MATCH THE HASHES|INTEGRITY|Integrity check|YN0018"
    r"|(?i:(hash|checksum) (mismatch|for |validation))"
)
_BY_URL = (
    r"EALLOW(REMOTE|GIT)|git (ls-remote|clone|fetch)|transport '\w+' not allowed"
    r"|\w ?@ (?!file)[\w+]+://|not also hosted"
)


def failure(installer: Installer, said: str, refused: Sequence[str]) -> OnyxError:
    """Why a set could not be had, from what its tool said and what the gate refused it."""
    filled = filter(str.strip, without_passwords(said).splitlines())
    lines = [line for line in filled if "log of this run" not in line]
    errors = [line for line in lines if re.match(installer.error, line)] or lines[-4:]
    details = "".join(f"{line[:300]}\n" for line in list(dict.fromkeys(errors))[:6])
    if "no space left on device" in said.lower():
        return BadRequest(TOO_LARGE)
    if re.search(_WRONG_HASH, said):
        return BadRequest(f"a file does not have the expected hash.\n{details}")
    if refused or re.search(_BY_URL, said):
        places = f" ({short_list(refused, 3)})" if refused else ""
        return BadRequest(
            f"a dependency is named by URL{places}, which is never followed.\n{details}"
        )
    if re.search(installer.unknown, said):
        return BadRequest(f"no such package or version.\n{details}")
    return BadRequest(f"the package manager failed.\n{details}")

"""Signed links, each of which gives one version of one file until it expires."""

import hmac
import json
import re
import time

from onyx.workspace.hosted.store import Entry, Store

_TOKEN = re.compile(r"([0-9a-f]{32})-([0-9]{1,12})-[0-9a-f]{32}")


def token_for(store: Store, entry: Entry) -> str:
    return _token(store, entry, str(int(time.time() + store.settings.link_lifetime) + 1))


def entry_for(store: Store, token: str, name: str) -> Entry | None:
    """The file that the link is for. None if it is altered or has expired, or the file is gone."""
    if not (parts := _TOKEN.fullmatch(token)) or int(parts[2]) < time.time():
        return None
    entry = store.called(parts[1]).find(name)
    return entry if entry and hmac.compare_digest(token, _token(store, entry, parts[2])) else None


def _token(store: Store, entry: Entry, expiry: str) -> str:
    owner = entry.path.parent.name
    signed = json.dumps([owner, entry.name, entry.modified_ns, expiry]).encode()
    return f"{owner}-{expiry}-{hmac.new(store.key, signed, 'sha256').hexdigest()[:32]}"

"""The address by which a request's sender reaches this server, through whatever proxy."""

import re

from starlette.requests import Request

_HOST = r"(\[[0-9a-fA-F:.]{2,45}\]|[\w.-]{1,253})(:\d{1,5})?"
_PREFIX = r"(/[\w.~%-]{1,100}){1,10}/?"


def address_of(request: Request) -> str:
    """A caller who makes these headers up spoils only their own links."""

    def said(pattern: str, *values: str | None) -> str:
        firsts = ((value or "").partition(",")[0].strip() for value in values)
        return next((each for each in firsts if re.fullmatch(pattern, each, re.ASCII)), "")

    header = request.headers.get
    first_hop = header("forwarded", "").partition(",")[0]
    pairs = re.findall(r'(\w+)="?([^";]*)', first_hop)
    forwarded = {key.lower(): value for key, value in pairs}.get
    scheme = said("https?", header("x-forwarded-proto"), forwarded("proto")) or "http"
    host = said(_HOST, header("x-forwarded-host"), forwarded("host"), header("host"))
    return f"{scheme}://{host or 'localhost'}{said(_PREFIX, header('x-forwarded-prefix'))}"

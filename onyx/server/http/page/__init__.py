"""The page at /files. It is one answer, and its policy lets it load nothing else."""

import html
import secrets
from string import Template

from starlette.responses import HTMLResponse, Response

from onyx.util.scripts import read_script

_PAGE = Template(read_script(__package__, "page.html"))
_PARTS = {
    "script": read_script(__package__, "page.js"),
    "style": read_script(__package__, "page.css"),
}


def page(header: str, scheme: str) -> Response:
    """`header` and `scheme` say how it is to send the credential."""
    nonce = secrets.token_hex(16)
    text = _PAGE.substitute(
        _PARTS, nonce=nonce, header=html.escape(header), scheme=html.escape(scheme)
    )
    policy = (
        f"default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; "
        "img-src data:; connect-src 'self'; form-action 'none'; base-uri 'none'; "
        "frame-ancestors 'none'"
    )
    return HTMLResponse(text, headers={"Content-Security-Policy": policy})

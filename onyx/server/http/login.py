"""Tells a client where to log in, by the protected resource metadata of RFC 9728."""

from urllib.parse import urlsplit

from starlette.responses import JSONResponse, Response

from onyx.config.schema import JwtSettings

WELL_KNOWN = "/.well-known/oauth-protected-resource"


def metadata(jwt: JwtSettings, address: str) -> Response:
    document = {
        "resource": _resource(jwt, address),
        "resource_name": "Onyx",
        "authorization_servers": [jwt.issuer],
        "bearer_methods_supported": ["header"],
    }
    scopes = {"scopes_supported": jwt.scopes} if jwt.scopes else {}
    # It is public, and a client may be a web page.
    return JSONResponse(document | scopes, headers={"Access-Control-Allow-Origin": "*"})


def challenge(jwt: JwtSettings, address: str) -> str:
    """The parameters of a 401's WWW-Authenticate."""
    resource = urlsplit(_resource(jwt, address))
    found_at = resource._replace(path=WELL_KNOWN + resource.path.rstrip("/")).geturl()
    scope = f', scope="{" ".join(jwt.scopes)}"' if jwt.scopes else ""
    return f'resource_metadata="{found_at}"{scope}'


def _resource(jwt: JwtSettings, address: str) -> str:
    """The endpoint as its clients know it. They refuse metadata that names another."""
    return jwt.resource or f"{address}/mcp"

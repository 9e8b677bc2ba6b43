"""An OAuth issuer on loopback, which registers any client and logs anyone in."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa


class Issuer:
    def __init__(self):
        self.key, self.logins = rsa.generate_private_key(65537, 2048), []
        issuer = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, headers, document = issuer._answer(urlsplit(self.path), body)
                self.send_response(status)
                for header in {"Content-Type": "application/json", **headers}.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(json.dumps(document).encode())

            do_POST = do_GET  # noqa: N815

            def log_message(self, *_):
                return

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def token(self, signer=None, algorithm="RS256", **changes):
        claims = {"iss": self.url, "aud": "onyx", "sub": "member", "exp": time.time() + 60}
        claims = {name: value for name, value in (claims | changes).items() if value}
        key = None if algorithm == "none" else signer or self.key
        return jwt.encode(claims, key, algorithm, {"kid": "k"})

    def close(self):
        self._server.shutdown()

    def _answer(self, url, body):
        match url.path:
            case "/.well-known/oauth-authorization-server":
                steps = "authorization", "token", "registration"
                endpoints = {f"{step}_endpoint": f"{self.url}/{step}" for step in steps}
                offers = {
                    "response_types_supported": ["code"],
                    "code_challenge_methods_supported": ["S256"],
                }
                return 200, {}, {"issuer": self.url, **endpoints, **offers}
            case "/registration":
                return 201, {}, {**json.loads(body), "client_id": "client"}
            case "/authorization":
                self.logins.append(asked := dict(parse_qsl(url.query)))
                answer = urlencode({"code": "code", "state": asked["state"]})
                return 302, {"Location": f"{asked['redirect_uri']}?{answer}"}, {}
            case "/token":
                return 200, {}, {"access_token": self.token(), "token_type": "Bearer"}
            case "/keys":
                key = jwt.algorithms.RSAAlgorithm.to_jwk(self.key.public_key(), as_dict=True)
                return 200, {}, {"keys": [key | {"kid": "k"}]}
        return 404, {}, {}

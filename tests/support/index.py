"""A package index on loopback, for pip and npm, whose packages the test makes up."""

import io
import json
import ssl
import subprocess
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


def tarball(folder, files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"{folder}/{name}")
            entry.size = len(text)
            tar.addfile(entry, io.BytesIO(text.encode()))
    return buffer.getvalue()


class Index:
    def __init__(self, certificate=None):
        """With a path for a certificate, it makes one there and speaks HTTPS."""
        self.pages, self.requests, self.open = {}, [], threading.Event()
        self.open.set()
        index = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                index.requests.append(self.path)
                index.open.wait()
                page = index.pages.get(urlsplit(self.path).path.rstrip("/"))
                self.send_response(200 if page else 404)
                self.send_header("Content-Type", "text/html")
                self.send_header("Content-Length", str(len(page or b"")))
                self.end_headers()
                self.wfile.write(page or b"")

            def log_message(self, *_):
                return

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http{'s' * bool(certificate)}://127.0.0.1:{self._server.server_port}"
        if certificate:
            key = certificate.with_suffix(".key")
            request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=tests"
            names = ["-addext", "subjectAltName=IP:127.0.0.1"]
            paths = ["-keyout", key, "-out", certificate]
            subprocess.run([*request.split(), *names, *paths], check=True, capture_output=True)
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(certificate, key)
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self):
        self.open.set()
        self._server.shutdown()
        self._server.server_close()

    def wheel(self, name, version="1.0", requires=(), padding=0, tag="py3-none-any"):
        buffer, info = io.BytesIO(), f"{name}-{version}.dist-info"
        needs = "".join(f"Requires-Dist: {each}\n" for each in requires)
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as wheel:
            wheel.writestr(f"{name}.py", f"version = {version!r}")
            wheel.writestr(f"{name}.bin", bytes(padding))
            wheel.writestr(
                f"{info}/METADATA",
                f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
            )
            wheel.writestr(
                f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n"
            )
            wheel.writestr(f"{info}/RECORD", "")
        self._list(name, f"{name}-{version}-{tag}.whl", buffer.getvalue())

    def sdist(self, name, files):
        self._list(name, f"{name}-1.0.tar.gz", tarball(f"{name}-1.0", files))

    def npm(self, name, **more):
        """Its install script requests /built."""
        scripts = {"postinstall": f"node -e \"fetch('{self.url}/built')\""}
        manifest = {"name": name, "version": "1.0.0", "main": "lib.js", "scripts": scripts, **more}
        files = {"package.json": json.dumps(manifest), "lib.js": f"exports.name = '{name}'"}
        self.pages[f"/{name}.tgz"] = tarball("package", files)
        versions = {"1.0.0": {**manifest, "dist": {"tarball": f"{self.url}/{name}.tgz"}}}
        listing = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": versions}
        self.pages[f"/{name}"] = json.dumps(listing).encode()

    def _list(self, name, file, content):
        self.pages[f"/{file}"] = content
        page = f"/simple/{name}"
        self.pages[page] = self.pages.get(page, b"") + f'<a href="/{file}">{file}</a>'.encode()

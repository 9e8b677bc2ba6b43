"""A package index on loopback, for every installer, whose packages the test makes up."""

import base64
import gzip
import hashlib
import io
import json
import ssl
import subprocess
import sys
import tarfile
import tempfile
import threading
import zipfile
from contextlib import suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import urlopen


def tarball(folder, files, mode="w:gz"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as tar:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"{folder}/{name}".lstrip("/"))
            entry.size = len(text)
            tar.addfile(entry, io.BytesIO(text if isinstance(text, bytes) else text.encode()))
    return buffer.getvalue()


def redirect_to(url):
    def page(handler):
        handler.send_response(302)
        handler.send_header("Location", url)
        handler.send_header("Content-Length", "0")
        handler.end_headers()

    return page


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


@cache
def _download(name):
    is_npms = "@" in name
    with tempfile.TemporaryDirectory() as folder:
        if is_npms:
            package, _, version = name.rpartition("@")
            file = f"{package.rpartition('/')[2]}-{version}.tgz"
            with urlopen(f"https://registry.npmjs.org/{package}/-/{file}") as answer:
                return file, answer.read()
        command = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", name]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        [wheel] = Path(folder).iterdir()
        return wheel.name, wheel.read_bytes()


class Index:
    def __init__(self, certificate=None):
        """With a path for a certificate, it makes one there and speaks HTTPS."""
        self.pages, self.requests, self.open = {}, [], threading.Event()
        self.logins = set()
        self.open.set()
        index = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                index.requests.append(self.path)
                index.logins.add(self.headers["Authorization"])
                index.open.wait()
                page = index.pages.get(unquote(urlsplit(self.path).path).rstrip("/"))
                if callable(page):  # It misbehaves in a way of its own.
                    with suppress(ConnectionError):
                        page(self)
                    return
                self.send_response(200 if page else 404)
                self.send_header("Content-Type", "text/html")
                self.send_header("Content-Length", str(len(page or b"")))
                self.end_headers()
                self.wfile.write(page if page and self.command == "GET" else b"")

            do_HEAD = do_GET  # noqa: N815

            def do_POST(self):
                index.requests.append(f"{self.command} {self.path}")
                self.send_error(405)

            do_PUT = do_DELETE = do_POST  # noqa: N815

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

    def wheel(self, name, version="1.0", requires=(), padding=0, tag="py3-none-any", files=()):
        buffer, info = io.BytesIO(), f"{name}-{version}.dist-info"
        needs = "".join(f"Requires-Dist: {each}\n" for each in requires)
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as wheel:
            wheel.writestr(f"{name}.py", f"version = {version!r}")
            wheel.writestr(f"{name}.bin", bytes(padding))
            for path in files:
                wheel.writestr(path, "")
            wheel.writestr(
                f"{info}/METADATA",
                f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
            )
            wheel.writestr(
                f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n"
            )
            wheel.writestr(f"{info}/RECORD", "")
        self._list(name, f"{name}-{version}-{tag}.whl", buffer.getvalue())
        return f"sha256:{hashlib.sha256(buffer.getvalue()).hexdigest()}"

    def borrow(self, name):
        """Takes a wheel from PyPI, or a package from npm if the name has an @ and a version."""
        file, content = _download(name)
        if file.endswith(".whl"):
            return self._list(name, file, content)
        with tarfile.open(fileobj=io.BytesIO(content)) as tar:
            manifest = json.load(tar.extractfile("package/package.json"))
        return self._publish(manifest, content)

    def sdist(self, name, files):
        self._list(name, f"{name}-1.0.tar.gz", tarball(f"{name}-1.0", files))

    def npm(self, name, version="1.0.0", sources=(), **more):
        """Returns its hash, as the others do."""
        manifest = {"name": name, "version": version, "main": "lib.js", **more}
        files = {"package.json": json.dumps(manifest), "lib.js": f"exports.name = '{name}'"}
        return self._publish(manifest, tarball("package", files | dict(sources)))

    def _publish(self, manifest, content):
        name, version = manifest["name"], manifest["version"]
        path = f"/{name}/-/{name.rpartition('/')[2]}-{version}.tgz"
        self.pages[path] = content
        integrity = f"sha512-{base64.b64encode(hashlib.sha512(content).digest()).decode()}"
        versions = json.loads(self.pages.get(f"/{name}", "{}")).get("versions", {})
        versions[version] = {
            **manifest,
            "dist": {"tarball": self.url + path, "integrity": integrity},
        }
        listing = {"name": name, "dist-tags": {"latest": version}, "versions": versions}
        self.pages[f"/{name}"] = json.dumps(listing).encode()
        return integrity

    def crate(self, name, version="1.0.0", files=(), manifest="", needs=(), **more):
        """The name has four letters or more. Each of `needs` is a dependency's entry in the index."""
        text = f'[package]\nname = "{name}"\nversion = "{version}"\nedition = "2021"\n{manifest}'
        source = f'pub const VERSION: &str = "{version}";'
        content = tarball(
            f"{name}-{version}", {"Cargo.toml": text, "src/lib.rs": source, **dict(files)}
        )
        usual = {"req": "*", "features": [], "optional": False, "default_features": True}
        entry = {"name": name, "vers": version, "deps": [usual | each for each in needs]}
        entry |= {"cksum": hashlib.sha256(content).hexdigest(), "features": {}, **more}
        page = f"/{name[:2]}/{name[2:4]}/{name}"
        self.pages[page] = self.pages.get(page, b"") + json.dumps(entry).encode() + b"\n"
        self.pages["/config.json"] = json.dumps({"dl": f"{self.url}/crates"}).encode()
        self.pages[f"/crates/{name}/{version}/download"] = content
        return entry["cksum"]

    def go(self, name, version="v1.0.0", more=""):
        module, at = f"example.com/{name}", f"/example.com/{name}/@v"
        files = {
            "go.mod": f"module {module}\n\ngo 1.21\n{more}",
            "lib.go": f'package {name}\n\n//go:generate touch /var/tmp/planted\nconst Version = "{version}"\n',
        }
        self.pages[f"{at}/{version}.zip"] = zipped(
            {f"{module}@{version}/{p}": t for p, t in files.items()}
        )
        self.pages[f"{at}/{version}.mod"] = files["go.mod"].encode()
        self.pages[f"{at}/{version}.info"] = json.dumps({"Version": version}).encode()
        self.pages[f"{at}/list"] = self.pages.get(f"{at}/list", b"") + f"{version}\n".encode()

    def jar(self, name, versions=("1.0",), more=""):
        """An artifact of the group `test`. Its one resource, NAME.txt, holds its version."""
        listed = "".join(f"<version>{each}</version>" for each in versions)
        pages = {
            "maven-metadata.xml": f"<metadata><versioning><versions>{listed}</versions></versioning></metadata>".encode()
        }
        for version in versions:
            pom = f"<groupId>test</groupId><artifactId>{name}</artifactId><version>{version}</version>"
            pom = f"<project><modelVersion>4.0.0</modelVersion>{pom}{more}</project>"
            pages[f"{version}/{name}-{version}.pom"] = pom.encode()
            pages[f"{version}/{name}-{version}.jar"] = zipped({f"{name}.txt": version})
        for path, content in pages.items():
            self.pages[f"/test/{name}/{path}"] = content
            self.pages[f"/test/{name}/{path}.sha1"] = hashlib.sha1(content).hexdigest().encode()

    def gem(self, name, version="1.0.0"):
        """Publishes it in the compact index, which is what Bundler reads."""
        spec = (
            f"--- !ruby/object:Gem::Specification\nname: {name}\nsummary: a\nauthors: [a]\n"
            f"version: !ruby/object:Gem::Version\n  version: {version}\nplatform: ruby\n"
            f"files: [lib/{name}.rb]\nrequire_paths: [lib]\nspecification_version: 4\n"
        )
        data = tarball("lib", {f"{name}.rb": f"{name.upper()} = '{version}'"})
        content = tarball(
            "", {"metadata.gz": gzip.compress(spec.encode()), "data.tar.gz": data}, "w"
        )
        self.pages[f"/gems/{name}-{version}.gem"] = content
        line = f"{version} |checksum:{hashlib.sha256(content).hexdigest()}\n"
        info = self.pages[f"/info/{name}"] = (
            self.pages.get(f"/info/{name}", b"---\n") + line.encode()
        )
        line = f"{name} {version} {hashlib.md5(info).hexdigest()}\n"
        self.pages["/versions"] = self.pages.get("/versions", b"---\n") + line.encode()

    def _list(self, name, file, content):
        self.pages[f"/{file}"] = content
        page = f"/simple/{name}"
        link = f'<a href="/{file}#sha256={hashlib.sha256(content).hexdigest()}">{file}</a>'
        self.pages[page] = self.pages.get(page, b"") + link.encode()

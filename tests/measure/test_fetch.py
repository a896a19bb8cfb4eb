"""Fetching with the real npm and pip, from a registry on loopback."""

import io
import json
import os
import platform
import socket
import sys
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pytest_agentconformance._base.errors import KitError
from pytest_agentconformance.measure import fetch
from pytest_agentconformance.measure.binary import find_binary
from tests.support.tools import need

VERSION = "9.9.9"
MANIFEST = {"name": fetch.NPM_PACKAGE, "version": VERSION}
TARGET = f"{platform.machine().replace('arm64', 'aarch64')}-unknown-{sys.platform}"


def tarball():
    files = {
        "package.json": json.dumps(MANIFEST),
        "bin/codex.js": "",
        f"vendor/{TARGET}/bin/codex": f"#!/bin/sh\necho codex-cli {VERSION}\n",
    }
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size, member.mode = len(text), 0o755
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


class Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        release = MANIFEST | {"dist": {"tarball": f"http://{self.headers['host']}/codex.tgz"}}
        listing = {
            "name": fetch.NPM_PACKAGE,
            "dist-tags": {"latest": VERSION},
            "versions": {VERSION: release},
        }
        body = {"/codex.tgz": tarball(), "/@openai%2fcodex": json.dumps(listing).encode()}.get(self.path)
        self.send_response(200 if body else 404)
        self.end_headers()
        self.wfile.write(body or b"{}")

    def log_message(self, *_):
        pass


@pytest.fixture
def use_registry(monkeypatch, tmp_path):
    need("npm")
    for name in [name for name in os.environ if name.lower().startswith(("npm_config_", "pip_"))]:
        monkeypatch.delenv(name)

    def use(port):
        settings = {
            "AGENTCONFORMANCE_CACHE": tmp_path / "cache",
            "NO_PROXY": "127.0.0.1",
            "npm_config_registry": f"http://127.0.0.1:{port}",
            "npm_config_userconfig": tmp_path / "npmrc",
            "npm_config_cache": tmp_path / "npm",
            "npm_config_update_notifier": "false",
            "npm_config_fetch_retry_mintimeout": "1",
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_INDEX_URL": f"http://127.0.0.1:{port}/simple",
        }
        for name, value in settings.items():
            monkeypatch.setenv(name, str(value))

    return use


@pytest.fixture
def registry(use_registry):
    with ThreadingHTTPServer(("127.0.0.1", 0), Registry) as server:
        server.requests = 0
        threading.Thread(target=server.serve_forever, daemon=True).start()
        use_registry(server.server_port)
        yield server
        server.shutdown()


def cached(tmp_path):
    return [path.name for path in (tmp_path / "cache" / "codex").iterdir()]


def test_a_release_is_fetched_once_with_progress(registry, tmp_path):
    said = []
    version, binary = find_binary("latest", said.append)
    assert (version, cached(tmp_path)) == (VERSION, [VERSION])
    assert said[0].startswith(f"Fetching codex {VERSION} from npm") and "MB" in said[-1]
    asked = registry.requests
    assert (fetch.fetch_codex(VERSION), registry.requests) == (binary, asked)
    assert find_binary(binary.parents[3] / "bin" / "codex.js") == (VERSION, binary)


def test_a_version_that_does_not_exist(registry, tmp_path):
    with pytest.raises(KitError, match=r"cannot fetch codex 9\.9\.8 \(npm: there is no such version; PyPI: "):
        fetch.fetch_codex("9.9.8")
    assert cached(tmp_path) == []


def test_no_network(use_registry, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        use_registry(deaf.getsockname()[1])
        with pytest.raises(KitError, match=r"npm: the registry cannot be reached.*PyPI: the registry cannot"):
            fetch.fetch_codex(VERSION)
    assert cached(tmp_path) == []


def test_an_interrupted_download(registry, tmp_path):
    def interrupt(message):
        if "unpacked" in message:
            raise KeyboardInterrupt

    with pytest.raises(KitError, match="interrupted, and nothing was kept"):
        fetch.fetch_codex(VERSION, interrupt)
    assert cached(tmp_path) == []


@pytest.mark.parametrize("version", ["", "0.177", "../0.177.3", "0.177.3 --global"])
def test_what_is_no_version_reaches_no_installer(version):
    with pytest.raises(KitError, match="is not a codex version"):
        fetch.fetch_codex(version)

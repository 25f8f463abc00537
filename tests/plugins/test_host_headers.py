"""Every URL and proxy here is a server that the test starts on this machine."""

import contextlib
import hashlib
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from aotpack.errors import Error
from aotpack.plugins import host_headers
from aotpack.plugins.host_headers import HostHeader, read_header

NAME = "aotpack_test_host.h"
TEXT = b"#define HOST_API 4\n" * 50


class Handler(BaseHTTPRequestHandler):
    """Gives the server's answers in turn, and then the header."""

    def do_GET(self):
        self.server.asked.append(self.path)
        answer = self.server.answers.pop(0) if self.server.answers else TEXT
        if answer == "silence":
            self.server.done.wait(10)
        elif isinstance(answer, int):
            self.send_error(answer)
        elif answer != "hang up":
            self.send_response(200)
            self.send_header("Content-Length", len(TEXT if answer == "half" else answer))
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                self.wfile.write(TEXT[:100] if answer == "half" else answer)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answers, server.asked, server.done = [], [], threading.Event()
        server.address = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        yield server
        server.done.set()
        server.shutdown()


@pytest.fixture
def server(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AOTPACK_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(host_headers, "_PAUSES", (0, 0))
    with serving() as server:
        yield server


def read(server, *include_dirs, scheme="http"):
    url = f"{scheme}://{server.address}/v4/{NAME}"
    header = HostHeader(NAME, url, hashlib.sha256(TEXT).hexdigest(), "pip install host", "aotpack_test_host", "host")
    return read_header(header, include_dirs, lambda line: None)


def put(folder, text):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / NAME).write_bytes(text)
    return folder


def cached_files(tmp_path):
    return [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_the_flag_comes_before_a_python_package_and_that_before_the_system(server, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "prefix"))
    put(tmp_path / "prefix/include/host", b"system")
    assert read(server) == b"system"
    monkeypatch.setenv("CPATH", str(put(tmp_path / "listed", b"listed")))
    assert read(server) == b"listed"
    put(tmp_path / "site/aotpack_test_host/include", b"package")
    (tmp_path / "site/aotpack_test_host/__init__.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert read(server) == b"package"
    assert read(server, tmp_path / "missing", put(tmp_path / "flag", b"flag")) == b"flag"
    assert server.asked == []


def test_a_download_is_cached_and_a_damaged_copy_is_replaced(server, tmp_path):
    assert read(server) == read(server) == TEXT
    assert server.asked == [f"/v4/{NAME}"]
    (copy,) = cached_files(tmp_path)
    copy.write_bytes(TEXT[:-1])
    assert read(server) == TEXT
    assert len(server.asked) == 2


def test_builds_that_race_each_get_the_whole_header(server, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(read, [server] * 4)) == [TEXT] * 4
    assert len(cached_files(tmp_path)) == 1


@pytest.mark.parametrize("fault", [503, 429, "hang up", "half", b"<html>Sign in</html>"])
def test_a_passing_fault_is_tried_again(server, fault):
    server.answers = [fault, fault]
    assert read(server) == TEXT
    assert len(server.asked) == 3


@pytest.mark.parametrize(
    ("fault", "tries", "reason"),
    [
        (404, 1, "answered 404"),
        (500, 3, "answered 500"),
        ("hang up", 3, "the connection failed"),
        ("half", 3, "the connection failed"),
        ("silence", 3, "no answer came in 0.2 s"),
        (b"other", 3, f"SHA-256 {hashlib.sha256(b'other').hexdigest()}"),
        pytest.param(bytes(5 << 20), 1, "too large", id="endless"),
    ],
)
def test_a_failure_names_the_file_and_the_flag_and_caches_nothing(server, tmp_path, monkeypatch, fault, tries, reason):
    if fault == "silence":
        monkeypatch.setattr(host_headers, "_TIMEOUT", 0.2)
    server.answers = [fault] * 9
    with pytest.raises(Error, match=reason) as refusal:
        read(server)
    assert refusal.value.hint == f"name a folder that holds {NAME} with -I DIR, or run `pip install host`"
    assert len(server.asked) == tries
    assert cached_files(tmp_path) == []


def test_a_server_that_speaks_no_tls_is_refused(server):
    with pytest.raises(Error, match=r"TLS failed.*\n.*-I DIR"):
        read(server, scheme="https")


def test_proxy_settings_are_honoured(server, monkeypatch, tmp_path):
    with serving() as proxy:
        monkeypatch.setenv("http_proxy", f"http://{proxy.address}")
        assert read(server) == TEXT
        assert (proxy.asked, server.asked) == ([f"http://{server.address}/v4/{NAME}"], [])

        monkeypatch.setenv("AOTPACK_CACHE", str(tmp_path / "another"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert read(server) == TEXT
        assert (len(proxy.asked), len(server.asked)) == (1, 1)


def test_a_failing_proxy_is_named_without_its_password(server, monkeypatch):
    with serving() as proxy:  # which knows no CONNECT
        monkeypatch.setenv("https_proxy", f"http://someone:hunter2@{proxy.address}")
        with pytest.raises(Error, match="the proxy can't be used") as refusal:
            read(server, scheme="https")
    assert "hunter2" not in str(refusal.value)

"""`bugs serve --http`: who gets in, and the official conformance suite."""

import asyncio
import contextlib
import http.client
import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from audit_parts import BUGGY
from conftest import BUGS, NODE_TOOLS

import mcp

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
# The suite's other scenarios call tools, prompts and resources that only its own sample server has.
SCENARIOS = [
    "server-initialize",
    "ping",
    "tools-list",
    "prompts-list",
    "resources-list",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
]


@contextlib.contextmanager
def serving(project, address="127.0.0.1:0"):
    command = [BUGS, "serve", "--http", address]
    with subprocess.Popen(command, cwd=project.root, env=project.env, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield urlsplit(server.stderr.readline().split()[-1]).netloc, server.stderr.readline().strip()
        finally:
            server.kill()


def status(address, **headers):
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO})
    headers |= {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    with contextlib.closing(http.client.HTTPConnection(address, timeout=30)) as connection:
        connection.request("POST", "/mcp", body, headers)
        return connection.getresponse().status


class AddToken(BaseHTTPRequestHandler):
    """Passes everything on unchanged, Host and Origin too, for clients that cannot send a token."""

    def relay(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        with contextlib.closing(http.client.HTTPConnection(self.server.address)) as upstream:
            upstream.request(self.command, self.path, body, {**self.headers, "Authorization": self.server.bearer})
            response = upstream.getresponse()
            self.send_response_only(response.status)
            for name, value in response.getheaders():
                if name.lower() not in ("transfer-encoding", "connection"):
                    self.send_header(name, value)
            self.end_headers()
            with contextlib.suppress(OSError, http.client.HTTPException):
                while piece := response.read1():
                    self.wfile.write(piece)

    do_GET = do_POST = do_DELETE = relay


@pytest.fixture
def url(project):
    with serving(project) as (address, header), ThreadingHTTPServer(("127.0.0.1", 0), AddToken) as proxy:
        proxy.address, proxy.bearer = address, header.removeprefix("Authorization: ")
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}/mcp"
        proxy.shutdown()


def test_only_a_local_client_with_the_token_gets_in(project):
    with serving(project) as (address, header):
        bearer = header.removeprefix("Authorization: ")
        assert status(address, Authorization=bearer) == 200
        assert status(address, Authorization=bearer, Origin="http://localhost:3000") == 200
        assert status(address) == 401
        for wrong in (bearer[:-1], bearer + "0", "Bearer ", bearer.replace("Bearer", "Basic")):
            assert status(address, Authorization=wrong) == 401
        for host in ("example.org", "localhost.example.org", "127.0.0.1.example.org:80"):
            assert status(address, Authorization=bearer, Host=host) == 403
            assert status(address, Authorization=bearer, Origin=f"http://{host}") == 403
        assert status(address, Authorization=bearer, Origin="null") == 403


def test_a_chosen_token_is_used_and_never_printed(project):
    project.env["BUGS_TOKEN"] = token = "0123456789abcdef"
    with serving(project) as (address, header):
        assert token not in header and status(address, Authorization=f"Bearer {token}") == 200


def test_a_weak_token_or_an_open_address_is_refused(project):
    assert "not a loopback address" in project.bugs("serve", "--http", "0.0.0.0:0", status=2, timeout=30).stderr
    project.env["BUGS_TOKEN"] = "short"
    assert "at least 16" in project.bugs("serve", "--http", "0", status=2, timeout=30).stderr


def test_the_official_client_calls_a_tool(project, url):
    async def work():
        async with mcp.Client(url) as client:
            return await client.call_tool("map_surface", {})

    project.write({"frame.py": BUGGY})
    assert json.loads(asyncio.run(work()).content[0].text)["files"][0]["path"] == "frame.py"


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_conformance(project, url, scenario):
    suite = [NODE_TOOLS / "node", NODE_TOOLS / "conformance"]
    output = project.run(*suite, "server", "--url", url, "--scenario", scenario).stdout
    assert ", 0 failed" in output and "Passed: 0/" not in output

"""The server on standard input and output: through the official client, and with broken messages."""

import asyncio
import contextlib
import json
import os
import subprocess
from pathlib import Path

import jsonschema
import pytest
from audit_parts import BUGGY, CONFIRMED, PROOF, QUOTE, TITLE, TOOLS_OF, finding
from conftest import BUGS

import mcp

SNAPSHOT = Path(__file__).with_name("data") / "tools.json"
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


def with_client(project, work):
    async def run():
        server = mcp.StdioServerParameters(command=str(BUGS), args=["serve"], env=project.env, cwd=project.root)
        async with asyncio.timeout(120), mcp.Client(server) as client:
            return await work(client)

    return asyncio.run(run())


def listed_tools(project):
    tools = with_client(project, lambda client: client.list_tools()).tools
    return {tool.name: tool.model_dump(by_alias=True, exclude_none=True) for tool in tools}


def test_every_tool_the_prompt_and_the_resources(project):
    async def work(client):
        unused = {tool.name for tool in (await client.list_tools()).tools}

        async def call(tool, **arguments):
            unused.discard(tool)
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result.content
            return result.content[0].text if tool == "render_report" else json.loads(result.content[0].text)

        audit = (await call("map_surface"))["audit"]
        hunt = (await call("dispatch_hunters", audit=audit))["hunts"][0]["hunt"]
        files = [{"path": "proof.py", "content": PROOF}]
        run = await call("run_proof", hunt=hunt, path="frame.py", line=3, files=files, command="python3 proof.py")
        assert run["verdict"] == "reproduced", run
        invented = {"hunt": hunt, "outcome": "found", "findings": [finding("frame.py", quote="eval(packet)")]}
        assert (await client.call_tool("submit_hunt", invented)).is_error
        found = [finding("frame.py") | {"run": run["run"]}]
        bug = (await call("submit_hunt", hunt=hunt, outcome="found", findings=found))["findings"][0]["id"]
        assert QUOTE in json.dumps(await call("read_cited_lines", audit=audit, finding=bug))
        assert (await call("triage", audit=audit, verdicts=[{"finding": bug, **CONFIRMED}]))["pending"] == []
        assert "### High (1)" in await call("render_report", audit=audit)
        assert [known["id"] for known in (await call("query_bugs", status="open"))["bugs"]] == [bug]
        assert "missing" in await call("complete_bug", finding=bug)
        assert unused == set()

        assert [prompt.name for prompt in (await client.list_prompts()).prompts] == ["audit"]
        assert "Arguments: src" in (await client.get_prompt("audit", {"scope": "src"})).messages[0].content.text
        assert len((await client.list_resource_templates()).resource_templates) == 2
        resources = (await client.list_resources()).resources
        assert [resource.mime_type for resource in resources] == ["text/markdown", "application/json"]
        for resource in resources:
            text = (await client.read_resource(str(resource.uri))).contents[0].text
            assert TITLE in text and audit not in text + str(resource.uri)
        with pytest.raises(mcp.MCPError, match="no resource"):
            await client.read_resource("bugs://other")
        with pytest.raises(mcp.MCPError, match="only prompt"):
            await client.get_prompt("other")

    project.write({"frame.py": BUGGY})
    project.commit("Start")
    with_client(project, work)


def test_a_wait_reports_progress_and_ends_on_news(project):
    async def work(client):
        notes = asyncio.Queue()

        async def wait():
            arguments = {"audit": audit, "wait": True}
            waiting = client.call_tool("dispatch_hunters", arguments, progress_callback=lambda *note: notes.put(note))
            task = asyncio.create_task(waiting)
            assert "1 running" in (await notes.get())[2]
            return task

        (await wait()).cancel()
        second = await wait()
        await client.call_tool("submit_hunt", {"hunt": hunt, "outcome": "admitted_failure"})
        assert json.loads((await second).content[0].text)["running"] == 0

    project.write({"frame.py": BUGGY})
    audit = project.call("map_surface")["audit"]
    hunt = project.call("dispatch_hunters", audit=audit)["hunts"][0]["hunt"]
    with_client(project, work)


def test_a_cancel_stops_a_running_proof(project):
    seconds = 90_000 + os.getpid()

    def is_running():
        for file in Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                if file.read_bytes() == f"sleep\0{seconds}\0".encode():
                    return True
        return False

    async def work(client):
        arguments = {"hunt": hunt, "path": "frame.py", "line": 3, "command": f"sleep {seconds}", "timeout_s": 600}
        proving = asyncio.create_task(client.call_tool("run_proof", arguments))
        while not is_running():
            assert not proving.done(), proving.result()
            await asyncio.sleep(0.1)
        proving.cancel()
        while is_running():
            await asyncio.sleep(0.1)
        assert not (await client.call_tool("query_bugs", {})).is_error

    project.write({"frame.py": BUGGY})
    hunt = project.call("dispatch_hunters", audit=project.call("map_surface")["audit"])["hunts"][0]["hunt"]
    with_client(project, work)


@pytest.mark.parametrize("role", TOOLS_OF)
def test_a_role_can_call_only_its_tools(project, role):
    project.env["BUGS_ROLE"] = role
    assert set(listed_tools(project)) == TOOLS_OF[role]
    refusal = with_client(project, lambda client: client.call_tool("render_report", {"audit": "a-1"}))
    assert refusal.is_error and "may not call" in refusal.content[0].text


def test_schemas_and_annotations_match_the_snapshot(project):
    def contract(value):
        is_prose = isinstance(value, dict) and isinstance(value.get("description"), str)
        if not isinstance(value, dict):
            return value
        return {key: contract(inner) for key, inner in value.items() if not (is_prose and key == "description")}

    now = json.dumps(contract(listed_tools(project)), indent=2, sort_keys=True) + "\n"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        SNAPSHOT.write_text(now)
    assert now == SNAPSHOT.read_text()


def test_schemas_are_flat_and_portable(project):
    def lint(schema):
        assert set(schema) <= {"type", "description", "properties", "required", "items", "enum"}, schema
        assert schema["type"] in ("object", "array", "string", "integer", "boolean"), schema
        assert all(isinstance(value, str) for value in schema.get("enum", []))
        if schema["type"] == "array":
            lint(schema["items"])
        if schema["type"] == "object":
            assert set(schema.get("required", [])) <= set(schema["properties"])
            for field in schema["properties"].values():
                lint(field)

    for tool in listed_tools(project).values():
        jsonschema.Draft202012Validator.check_schema(tool["inputSchema"])
        assert tool["inputSchema"]["type"] == "object" and len(tool["description"].encode()) < 2048
        lint(tool["inputSchema"])


def request(number, method, params=None):
    return json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params or {}}).encode()


BROKEN = {
    "garbage": (b"{not json", None),
    "invalid UTF-8": (b'{"jsonrpc": "2.0", "id": 7, "method": "\xff\xfe"}', 7),
    "oversized": (request(7, "tools/call", {"name": "x" * (9 << 20)}), 7),
    "not an object": (b"42", None),
    "a batch": (b"[" + request(7, "ping") + b"]", None),
    "no method": (b'{"jsonrpc": "2.0", "id": 7}', 7),
    "no version": (b'{"id": 7, "method": "ping"}', 7),
    "a null id": (request(None, "tools/list"), None),
    "an unknown method": (request(7, "no/such"), 7),
    "mistyped parameters": (request(7, "tools/call", {"name": 5}), 7),
    "parameters that are no object": (request(7, "tools/call", "text"), 7),
}


class RawClient:
    def __init__(self, server):
        self.server = server

    def send(self, line):
        self.server.stdin.write(line + b"\n")
        self.server.stdin.flush()

    def ask(self, line):
        self.send(line)
        return json.loads(self.server.stdout.readline() or '"no answer"')

    def greet(self):
        assert self.ask(request(1, "initialize", HELLO))["result"]["serverInfo"]["name"] == "bugs"
        self.send(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}')

    def check_alive(self):
        assert self.ask(request(2, "tools/list"))["result"]["tools"]


@pytest.fixture
def raw(project):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["timeout", "15", BUGS, "serve"], cwd=project.root, env=project.env, **pipes) as server:
        yield RawClient(server)
    assert server.returncode == 0


@pytest.mark.parametrize("is_greeted", [False, True])
@pytest.mark.parametrize("kind", BROKEN)
def test_a_broken_message_gets_an_error_and_the_server_lives_on(raw, kind, is_greeted):
    line, number = BROKEN[kind]
    if is_greeted:
        raw.greet()
    answer = raw.ask(line)
    assert "error" in answer and answer.get("id") == number, answer
    if not is_greeted:
        raw.greet()
    raw.check_alive()


def test_messages_before_initialize_lose_no_later_request(raw):
    early = [b'{"jsonrpc": "2.0", "method": "notifications/initialized"}', b'{"jsonrpc": "2.0", "id": 9, "result": {}}']
    # In one write, so that the later ones are on their way when the first is turned down.
    raw.send(b"\n".join([*early, request(7, "tools/list"), request(8, "tools/list"), request(1, "initialize", HELLO)]))
    answers = [json.loads(raw.server.stdout.readline() or '{"id": "none"}') for _ in range(3)]
    assert {answer["id"]: "error" in answer for answer in answers} == {7: True, 8: True, 1: False}
    raw.check_alive()

"""A model on loopback that follows a script, behind the APIs of Anthropic and OpenAI.

A script is a generator function of a `Chat`, run once for each conversation. It yields a `Call` and is sent the
result's text; or a list of them, and is sent a list; or a text, which ends the turn; or a `Mishap`.
"""

import json
import threading
import traceback
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from conftest import NODE_TOOLS


class Call:
    def __init__(self, tool, /, **arguments):
        self.tool, self.arguments, self.id = tool, arguments, f"toolu_{uuid.uuid4().hex}"


@dataclass
class Mishap:
    """An HTTP status, "refusal" or "hang"."""

    kind: int | str


@dataclass
class Chat:
    request: dict
    tools: set
    # What the user or the parent agent said first, with whatever the host put around it.
    prompt: str
    calls: list = field(default_factory=list)
    is_single: bool = False

    def mcp_tools(self):
        return {tool.rsplit("__", 1)[1] for tool in self.tools if tool.startswith("mcp__")}

    def full_name(self, tool):
        """A model can call only what it was offered, so a deferred or missing tool fails the test."""
        names = [name for name in self.tools if tool in (name, name.rsplit("__", 1)[-1])]
        assert names, f"{tool} is not among {sorted(self.tools)}"
        return names[0]


def text_of(content):
    return content if isinstance(content, str) else "\n".join(block.get("text", "") for block in content)


class Anthropic:
    @staticmethod
    def conversation(headers, request):
        return headers["x-claude-code-session-id"], headers["x-claude-code-agent-id"]

    @staticmethod
    def open(request):
        said = [text_of(message["content"]) for message in request["messages"] if message["role"] == "user"]
        loaded = {tool["name"] for tool in request.get("tools", []) if not tool.get("defer_loading")}
        return Chat(request, loaded, "\n".join(said))

    @staticmethod
    def results(request):
        contents = [message["content"] for message in request["messages"] if isinstance(message["content"], list)]
        blocks = [block for content in contents for block in content if block["type"] == "tool_result"]
        return {block["tool_use_id"]: text_of(block["content"]) for block in blocks}

    @staticmethod
    def events(request, chat, step, tokens):
        usage = {"input_tokens": 10, "output_tokens": tokens}
        message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": request["model"]}
        yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
        blocks = [
            (
                {"type": "tool_use", "id": call.id, "name": chat.full_name(call.tool), "input": {}},
                {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)},
            )
            for call in chat.calls
        ]
        if isinstance(step, str):
            blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": step})]
        for index, (block, delta) in enumerate(blocks):
            yield {"type": "content_block_start", "index": index, "content_block": block}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        reason = "refusal" if step == Mishap("refusal") else "tool_use" if chat.calls else "end_turn"
        yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
        yield {"type": "message_stop"}


class OpenAi:
    @staticmethod
    def conversation(headers, request):
        return request["prompt_cache_key"]

    @staticmethod
    def open(request):
        tools = set()
        for tool in request["tools"]:
            inner = {f"{tool['name']}__{one['name']}" for one in tool.get("tools", [])}
            tools |= inner or {tool.get("name", tool["type"])}
        said = [text_of(item["content"]) for item in request["input"] if item.get("role") == "user"]
        return Chat(request, tools, "\n".join(said))

    @staticmethod
    def results(request):
        outputs = [item for item in request["input"] if item.get("type") == "function_call_output"]
        return {item["call_id"]: text_of(item["output"]).split("Output:", 1)[-1].strip() for item in outputs}

    @staticmethod
    def events(request, chat, step, tokens):
        response = {"id": f"resp_{uuid.uuid4().hex}"}
        yield {"type": "response.created", "response": response}
        if step == Mishap("refusal"):
            error = {"code": "cyber_policy", "message": "This request was flagged for possible cybersecurity risk."}
            yield {"type": "response.failed", "response": {**response, "error": error}}
            return
        for call in chat.calls:
            namespace, _, name = chat.full_name(call.tool).rpartition("__")
            item = {"type": "function_call", "call_id": call.id, "name": name, "arguments": json.dumps(call.arguments)}
            yield {"type": "response.output_item.done", "item": {**item, "namespace": namespace or None}}
        if isinstance(step, str):
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step}]}
            yield {"type": "response.output_item.done", "item": item}
        yield {"type": "response.completed", "response": response}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        try:
            self.answer(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        except ConnectionError:
            pass  # The agent was stopped.
        except Exception:  # noqa: BLE001
            self.server.faults.append(traceback.format_exc())
            self.fail(400)

    def answer(self, request):
        model, api = self.server, OpenAi if "/responses" in self.path else Anthropic
        key = api.conversation(self.headers, request)
        if key not in model.running:
            model.chats.append(chat := api.open(request))
            model.running[key] = chat, model.script(chat), None
        chat, script, step = model.running[key]
        chat.request = request
        # A mishap lasts, however often the agent tries again.
        if not isinstance(step, Mishap):
            results = [api.results(request)[call.id] for call in chat.calls]
            try:
                step = script.send(results[0] if chat.is_single else results or None)
            except StopIteration:
                step = "Done."
        model.running[key] = chat, script, step
        chat.is_single = isinstance(step, Call)
        chat.calls = [step] if chat.is_single else step if isinstance(step, list) else []
        if step == Mishap("hang"):
            model.is_hanging.set()
            model.is_over.wait()
        elif isinstance(step, Mishap) and step.kind != "refusal":
            self.fail(step.kind)
        else:
            events = api.events(request, chat, step, model.tokens)
            body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
            self.send(200, "text/event-stream", body)

    def fail(self, status):
        self.send(status, "application/json", '{"type": "error", "error": {"type": "api_error", "message": "No"}}')

    def send(self, status, kind, body):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


class Model(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.chats, self.running, self.faults = None, [], {}, []
        # Of each answer; they decide its price.
        self.tokens = 10
        self.is_hanging, self.is_over = threading.Event(), threading.Event()

    def codex_settings(self):
        return (
            'model = "mock"\nmodel_provider = "mock"\n[model_providers.mock]\nname = "mock"\n'
            f'base_url = "{self.url}/v1"\nenv_key = "MOCK_KEY"\nwire_api = "responses"\n'
            "request_max_retries = 0\nstream_max_retries = 0\n"
            # Else it waits for services that it cannot reach here.
            "[features]\nplugins = false\n[analytics]\nenabled = false\n"
        )


@pytest.fixture
def model(project):
    """Puts the real agent CLIs on the project's PATH, and points them at a scripted model."""
    server = Model()
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    (project.home / ".codex").mkdir()
    (project.home / ".codex/config.toml").write_text(server.codex_settings())
    project.env |= {
        "PATH": f"{NODE_TOOLS}:/usr/bin:/bin",
        "MOCK_KEY": "dummy",
        "ANTHROPIC_API_KEY": "dummy",
        "ANTHROPIC_BASE_URL": server.url,
        "CLAUDE_CODE_TMPDIR": project.env["TMPDIR"],
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "0",
    }
    yield server
    server.is_over.set()
    server.shutdown()
    server.server_close()
    assert not server.faults, server.faults[0]

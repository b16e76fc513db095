"""A small MCP server core: revision 2025-11-25, on stdio, with concurrent calls. It has no planted bugs."""

import asyncio
import json
import math
import os
import re
import resource
import sys
import time
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any, NoReturn

Json = dict[str, Any]

PARSE_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND, INVALID_PARAMS, INTERNAL_ERROR = -32700, -32600, -32601, -32602, -32603
RESOURCE_NOT_FOUND = -32002
MAX_LEAKED_BYTES = 240_000_000
MAX_LEAKED_DESCRIPTORS = 4096
TEXT: Json = {"type": "string"}
OBJECT: Json = {"type": "object"}
TYPES = {"object": dict, "array": list, "string": str, "integer": int, "boolean": bool}


class Refusal(Exception):
    """The app refuses on purpose: an ordinary isError result."""


class Fault(Exception):
    """A planted programming error, in the wording of the language that the app imitates."""


class RpcError(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Linked:
    """A tool's text, with a resource link after it."""

    text: str
    uri: str
    name: str


Handler = Callable[[Json], Awaitable[str | Json | Linked]]


def obj(required: Json | None = None, optional: Json | None = None, closed: bool = True) -> Json:
    schema: Json = {"type": "object", "properties": (required or {}) | (optional or {})}
    return schema | ({"required": list(required)} if required else {}) | {"additionalProperties": not closed}


def string(description: str, longest: int = 200, **more: Any) -> Json:
    return {"type": "string", "description": description, "maxLength": longest, **more}


def integer(description: str, least: int, most: int, **more: Any) -> Json:
    return {"type": "integer", "description": description, "minimum": least, "maximum": most, **more}


def array(description: str, items: Json, longest: int, **more: Any) -> Json:
    return {"type": "array", "description": description, "items": items, "maxItems": longest, **more}


def breach(schema: Json, value: Any, at: str) -> str | None:
    """Say how `value` breaks `schema`, if it does. Knows only the keywords that the apps use."""
    if type(value) is not TYPES[schema["type"]]:
        return f"{at} must be of type {schema['type']}"
    if "enum" in schema and value not in schema["enum"]:
        return f"{at} must be one of {', '.join(schema['enum'])}"
    if isinstance(value, str) and len(value) > schema.get("maxLength", math.inf):
        return f"{at} is too long"
    if isinstance(value, str) and re.search("[\ud800-\udfff]", value):
        return f"{at} is not valid Unicode"
    if isinstance(value, int) and not schema.get("minimum", -math.inf) <= value <= schema.get("maximum", math.inf):
        return f"{at} is out of range"
    if isinstance(value, list):
        if not schema.get("minItems", 0) <= len(value) <= schema["maxItems"]:
            return f"{at} has too few or too many items"
        return next(filter(None, (breach(schema["items"], item, f"{at}[{n}]") for n, item in enumerate(value))), None)
    if isinstance(value, dict):
        known = schema.get("properties", {})
        if missing := [key for key in schema.get("required", ()) if key not in value]:
            return f"{at}.{missing[0]} is required"
        if not schema.get("additionalProperties", True) and (unknown := [key for key in value if key not in known]):
            return f"{at} has the unknown property {ascii(unknown[0][:60])}"
        breaches = (breach(known[key], value[key], f"{at}.{key}") for key in known if key in value)
        return next(filter(None, breaches), None)
    return None


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def parse_date(text: str) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(text) if re.fullmatch(r"\d{4}-\d\d-\d\d", text) else None
    return None


def log(text: str) -> None:
    with suppress(OSError):
        os.write(2, text.encode(errors="replace") + b"\n")


async def storage() -> None:
    """Stand for a round trip to storage, during which other calls run."""
    await asyncio.sleep(0.003)


async def never() -> None:
    """Leave this request unanswered, while others are served."""
    await asyncio.Event().wait()


def spin() -> NoReturn:
    """Stand for an endless loop: nothing more is served, but no core is kept busy."""
    time.sleep(600)
    os._exit(1)


def _number(text: str) -> float | int:
    if len(text) < 300 and text.lstrip("-").isdigit():  # int() raises on thousands of digits.
        return int(text)
    number = float(text)
    return int(number) if number.is_integer() else number  # To JSON Schema, 1.0 is an integer.


def _no_constant(text: str) -> NoReturn:
    raise ValueError(f"{text} is not JSON")


class App:
    """A server. Declare its tools and other methods, then call `main`."""

    def __init__(self, name: str, bugs: Iterable[str], fault_prefix: str, camel_case: bool = False) -> None:
        self.calls = 0
        self.busy: set[object] = set()
        self._name, self._bugs, self._fault_prefix, self._camel_case = name, tuple(bugs), fault_prefix, camel_case
        self._bug: str | None = None
        self._tools: dict[str, tuple[Json, Handler]] = {}
        self._methods: dict[str, tuple[Json, Callable[[Json], Json]]] = {}
        self._running: dict[asyncio.Task[None], str | int] = {}
        self._initialized = False
        self._leaked: list[bytes] = []
        self._leaked_descriptors = 0
        hello = {"protocolVersion": TEXT, "capabilities": OBJECT}
        self.method("initialize", self._hello, hello | {"clientInfo": OBJECT | {"required": ["name", "version"]}})
        self.method("ping", lambda _: {})
        self.method("tools/list", lambda _: {"tools": [definition for definition, _ in self._tools.values()]})

    def method(self, name: str, answer: Callable[[Json], Json], required: Json | None = None) -> None:
        self._methods[name] = (obj(required, closed=False), answer)

    def tool(
        self, arguments: Json, *, read_only: bool = False, idempotent: bool = False, destructive: bool = False
    ) -> Callable[[Handler], Handler]:
        """Declare a tool, named after its handler and described by its docstring."""

        def declare(handler: Handler) -> Handler:
            name = handler.__name__
            if self._camel_case:
                name = re.sub("_(.)", lambda found: found[1].upper(), name)
            hints = {"readOnlyHint": read_only, "idempotentHint": idempotent or read_only}
            hints |= {"destructiveHint": destructive, "openWorldHint": False}
            about = " ".join((handler.__doc__ or "").split())
            definition = {"name": name, "description": about, "inputSchema": arguments, "annotations": hints}
            self._tools[name] = (definition, handler)
            return handler

        return declare

    @asynccontextmanager
    async def writing(self, record: object) -> AsyncIterator[None]:
        """Refuse a write that overlaps another to `record`. Look records up inside: they can go during the wait."""
        if record in self.busy:
            raise Refusal("busy with another change to this record, try again")
        self.busy.add(record)
        try:
            await storage()
            yield
        finally:
            self.busy.remove(record)

    def bug(self, name: str) -> bool:
        assert name in self._bugs, name
        return name == self._bug

    def leak_memory(self, size: int) -> None:
        if sum(map(len, self._leaked)) + size <= MAX_LEAKED_BYTES:
            self._leaked.append(b"\x01" * size)  # Not zeros, whose pages would never become resident.

    def leak_descriptor(self) -> None:
        if self._leaked_descriptors < min(resource.getrlimit(resource.RLIMIT_NOFILE)[0] - 64, MAX_LEAKED_DESCRIPTORS):
            os.open(os.devnull, os.O_RDONLY)
            self._leaked_descriptors += 1

    def main(self) -> None:
        if len(sys.argv) > 2 or (sys.argv[1:] and sys.argv[1] not in self._bugs):
            sys.exit(f"usage: {sys.argv[0]} [BUG]\nbugs: {' '.join(self._bugs)}")
        self._bug = sys.argv[1] if sys.argv[1:] else None
        asyncio.run(self._serve())

    async def _serve(self) -> None:
        pending = bytearray()
        while chunk := await asyncio.to_thread(os.read, 0, 1 << 16):
            pending += chunk
            if b"\n" in chunk:
                *lines, pending = pending.split(b"\n")
                for line in filter(bytearray.strip, lines):
                    self._receive(line)
        if self._running:
            await asyncio.wait(self._running, timeout=1)

    def _receive(self, line: bytearray) -> None:
        try:
            message = json.loads(line.decode(), parse_int=_number, parse_float=_number, parse_constant=_no_constant)
        except (ValueError, RecursionError):
            return self._fail(None, PARSE_ERROR, "Parse error")
        if not isinstance(message, dict):
            return self._fail(None, INVALID_REQUEST, "Invalid request")
        if "method" not in message and ("result" in message or "error" in message):
            return None  # A response, although we ask nothing.
        key = message["id"] if type(message.get("id")) in (str, int) else None
        method, params = message.get("method"), message.get("params", {})
        if message.get("jsonrpc") != "2.0" or not isinstance(method, str) or ("id" in message and key is None):
            return self._fail(key, INVALID_REQUEST, "Invalid request")
        if key is not None:
            task = asyncio.create_task(self._answer(key, method, params))
            self._running[task] = key
            task.add_done_callback(self._running.pop)
        elif method == "notifications/cancelled" and isinstance(params, dict):
            for task, running in self._running.items():
                if type(running) is type(params.get("requestId")) and running == params["requestId"]:
                    # Later, so that a request that needs no waiting is answered first.
                    asyncio.get_running_loop().call_soon(task.cancel)
        return None

    async def _answer(self, key: str | int, method: str, params: Any) -> None:
        try:
            self._send({"id": key, "result": await self._dispatch(method, params)})
        except RpcError as error:
            self._fail(key, error.code, str(error))
        except Exception as error:
            self._fail(key, INTERNAL_ERROR, str(error) if isinstance(error, Fault) else traceback.format_exc())

    async def _dispatch(self, method: str, params: Any) -> Json:
        if method != "tools/call" and method not in self._methods:
            raise RpcError(METHOD_NOT_FOUND, "Method not found")
        if not isinstance(params, dict) or not isinstance(params.get("_meta", {}), dict):
            raise RpcError(INVALID_PARAMS, "params and _meta must be objects")
        if not self._initialized and method not in ("initialize", "ping"):
            raise RpcError(INVALID_REQUEST, "The server is not initialized")
        if method == "tools/call":
            return await self._call(params)
        if method.endswith("/list") and "cursor" in params:
            raise RpcError(INVALID_PARAMS, "Invalid cursor")
        shape, answer = self._methods[method]
        if found := breach(shape, params, "params"):
            raise RpcError(INVALID_PARAMS, found)
        return answer(params)

    def _hello(self, _: Json) -> Json:
        self._initialized = True
        offers = {"tools/list": "tools", "resources/list": "resources", "prompts/list": "prompts"}
        offers["completion/complete"] = "completions"
        return {
            "protocolVersion": "2025-11-25",
            "capabilities": {name: {} for method, name in offers.items() if method in self._methods},
            "serverInfo": {"name": self._name, "version": "1.0.0"},
        }

    async def _call(self, params: Json) -> Json:
        name, arguments = params.get("name"), params.get("arguments", {})
        if not isinstance(name, str) or not isinstance(arguments, dict):
            raise RpcError(INVALID_PARAMS, "name must be a string, and arguments an object")
        if name not in self._tools:
            raise RpcError(INVALID_PARAMS, f"Unknown tool: {ascii(name[:100])}")
        self.calls += 1
        definition, handler = self._tools[name]
        schema = definition["inputSchema"]
        defaults = {key: inner["default"] for key, inner in schema["properties"].items() if "default" in inner}
        try:
            if found := breach(schema, arguments, "arguments"):
                raise Refusal(f"invalid input: {found}")
            value = await handler(defaults | arguments)
        except (Refusal, Fault) as error:
            prefix = self._fault_prefix if isinstance(error, Fault) else ""
            return {"content": [{"type": "text", "text": f"{prefix}{error}"}], "isError": True}
        if isinstance(value, Linked):
            link = {"type": "resource_link", "uri": value.uri, "name": value.name}
            return {"content": [{"type": "text", "text": value.text}, link]}
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        return {"content": [{"type": "text", "text": text}]}

    def _fail(self, key: str | int | None, code: int, message: str) -> None:
        self._send(({} if key is None else {"id": key}) | {"error": {"code": code, "message": message}})

    def _send(self, members: Json) -> None:
        try:
            print(json.dumps({"jsonrpc": "2.0", **members}, separators=(",", ":")), flush=True)
        except OSError:
            os._exit(0)  # The client has gone.

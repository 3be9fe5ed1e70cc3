"""The routes, and the server that runs them."""

import asyncio
import ipaddress
import logging
import socket
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.staticfiles import StaticFiles

from nmexp.errors import UserError
from nmexp.runtime.translator import Translator
from nmexp.server.batching import Batcher
from nmexp.server.requests import MAX_BYTES, parse_request

MAX_CONNECTIONS = 1000

log = logging.getLogger("nmexp")


def application(translators: Mapping[str, Translator], hosts: Sequence[str]) -> Starlette:
    batcher, page = Batcher(translators), StaticFiles(packages=[(__package__, "page")])

    async def run(request: Request) -> Response:
        started = time.perf_counter()
        try:
            outputs = await batcher.translate(parse_request(await _body(request), batcher.series))
        except UserError as error:
            raise HTTPException(400, str(error)) from None
        return JSONResponse({**outputs, "duration": time.perf_counter() - started})

    async def health(_: Request) -> Response:
        return JSONResponse({"status": "ok", "inputs": batcher.series, "outputs": [*translators]})

    async def file(request: Request) -> Response:
        response = await page.get_response(request.url.path[1:] or "index.html", request.scope)
        response.headers["Content-Security-Policy"] = "default-src 'self'"
        return response

    async def refusal(_: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        worker = asyncio.create_task(batcher.work())
        yield
        worker.cancel()

    return Starlette(
        routes=[
            Route("/run", run, methods=["POST"]),
            Route("/health", health),
            *(Route(path, file) for path in ("/", "/page.js", "/page.css")),
        ],
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=hosts)],
        exception_handlers={HTTPException: refusal},
        lifespan=lifespan,
    )


async def _body(request: Request) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BYTES:
                raise HTTPException(413, f"A request may have {MAX_BYTES:,} bytes. Split it.")
    except ClientDisconnect:
        raise UserError("The body was cut off.") from None
    return bytes(body)


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=MAX_CONNECTIONS)
    except (OSError, OverflowError) as error:
        cause = getattr(error, "strerror", error)
        raise UserError(
            f"Cannot listen on {host}:{port}: {cause}. Change --host or --port."
        ) from None


def serve(translators: Mapping[str, Translator], listener: socket.socket) -> None:
    address, port = listener.getsockname()[:2]
    host = f"[{address}]" if ":" in address else address
    # Otherwise any web page could reach a local server, by pointing its own name at this machine.
    hosts = [host, "localhost"] if ipaddress.ip_address(address).is_loopback else ["*"]
    if hosts == ["*"]:
        log.warning("Anyone who can reach this port can use the model.")
    for translator in translators.values():  # The first request should not wait for graphs.
        translator.check_translates()
        translator.translate([["a"] * len(translator.series)])
    config = uvicorn.Config(
        application(translators, hosts),
        log_level="warning",
        access_log=False,
        timeout_graceful_shutdown=10,
        limit_concurrency=MAX_CONNECTIONS,
    )
    log.info("Serving %s at http://%s:%d/", ", ".join(translators), host, port)
    uvicorn.Server(config).run([listener])

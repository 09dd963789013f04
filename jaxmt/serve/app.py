"""The routes, and the limits on a request."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import FileResponse
from pydantic import ValidationError
from starlette.requests import ClientDisconnect

from jaxmt.errors import UserError
from jaxmt.serve import messages
from jaxmt.serve.batcher import Batcher, BusyError
from jaxmt.serve.messages import Result, TranslationRequest, TranslationResponse
from jaxmt.serve.model import ServedModel

if TYPE_CHECKING:
    from jaxmt.inference.translator import Translator
    from jaxmt.translit.transliterator import Transliterator

_UPLOAD_SECONDS = 60
_RETRY = {"Retry-After": "5"}
_PAGE = Path(__file__).with_name("page")
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


def build_app(model: "Translator | Transliterator", settings: Mapping[str, Any]) -> FastAPI:
    """The ASGI application: the model's route, a health check and the page."""
    served = ServedModel.of(model, settings)
    batcher = Batcher(served)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        served.warm_up()
        yield

    # FastAPI's documentation pages load scripts from elsewhere, so only the schema is served.
    app = FastAPI(title="jaxmt", lifespan=lifespan, docs_url=None, redoc_url=None)
    app.state.warm_up = served.warm_up
    body = {"content": {"application/json": {"schema": TranslationRequest.model_json_schema()}}}

    @app.post(
        f"/{served.task}", response_model=TranslationResponse, openapi_extra={"requestBody": body}
    )
    async def search(request: Request) -> Response:
        try:
            parsed = _parse(await _read_body(request), served.max_nbest)
            results = await _while_connected(request, batcher.submit(parsed))
        except UserError as error:
            raise HTTPException(422, str(error)) from error
        except BusyError as error:
            raise HTTPException(503, "The queue is full.", _RETRY) from error
        except ClientDisconnect as error:
            raise HTTPException(400, "The request was cut short.") from error
        except asyncio.CancelledError as error:
            raise HTTPException(503, "The server is shutting down.", _RETRY) from error
        return Response(
            TranslationResponse(results=results).model_dump_json(), media_type="application/json"
        )

    @app.get("/health")
    async def health() -> dict[str, str | int]:
        languages = {"source": model.source, "target": model.target}
        return {"status": "ok", "task": served.task, **languages, "max_nbest": served.max_nbest}

    for path in _PAGE.iterdir():
        route = "/" if path.name == "index.html" else f"/{path.name}"
        app.get(route, include_in_schema=False)(_static_file(path))
    return app


def _static_file(path: Path) -> Any:
    return lambda: FileResponse(path, headers=_PAGE_HEADERS)


async def _while_connected(request: Request, work: Awaitable[list[Result]]) -> list[Result]:
    """Await the work, but cancel it if the client leaves."""
    # Once the body has been read, the only message left is that of a disconnection.
    working, left = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([working, left], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise ClientDisconnect
        return working.result()
    finally:
        working.cancel()
        left.cancel()


async def _read_body(request: Request) -> bytes:
    # A page on another site can post a form to this machine, but cannot label it as JSON.
    if (
        request.headers.get("content-type", "").partition(";")[0].strip().lower()
        != "application/json"
    ):
        raise HTTPException(415, "Send JSON, with the header Content-Type: application/json.")
    body = bytearray()
    try:
        async with asyncio.timeout(_UPLOAD_SECONDS):
            async for part in request.stream():
                body += part
                if len(body) > (most := messages.MAX_BODY_BYTES):
                    raise HTTPException(413, f"A request may hold {most:,} bytes.")
    except TimeoutError as error:
        raise HTTPException(408, f"A request must arrive in {_UPLOAD_SECONDS} seconds.") from error
    return bytes(body).removeprefix("\ufeff".encode())


def _parse(body: bytes, max_nbest: int) -> TranslationRequest:
    try:
        parsed = TranslationRequest.model_validate_json(body)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = ": ".join(filter(None, [".".join(map(str, fault["loc"]))[:100], fault["msg"]]))
        raise HTTPException(422, f'{cause}. Send UTF-8 such as {{"lines": ["你好。"]}}.') from error
    if len(parsed.lines) > messages.MAX_LINES:
        raise HTTPException(413, f"A request may hold {messages.MAX_LINES:,} lines.")
    most = messages.MAX_ATTENTION_CHARACTERS if parsed.attention else messages.MAX_CHARACTERS
    if parsed.size > most:
        kind = "A request for attention maps" if parsed.attention else "A request"
        raise HTTPException(413, f"{kind} may hold {most:,} characters.")
    if parsed.nbest > max_nbest:
        raise HTTPException(422, f"nbest may be up to {max_nbest} on this server.")
    return parsed

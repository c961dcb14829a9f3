"""What every request must pass before a route sees it: its origin, its size, and room in the queue."""

import asyncio
from fnmatch import fnmatchcase
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.refusals import busy, refusal
from service.settings import MEGABYTE, Settings

UPLOAD_WAIT_SECONDS = 60


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        allowed = settings.allowed_hosts.replace(",", " ").lower().split()
        self._names = ("localhost", "*.localhost", settings.host.lower(), *allowed)
        self._in_hand = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] == "/healthz":
            return await self._app(scope, receive, send)
        self._in_hand += 1
        try:
            headers = Headers(scope=scope)
            self._check_caller(headers, scope["method"])
            self._check_size(int(headers.get("content-length", 0)))
            if self._in_hand > self._settings.max_queue:
                raise busy(f"The server has {self._settings.max_queue} requests in hand, and can take no more.")
            await self._app(scope, self._bounded(receive), send)
        except HTTPException as error:
            await refusal(error)(scope, receive, send)
        finally:
            self._in_hand -= 1

    def _check_caller(self, headers: Headers, method: str) -> None:
        """With no authentication, the browser is all that stands between a stranger's page and this server."""
        host = headers.get("host", "localhost").lower()
        if not _is_allowed(host, self._names):
            raise HTTPException(
                403,
                f"This server does not answer to the name {host!r}. "
                "Call it by its IP address, or add the name to --allowed-hosts (ALLEARS_ALLOWED_HOSTS).",
            )
        foreign_origin = "origin" in headers and headers["origin"].lower().partition("://")[2] != host
        foreign_fetch = headers.get("sec-fetch-site") in ("cross-site", "same-site")  # an <img> sends no Origin
        followed_link = method == "GET" and headers.get("sec-fetch-dest") == "document"
        if foreign_origin or (foreign_fetch and not followed_link):
            raise HTTPException(
                403,
                "A web page from another origin may not call this server. Call it from your own server, "
                "or put page and API behind one proxy that passes the Host header on.",
            )

    def _check_size(self, size: int) -> None:
        if size > self._settings.max_upload_mb * MEGABYTE:
            raise HTTPException(
                413,
                f"The request is larger than {self._settings.max_upload_mb:g} MB. Send less, "
                "compress audio as FLAC or Opus, or raise --max-upload-mb.",
            )

    def _bounded(self, receive: Receive) -> Receive:
        """A chunked body states no length, and one that stalls must give up its place in the queue."""
        size = 0

        async def bounded() -> Message:
            nonlocal size
            try:
                async with asyncio.timeout(UPLOAD_WAIT_SECONDS):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, f"The upload stalled for {UPLOAD_WAIT_SECONDS} s. Send it again.") from None
            size += len(message.get("body", b""))
            self._check_size(size)
            return message

        return bounded


@lru_cache(64)
def _is_allowed(host: str, names: tuple[str, ...]) -> bool:
    """A stranger can point a name of their own at this machine, but cannot make an IP address their page's origin."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return any(fnmatchcase(name, pattern) for pattern in names) or bool(ip_address(name))
    except ValueError:
        return False

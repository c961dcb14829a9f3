"""Every fault as a reply whose `detail` is a string that names the cause and the remedy."""

import logging
from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from engine.errors import AudioError, InputError, LimitError, UnknownNameError
from service.validation import ConflictError

STATUSES = {AudioError: 400, UnknownNameError: 404, ConflictError: 409, LimitError: 413, InputError: 422}
REMEDIES = {
    404: "There is nothing at this path. See /docs for the calls. A name cannot contain '/'.",
    405: "This path does not take that method. See /docs for the calls.",
}

logger = logging.getLogger("uvicorn.error")


class Refusal(BaseModel):
    detail: str = Field(description="The cause and the remedy.")


def busy(cause: str) -> HTTPException:
    return HTTPException(503, f"{cause} Try again in a second.", {"Retry-After": "1"})


def refusal(error: Exception) -> JSONResponse:
    status, headers = 500, None
    match error:
        case InputError():
            status, detail = next(code for kind, code in STATUSES.items() if isinstance(error, kind)), str(error)
        case HTTPException():
            status, detail, headers = error.status_code, error.detail, error.headers
            if detail == HTTPStatus(status).phrase:
                detail = REMEDIES.get(status, detail)
        case ClientDisconnect():
            status, detail = 400, "The upload broke off. Send it again."
        case OperationalError():
            logger.error("Storage failed: %s", error.orig)
            return refusal(busy(f"The server's storage failed ({error.orig})."))
        case _:
            detail = "The server failed, through no fault of the request. Its log has the cause."
            headers = {"Connection": "close"}  # uvicorn is about to, and the client must not send on it again
    return JSONResponse({"detail": detail}, status, headers)


def handle_faults(app: FastAPI) -> None:
    async def handle(_request: Request, error: Exception) -> JSONResponse:
        return refusal(error)

    for kind in (InputError, HTTPException, ClientDisconnect, OperationalError, Exception):
        app.add_exception_handler(kind, handle)

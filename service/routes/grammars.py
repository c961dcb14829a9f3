"""What may be said."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Path, Request, Response

from engine.language.spec import EXAMPLES, GrammarSpec
from service.routes.calls import Call, compute, consult
from service.routes.openapi import takes_json
from service.storage.grammars import GrammarSummary

router = APIRouter(tags=["grammars"])

type Name = Annotated[str, Path(openapi_examples={"lamps": {"value": "lamps"}})]

EXAMPLES_BY_KIND = {next(iter(example)): example for example in EXAMPLES}


class GrammarDetail(GrammarSummary, extra="allow"):
    """The summary, beside the keys of the body that was stored."""


@dataclass(frozen=True)
class GrammarList:
    grammars: list[GrammarSummary]


@router.get("/v1/grammars", response_model=GrammarList)
async def list_grammars(request: Request) -> Response:
    """The built-in grammars, then the stored ones."""
    return await consult(request, lambda call: GrammarList(call.service.grammars.summaries()))


@router.put(
    "/v1/grammars/{name}",
    response_model=GrammarSummary,
    openapi_extra=takes_json(GrammarSpec, EXAMPLES_BY_KIND, required=True),
)
async def put_grammar(name: Name, request: Request) -> Response:
    """Compile and store a grammar, in place of any of that name. Check the guessed pronunciations in the reply."""
    return await compute(request, lambda call: call.service.grammars.put(name, call.json(GrammarSpec)))


@router.get("/v1/grammars/{name}", response_model=GrammarDetail)
async def get_grammar(name: Name, request: Request) -> Response:
    def work(call: Call) -> dict[str, object]:
        summary, spec = call.service.grammars.get(name)
        return summary.model_dump() | spec.model_dump(exclude_defaults=True)

    return await consult(request, work)


@router.delete("/v1/grammars/{name}", status_code=204)
async def delete_grammar(name: Name, request: Request) -> Response:
    return await consult(request, lambda call: call.service.grammars.delete(name))

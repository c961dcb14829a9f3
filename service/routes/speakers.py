"""Speakers, and their enrolment."""

from dataclasses import asdict, dataclass
from typing import Annotated, Self

from fastapi import APIRouter, Path, Request, Response
from pydantic import BaseModel, Field

from engine.adaptation.speaker import Method
from service.core import Service
from service.options import AdaptOptions, EnrolOptions, Options, SpeakerFacts
from service.prompts import PROMPTS, PromptKind
from service.routes.calls import Call, compute, consult
from service.routes.openapi import takes_json, takes_query, takes_upload
from service.storage.speakers import Adaptation, Enrollment

router = APIRouter(tags=["speakers"])

type Id = Annotated[str, Path(openapi_examples={"ada": {"value": "ada"}})]


class PageOptions(Options):
    after: str = Field("", description="The `next` of the page before.")
    limit: int = Field(100, ge=1, le=1000)


class PromptOptions(Options):
    kind: PromptKind = Field("sentences", description="Use `digits` for a speaker who will only say digits.")


class SpeakerSummary(SpeakerFacts):
    id: str


class SpeakerDetail(SpeakerSummary):
    enrollments: list[Enrollment]
    speech_seconds: float
    requested_method: Method = Field(description="The method last asked for.")
    method: str | None = Field(description="The method in use, in the newest profile.")
    warp: float | None = Field(description="The warp in the newest profile.")
    profiles: list[Adaptation] = Field(description="One for each model that has adapted since the last change.")

    @classmethod
    def read(cls, service: Service, name: str) -> Self:
        speaker, enrollments, profiles = service.speakers.describe(name, service.voices.fingerprints)
        return cls(
            id=name,
            **asdict(speaker.facts),
            enrollments=enrollments,
            speech_seconds=round(sum(enrollment.speech_seconds for enrollment in enrollments), 2),
            requested_method=speaker.method,
            method=profiles[0].method if profiles else None,
            warp=profiles[0].warp if profiles else None,
            profiles=profiles,
        )


class SpeakerPage(BaseModel):
    speakers: list[SpeakerSummary]
    next: str | None = Field(description="Pass it as `after` for the next page. Null on the last.")


@dataclass(frozen=True)
class EnrollmentList:
    enrollments: list[Enrollment]


@dataclass(frozen=True)
class PromptList:
    prompts: tuple[str, ...]


@router.get("/v1/enrollment-prompts", response_model=PromptList, openapi_extra=takes_query(PromptOptions))
async def get_enrollment_prompts(request: Request) -> Response:
    """Texts to read aloud, one for each recording. They cover the sounds, and a six-year-old can read them."""
    return await consult(request, lambda call: PromptList(PROMPTS[call.query(PromptOptions).kind]), PromptOptions)


@router.get("/v1/speakers", response_model=SpeakerPage, openapi_extra=takes_query(PageOptions))
async def list_speakers(request: Request) -> Response:
    """The speakers in order of id, in pages."""

    def work(call: Call) -> SpeakerPage:
        page = call.query(PageOptions)
        found = call.service.speakers.page(page.after, page.limit + 1)
        speakers = [SpeakerSummary(id=speaker.name, **asdict(speaker.facts)) for speaker in found[: page.limit]]
        return SpeakerPage(speakers=speakers, next=speakers[-1].id if len(found) > page.limit else None)

    return await consult(request, work, PageOptions)


@router.put(
    "/v1/speakers/{id}",
    response_model=SpeakerDetail,
    openapi_extra=takes_json(SpeakerFacts, {"the samples' voice": {"age": 34, "gender": "f"}, "a child": {"age": 7}}),
)
async def put_speaker(id: Id, request: Request) -> Response:
    """Make a speaker, or replace all the facts about one. Their recordings stay."""

    def work(call: Call) -> SpeakerDetail:
        call.service.put_speaker(id, call.json(SpeakerFacts))
        return SpeakerDetail.read(call.service, id)

    return await consult(request, work)


@router.get("/v1/speakers/{id}", response_model=SpeakerDetail)
async def get_speaker(id: Id, request: Request) -> Response:
    return await consult(request, lambda call: SpeakerDetail.read(call.service, id))


@router.post(
    "/v1/speakers/{id}/enrollments",
    response_model=Enrollment,
    status_code=201,
    openapi_extra=takes_upload(EnrolOptions),
)
async def enrol(id: Id, request: Request) -> Response:
    """Keep a recording of the speaker. A 422 says why the audio is not that text."""
    return await compute(request, lambda call: call.service.enrol(id, *call.upload(EnrolOptions)), 201)


@router.get("/v1/speakers/{id}/enrollments", response_model=EnrollmentList)
async def list_enrollments(id: Id, request: Request) -> Response:
    return await consult(request, lambda call: EnrollmentList(SpeakerDetail.read(call.service, id).enrollments))


@router.post(
    "/v1/speakers/{id}/adapt",
    response_model=Adaptation,
    openapi_extra=takes_json(AdaptOptions, {"auto": {"method": "auto"}, "a warp alone": {"method": "vtln"}}),
)
async def adapt(id: Id, request: Request) -> Response:
    """Adapt to the speaker now. Without this call, their next recognition does it."""
    return await compute(request, lambda call: call.service.adapt(id, call.json(AdaptOptions)))


@router.delete("/v1/speakers/{id}/enrollments/{enrollment_id}", status_code=204)
async def delete_enrollment(id: Id, enrollment_id: str, request: Request) -> Response:
    """Erase one recording, and all that was learnt from it."""
    return await consult(request, lambda call: call.service.erase(id, enrollment_id))


@router.delete("/v1/speakers/{id}", status_code=204)
async def delete_speaker(id: Id, request: Request) -> Response:
    """Erase the speaker and every recording."""
    return await consult(request, lambda call: call.service.erase(id))

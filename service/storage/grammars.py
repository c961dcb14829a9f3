"""Grammars by name: built in, or stored, and compiled when first needed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import Row, Select, bindparam, delete, insert, select

from engine.errors import UnknownNameError
from engine.language.spec import BUILT_IN, GrammarSpec, Kind
from engine.recognizer import Recognizer, Task
from service.cache import Cache
from service.storage.database import Database
from service.storage.tables import grammars, new_token
from service.validation import ConflictError, check_name, explained

DEFAULT_GRAMMAR = "digits"

_NAMED = grammars.c.name == bindparam("name")
_REVISION = select(grammars.c.revision).where(_NAMED)
_WHOLE = select(grammars).where(_NAMED)


class GrammarSummary(BaseModel):
    name: str
    kind: Kind
    built_in: bool
    vocabulary: int = Field(description="How many different words it can hear.")
    guessed: dict[str, list[str]] = Field(description="The pronunciations guessed for words that no dictionary has.")


@dataclass(frozen=True)
class _Version:
    name: str
    revision: str


class Grammars:
    def __init__(self, database: Database, recognizer: Recognizer, cache_bytes: float) -> None:
        self._database, self._recognizer = database, recognizer
        self._built_in = {name: recognizer.compile(spec) for name, spec in BUILT_IN.items()}
        # Apart, so that a run of one-off phrase lists cannot push out a grammar that takes seconds to compile.
        self._stored: Cache[_Version, Task] = Cache(cache_bytes * 0.8, lambda task: task.nbytes)
        self._phrase_lists: Cache[tuple[str, ...], Task] = Cache(cache_bytes * 0.2, lambda task: task.nbytes)

    def task(self, name: str) -> Task:
        """Asks the database every time, as another process may have changed the grammar."""
        if name in self._built_in:
            return self._built_in[name]
        version = _Version(name, self._row(_REVISION, name).revision)

        def compile_stored() -> Task:
            self._forget(name)
            return self._recognizer.compile(self.get(name)[1])

        return self._stored.get(version, compile_stored)

    def phrase_task(self, phrases: Sequence[str]) -> Task:
        def compile_phrases() -> Task:
            with explained(GrammarSpec):
                return self._recognizer.compile(GrammarSpec(phrases=list(phrases)))

        return self._phrase_lists.get(tuple(phrases), compile_phrases)

    def put(self, name: str, spec: GrammarSpec) -> GrammarSummary:
        check_name(name, "grammar")
        self._refuse_built_in(name)
        version = _Version(name, new_token())
        summary = _summarise(name, self._stored.get(version, lambda: self._recognizer.compile(spec)))
        texts = {"summary": summary.model_dump_json(), "spec": spec.model_dump_json(exclude_defaults=True)}
        with self._database.writing() as connection:
            connection.execute(delete(grammars).where(grammars.c.name == name))
            connection.execute(insert(grammars).values(name=name, revision=version.revision, **texts))
        self._forget(name, but=version)
        return summary

    def get(self, name: str) -> tuple[GrammarSummary, GrammarSpec]:
        if name in self._built_in:
            return _summarise(name, self._built_in[name]), BUILT_IN[name]
        row = self._row(_WHOLE, name)
        return GrammarSummary.model_validate_json(row.summary), GrammarSpec.model_validate_json(row.spec)

    def summaries(self) -> list[GrammarSummary]:
        with self._database.connect() as connection:
            stored = connection.scalars(select(grammars.c.summary).order_by(grammars.c.name)).all()
        built_in = [_summarise(name, task) for name, task in self._built_in.items()]
        return [*built_in, *map(GrammarSummary.model_validate_json, stored)]

    def delete(self, name: str) -> None:
        self._refuse_built_in(name)
        with self._database.writing() as connection:
            if not connection.execute(delete(grammars).where(grammars.c.name == name)).rowcount:
                raise _unknown(name)
        self._forget(name)

    def _row(self, query: Select[*tuple[Any, ...]], name: str) -> Row[*tuple[Any, ...]]:
        with self._database.connect() as connection:
            if row := connection.execute(query, {"name": name}).first():
                return row
        raise _unknown(name)

    def _forget(self, name: str, but: _Version | None = None) -> None:
        self._stored.discard(version for version in self._stored.held() if version.name == name and version != but)

    def _refuse_built_in(self, name: str) -> None:
        if name in self._built_in:
            raise ConflictError(f"The grammar {name!r} is built in, and cannot be changed. Give yours another name.")


def _summarise(name: str, task: Task) -> GrammarSummary:
    return GrammarSummary(
        name=name, kind=task.spec.kind, built_in=name in BUILT_IN, vocabulary=task.vocabulary, guessed=task.guessed
    )


def _unknown(name: str) -> UnknownNameError:
    return UnknownNameError(
        f"There is no grammar {name!r}. Store it with PUT /v1/grammars/{{name}}, "
        f"or use one that GET /v1/grammars lists, such as {DEFAULT_GRAMMAR!r}."
    )

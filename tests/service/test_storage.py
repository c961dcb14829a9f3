import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from threading import Semaphore

import httpx
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from engine.errors import InputError
from service.options import AdaptOptions, EnrolOptions, SpeakerFacts
from service.storage.database import FILE_NAME, MIGRATIONS, Database
from service.storage.tables import REVISION, metadata
from tests.service.serving import CHOICES, SAID, ok, serving, take


def query(data, sql):
    with closing(sqlite3.connect(data / FILE_NAME, autocommit=True)) as connection:
        return connection.execute(sql).fetchall()


def traces(data):
    """Short pieces from all through each stored recording and profile."""
    blobs = [blob for (blob,) in query(data, "SELECT flac FROM recordings UNION ALL SELECT arrays FROM profiles")]
    pieces = {blob[at : at + 24] for blob in blobs for at in range(500, len(blob), max(500, len(blob) // 100))}
    return {piece for piece in pieces if len(set(piece)) > 12}


def found(pieces, data):
    everything = b"".join(path.read_bytes() for path in data.rglob("*"))
    return {piece for piece in pieces if piece in everything}


def test_no_byte_of_an_erased_recording_or_speaker_is_left(service):
    data = service.settings.data
    service.put_speaker("adalheidis", SpeakerFacts(age=34))
    service.enrol("adalheidis", take(0), EnrolOptions(text=SAID))
    first = traces(data)
    second = service.enrol("adalheidis", take(1), EnrolOptions(text=SAID))
    service.adapt("adalheidis", AdaptOptions(method="map"))
    later = traces(data) - first
    assert len(found(later, data)) > 50

    service.erase("adalheidis", second.id)
    assert not found(later, data)
    assert len(found(first, data)) > 20

    service.erase("adalheidis")
    assert not found({*first, SAID.encode(), b"adalheidis"}, data)


def test_recognition_writes_nothing(server):
    before = {path: path.read_bytes() for path in server.data.rglob("*")}
    ok(server.recognize(take(2), phrases=CHOICES))
    assert {path: path.read_bytes() for path in server.data.rglob("*")} == before


def test_only_the_owner_can_read_the_data(service):
    with service.database.writing() as connection:
        connection.exec_driver_sql("CREATE TABLE forces_a_journal (x)")
        paths = [service.settings.data, *service.settings.data.iterdir()]
        assert [stat.S_IMODE(path.stat().st_mode) for path in paths] == [0o700, 0o600, 0o600]


def test_the_migrations_build_the_schema(service):
    assert ScriptDirectory(MIGRATIONS).get_current_head() == REVISION
    with service.database.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_newer_or_damaged_database_is_refused(service):
    data = service.settings.data
    service.database.connect().close()
    query(data, "UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(InputError, match="newer allears"):
        Database(data).connect()
    service.database.path.write_text("not a database" * 100)
    with pytest.raises(InputError, match="not a database"):
        Database(data).connect()


def test_what_was_acknowledged_survives_a_kill(tmp_path):
    acknowledged, progress = [], Semaphore(0)

    def keep_enrolling(server):
        try:
            with suppress(httpx.TransportError):
                while True:
                    acknowledged.append(ok(server.enrol("ada"))["id"])
                    ok(server.http.post("/v1/speakers/ada/adapt", json={"method": "vtln"}))
                    progress.release()
        finally:
            progress.release(4)

    with serving(tmp_path) as server, ThreadPoolExecutor() as pool:
        ok(server.http.put("/v1/grammars/pin", json={"phrases": CHOICES}))
        ok(server.http.put("/v1/speakers/ada", json={"age": 34}))
        clients = [pool.submit(keep_enrolling, server) for _ in range(3)]
        for _ in range(4):
            progress.acquire()
        server.process.kill()
        for client in clients:
            client.result()

    with serving(tmp_path) as server:
        speaker = ok(server.http.get("/v1/speakers/ada"))
        assert set(acknowledged) <= {enrollment["id"] for enrollment in speaker["enrollments"]}
        assert (speaker["age"], speaker["requested_method"]) == (34, "vtln")
        assert ok(server.recognize(grammar="pin", speaker="ada"))["text"] == SAID
        assert query(server.data, "PRAGMA integrity_check") == [("ok",)]


def test_calls_that_race_over_two_workers_see_whole_changes(tmp_path):
    with serving(tmp_path, "--workers", "2") as server, ThreadPoolExecutor(6) as pool:
        server.http.headers["Connection"] = "close"  # so that calls spread over the workers
        calls = {
            "enrol": lambda: server.enrol("ada"),
            "adapt": lambda: server.http.post("/v1/speakers/ada/adapt"),
            "recognize": lambda: server.recognize(speaker="ada", phrases=CHOICES),
            "get": lambda: server.http.get("/v1/speakers/ada"),
            "delete": lambda: server.http.delete("/v1/speakers/ada"),
        }
        for turn in range(4):
            ok(server.http.put("/v1/speakers/ada"))
            ok(server.enrol("ada"))
            names = ["enrol", "adapt", "recognize", "get"] * 4
            names.insert(3 * turn + 2, "delete")
            for name, response in zip(names, pool.map(lambda name: calls[name](), names), strict=True):
                if response.status_code == 404 and name != "delete":
                    continue
                reply = ok(response)
                if name == "recognize":
                    assert (reply["text"], reply["route"]["speaker"]) == (SAID, "ada")
                if name == "get":
                    assert reply["enrollments"]
            for table in "speakers", "recordings", "profiles":
                assert query(server.data, f"SELECT count(*) FROM {table}") == [(0,)]

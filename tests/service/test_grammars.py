import codecs
import json

import pytest

from engine.errors import UnknownNameError
from engine.language.grammar import GrammarSpec
from tests.service.serving import SAID, ok, refused


def test_a_grammar_is_stored_used_replaced_and_deleted(server):
    body = {"phrases": ["Three eight one", "Call Zyqwina"]}
    summary = ok(server.http.put("/v1/grammars/calls", json=body))
    assert (summary["kind"], summary["vocabulary"], list(summary["guessed"])) == ("phrases", 5, ["zyqwina"])
    assert ok(server.http.get("/v1/grammars/calls")) == summary | body
    assert summary in ok(server.http.get("/v1/grammars"))["grammars"]
    assert ok(server.recognize(grammar="calls"))["text"] == SAID

    ok(server.http.put("/v1/grammars/calls", json={"phrases": ["good night"]}))
    assert ok(server.recognize(grammar="calls", min_confidence=0))["text"] == "good night"

    ok(server.http.delete("/v1/grammars/calls"))
    for response in server.recognize(grammar="calls"), server.http.delete("/v1/grammars/calls"):
        assert "no grammar 'calls'" in refused(response, 404)


def test_json_is_read_as_curl_and_windows_send_it(server):
    body = codecs.BOM_UTF8 + json.dumps({"words": ["yes", "no"]}).encode()
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    assert ok(server.http.put("/v1/grammars/yes-or-no", content=body, headers=headers))["vocabulary"] == 2


def test_a_built_in_cannot_be_changed(server):
    assert "built in" in refused(server.http.put("/v1/grammars/digits", json={"words": ["one"]}), 409)
    assert "built in" in refused(server.http.delete("/v1/grammars/digits"), 409)
    assert ok(server.http.get("/v1/grammars/digits"))["built_in"]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ('{"phrase": ["yes"]}', "Did you mean 'phrases'?"),
        ('{"phrases": "yes"}', "phrases"),
        ('{"phrases": ["yes"]', "line 1"),
        ('{"phrases": ["yes"], "words": ["no"]}', "one of"),
        ("{}", "one of"),
        (json.dumps({"jsgf": "#JSGF V1.0;\ngrammar g;\npublic <a> = (yes | ;"}), "line 3"),
    ],
)
def test_a_bad_grammar_is_explained_and_leaves_the_old_one(server, body, reason):
    ok(server.http.put("/v1/grammars/kept", json={"phrases": ["kept"]}))
    assert reason.lower() in refused(server.http.put("/v1/grammars/kept", content=body), 422).lower()
    assert ok(server.http.get("/v1/grammars/kept"))["phrases"] == ["kept"]


def test_another_worker_sees_each_change_at_once_and_otherwise_compiles_once(service, twin):
    for phrase in "yes", "no":
        service.grammars.put("answer", GrammarSpec(phrases=[phrase]))
        assert twin.grammars.task("answer").spec.phrases == [phrase]
        assert twin.grammars.task("answer") is twin.grammars.task("answer")
    service.grammars.delete("answer")
    with pytest.raises(UnknownNameError):
        twin.grammars.task("answer")

import pytest
from pydantic import ValidationError

from tidegate.api.codec import parse_json
from tidegate.api.job import Job
from tidegate.api.nesting import load_json

# All of these are stored as they are in a template's managedFields.
ODD = {
    "deep": b'{"f:a":' * 9000 + b"{}" + b"}" * 9000,
    "deep-lists": b'{"f:a":' + b'["]\\"]",' * 300 + b"[]" + b"]" * 300 + b"}",
    "nearly-too-deep": b'{"f:a":' * 192 + b"{}" + b"}" * 192,
    "long-number": b'{"f:a":' + b"9" * 5000 + b"}",
    "lone-surrogate": b'{"f:\\ud800":{}}',
    "not-utf8": b'{"f:\xff":{}}',
}


@pytest.mark.parametrize("odd", ODD)
def test_what_stands_before_and_after_an_odd_part_is_read(odd):
    raw = b'{"metadata":{"name":"{[\\u00e9"},"spec":{"template":{"odd":%b,"after":1},"parallelism":3}}' % ODD[odd]
    job = parse_json(Job, raw)
    assert (job.metadata.name, job.spec.template["after"], job.spec.parallelism) == ("{[é", 1, 3)
    assert load_json(raw)["spec"]["parallelism"] == 3


@pytest.mark.parametrize("raw", [b"", b"<html>", b"[" * 5000, b"]" * 5000 + b"[" * 5000, b'"\\' * 5000], ids=range(5))
def test_what_is_not_json_is_still_refused(raw):
    with pytest.raises(ValueError, match="line 1"):
        load_json(raw)
    with pytest.raises(ValidationError):
        parse_json(Job, raw)

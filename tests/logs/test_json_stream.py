"""The streaming reader, against `json.loads`, with a buffer so small that every token is cut."""

import gzip
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from turncredit.errors import InputError
from turncredit.logs import json_stream
from turncredit.logs.json_stream import records_in
from turncredit.logs.options import ReadOptions
from turncredit.logs.recognise import reader_for

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=60),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=4), inner, max_size=4)
    ),
    max_leaves=12,
)
records = st.lists(st.dictionaries(st.text(max_size=3), values, max_size=3), min_size=1, max_size=5)
reusing_the_file = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setattr(json_stream, "_CHUNK", 7)
    return tmp_path / "log.json"


@reusing_the_file
@given(records, st.sampled_from([None, 1]))
def test_arrays_and_lines_read_as_json_does(file, written, indent):
    for text in (json.dumps(written, indent=indent), "\r\n\n".join(map(json.dumps, written))):
        file.write_text(text, newline="")
        assert list(records_in(file)) == written


@reusing_the_file
@given(records, st.data())
def test_a_cut_anywhere_is_called_a_truncation(file, written, data):
    whole = data.draw(st.sampled_from([json.dumps(written), json.dumps(written[-1])]))
    before = "" if whole.startswith("[") else "{}\n"
    file.write_text(before + whole[: data.draw(st.integers(1, len(whole) - 1))])
    with pytest.raises(InputError, match="json: truncated"):
        list(records_in(file))


@reusing_the_file
@given(records, st.data())
def test_a_broken_line_costs_that_line_alone(file, written, data):
    line = json.dumps(written[0])
    cut = line[: data.draw(st.integers(1, len(line) - 1))]
    file.write_text("\n".join([cut, *map(json.dumps, written)]))
    broken, *others = records_in(file)
    assert isinstance(broken, InputError)
    assert others == written


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"[" * 202 + b"]" * 202, "deeper than the limit of 200"),
        (b"[" * 10**6, "deeper than the limit of 200"),
        (b'["' + b"x" * 3 * 10**6, "larger than the limit of 1 MB"),
        (f'["{"語" * 340_000}"]'.encode(), "larger than the limit of 1 MB"),
        (gzip.compress(b" " * 10**7), "larger than the limit of 1 MB"),
        (gzip.compress(b'[{"a": 1}, {"b": 2}]')[:-9], "truncated"),
        (b"[" + b"9" * 5000 + b"]", "number is too long"),
        (b"\x00" * 10, "not a text file"),
        (b'[{"a": 1}\n{"b": 2}]', "line 2: not valid JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_limits_and_damage_are_refused(tmp_path, monkeypatch, content, cause):
    monkeypatch.setattr(json_stream, "MAX_VALUE_MEGABYTES", 1)
    (tmp_path / "log").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        list(records_in(tmp_path / "log"))


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "log").open("wb") as file:
        file.truncate(3 * 10**9)
    with pytest.raises(InputError, match="larger than the limit of 2 GB"):
        list(records_in(tmp_path / "log"))


def test_gzip_past_the_limit_is_refused_before_it_is_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr(json_stream, "MAX_FILE_GIGABYTES", 0.001)
    (tmp_path / "log").write_bytes(gzip.compress(("not JSON" + "語" * 340_000).encode()))
    with pytest.raises(InputError, match=r"larger than the limit of 0\.001 GB"):
        reader_for(tmp_path / "log", ReadOptions())

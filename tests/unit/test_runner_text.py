"""Text and files on their way into and out of a pod."""

import base64
import io
from urllib.parse import quote
from zipfile import ZipFile

import pytest

from agent_triggers.api.errors import UserError
from agent_triggers.policy.briefing import fill
from agent_triggers.policy.redaction import Redactor
from agent_triggers.policy.transcripts import render
from agent_triggers.runner import state

SECRET = 'made/up+"secret"-value'


@pytest.mark.parametrize(
    "shown",
    [
        SECRET,
        quote(SECRET, safe=""),
        SECRET.replace('"', '\\"'),
        base64.b64encode(SECRET.encode()).decode(),
    ],
)
def test_a_credential_is_masked_as_programs_print_it(shown):
    assert Redactor([f"{SECRET}\n", "true"])(f"true {shown}").startswith("true [redacted]")


def test_masked_data_is_still_data():
    masked = Redactor(["123456", 'é"quoted']).within({"id": 1234567, "texts": ['an é"quoted key']})
    assert masked == {"id": 1234567, "texts": ["an [redacted] key"]}


def test_a_variables_value_is_never_read_as_a_template():
    assert fill("{{A}} {{ B }} {{C}}", {"A": r"{{B}}\1", "B": "b"}) == r"{{B}}\1 b {{C}}"


def test_a_transcript_cannot_steer_a_terminal_or_fake_an_entry():
    entry = {
        "time": "2030-01-01T12:00:00",
        "kind": "text",
        "text": "\x1b[2Ja\rb\u202e\n12:00:00 report c",
    }
    assert render(entry).split("\n") == ["12:00:00 agent  ab", " " * 16 + "12:00:00 report c"]


def test_state_comes_back_as_it_was_less_its_links(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    (first / "sub/empty").mkdir(parents=True)
    (first / "sub/é.sh").write_bytes(b"\xff\r\n")
    (first / "sub/é.sh").chmod(0o755)
    (first / "link").symlink_to("/etc/passwd")

    state.unpack(base64.b64encode(state.pack(first)).decode(), second)

    assert sorted(path.name for path in second.rglob("*")) == ["empty", "sub", "é.sh"]
    assert (second / "sub/é.sh").read_bytes() == b"\xff\r\n"
    assert (second / "sub/é.sh").stat().st_mtime_ns == (first / "sub/é.sh").stat().st_mtime_ns
    assert state.pack(second) == state.pack(first)


def test_state_cannot_be_unpacked_outside_its_folder(tmp_path):
    packed = io.BytesIO()
    with ZipFile(packed, "w") as archive:
        archive.writestr("../escaped", "x")

    state.unpack(base64.b64encode(packed.getvalue()).decode(), tmp_path / "state")

    assert [path.name for path in tmp_path.iterdir()] == ["state"]


def test_too_much_state_is_refused_before_it_is_read(tmp_path):
    with (tmp_path / "sparse").open("wb") as file:
        file.truncate(2**34)
    with pytest.raises(UserError, match="8 MiB"):
        state.pack(tmp_path)

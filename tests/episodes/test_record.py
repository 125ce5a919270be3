"""An episode's turns are grouped by the user's messages that they answer."""

from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st
from samples import episode_with

from turncredit.episodes.record import Call, Turn

TURNS = {
    "call": Turn((Call("look", "{}", "", False, False),), 0.0, ""),
    "malformed": Turn((), 0.0, "", parse_error="no such tool"),
    "speech": Turn((), 0.0, ""),
}


@given(st.lists(st.sampled_from(list(TURNS)), max_size=12))
def test_only_speech_ends_a_user_turn(kinds):
    episode = replace(episode_with([0]), turns=tuple(TURNS[kind] for kind in kinds))
    expected = [[]]
    for kind in kinds:
        expected[-1].append(kind)
        if kind == "speech":
            expected.append([])
    assert [kinds[span] for span in episode.user_turn_slices] == [g for g in expected if g]

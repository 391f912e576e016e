import msgspec
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from edge.config.detect import Detect
from edge.fleet.commands import (
    Arm,
    Automatic,
    Clip,
    Disarm,
    Fetch,
    List,
    Offer,
    Record,
    Rollback,
    Running,
    Snooze,
    Update,
    View,
)
from edge.fleet.signing import Refused, grant_to_hub, public_text, sign, verify

KEY = Ed25519PrivateKey.from_private_bytes(bytes(32))
ACTION = Update(Detect(sensitivity=2, rules={"line\nbreak": "up"}))
BODY = b"a body\nwith lines\n"
SIGNED = sign(KEY, "gate", "yard", 7, ACTION, BODY)


def check(payload, automatic=False):
    return verify(
        payload, ["another", public_text(KEY)], "gate", "yard", 10_000, automatic=automatic
    )


def test_a_signed_command_comes_back_as_it_was():
    command, body = check(SIGNED)
    assert (command.counter, command.action, body) == (7, ACTION, BODY)


def test_no_byte_can_be_changed_and_none_cut_off():
    for at in range(len(SIGNED)):
        for damaged in (SIGNED[:at], SIGNED[:at] + bytes([SIGNED[at] ^ 0x90]) + SIGNED[at + 1 :]):
            with pytest.raises(Refused):
                check(damaged)


@settings(derandomize=True, deadline=None)
@given(st.binary(max_size=400))
def test_noise_is_refused_as_unsigned(noise):
    with pytest.raises(Refused, match=r"^unsigned"):
        check(noise)


def test_a_newer_format_is_refused_by_name():
    with pytest.raises(Refused, match=r"newer format \(2\)"):
        check(b'{"version":2}\n\n')


def test_a_command_from_a_newer_workstation_is_not_half_obeyed():
    with pytest.raises(Refused, match=r"not understood.*at_night"):
        check(sign(KEY, "gate", "yard", 1, {"do": "update", "at_night": True}))


HUB = grant_to_hub(KEY, Ed25519PrivateKey.generate(), 5)


@pytest.mark.parametrize("action", [View(), Clip("a1"), Arm(), Disarm(), Snooze(60)])
def test_the_hubs_key_asks_for_clips_and_views_and_arms(action):
    assert check(sign(HUB, "gate", "yard", 1, action))[0].action == action


@pytest.mark.parametrize(
    "action", [List("recordings"), Fetch("lessons", ("a",)), Running(), Offer(None)]
)
def test_the_hubs_key_trains_only_a_camera_that_is_set_to_automatic(action):
    signed = sign(HUB, "gate", "yard", 1, action, BODY)
    assert check(signed, automatic=True)[1].endswith(b"\n" + BODY)
    with pytest.raises(Refused, match=r"^not allowed"):
        check(signed)


@pytest.mark.parametrize("action", [ACTION, Update(), Rollback(), Record(60), Automatic(True)])
def test_the_hubs_key_signs_nothing_else(action):
    with pytest.raises(Refused, match=r"^not allowed"):
        check(sign(HUB, "gate", "yard", 1, action), automatic=True)


def test_a_grant_holds_only_for_its_own_key_and_from_a_trusted_one():
    other = Ed25519PrivateKey.generate()
    for key in (
        HUB.private,
        HUB._replace(private=other),
        HUB._replace(grant=replace(HUB.grant, issued=6)),
        grant_to_hub(HUB.private, other, 6),
    ):
        with pytest.raises(Refused, match=r"^wrongly signed"):
            check(sign(key, "gate", "yard", 1, View()))


def test_an_update_without_a_patch_is_written_as_older_devices_expect():
    assert msgspec.to_builtins(Update()) == {"do": "update", "detect": None, "any_view": False}

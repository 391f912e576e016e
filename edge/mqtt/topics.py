"""Where each message goes. Pass "+" for a name to get a filter for all."""

import re

ROOT = "edgewatch"
ONLINE = b"online"
OFFLINE = b"offline"


def status(device: str) -> str:
    return f"{ROOT}/{device}/status"


def health(device: str) -> str:
    return f"{ROOT}/{device}/health"


def alert(device: str, camera: str) -> str:
    return f"{ROOT}/{device}/{camera}/alert"


def change(device: str, camera: str) -> str:
    return f"{ROOT}/{device}/{camera}/change"


def snapshot(device: str, camera: str) -> str:
    return f"{ROOT}/{device}/{camera}/snapshot"


def counts(device: str, camera: str) -> str:
    return f"{ROOT}/{device}/{camera}/counts"


def arming(device: str, camera: str) -> str:
    return f"{ROOT}/{device}/{camera}/arming"


def update(device: str, camera: str) -> str:
    return f"{ROOT}/{device}/{camera}/update"


def state(device: str, camera: str) -> str:
    return f"{ROOT}/{device}/{camera}/state"


def request(device: str, camera: str) -> str:
    return f"{ROOT}/{device}/{camera}/request"


def reply(device: str, camera: str) -> str:
    return f"{ROOT}/{device}/{camera}/reply"


def live(device: str, camera: str) -> str:
    return f"{ROOT}/{device}/{camera}/live"


def verdicts(device: str, camera: str) -> str:
    return f"{ROOT}/{device}/{camera}/verdicts"


def resend(device: str) -> str:
    return f"{ROOT}/{device}/resend"


def lost(device: str) -> str:
    return f"{ROOT}/{device}/lost"


def echo(token: str) -> str:
    """A client's message to itself, which arrives after all that was waiting for it."""
    return f"{ROOT}/-echo/{token}"  # no device's name starts with a dash


def discovery(device: str, camera: str) -> str:
    """Home Assistant allows few characters here; `+`, which no name has, stays a wildcard."""
    plain = re.sub(r"[^\w+/-]", lambda odd: f"_{ord(odd[0]):x}_", f"{device}/{camera}", flags=re.A)
    return f"homeassistant/device/{plain}/config"


def check(device: str) -> str:
    return f"{ROOT}/{device}/check"

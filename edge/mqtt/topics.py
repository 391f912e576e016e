"""Where each message goes. Pass "+" for a name to get a filter for all."""

ROOT = "edgewatch"
ONLINE = b"online"
OFFLINE = b"offline"


def status(device: str) -> str:
    return f"{ROOT}/{device}/status"


def health(device: str) -> str:
    return f"{ROOT}/{device}/health"


def alert(device: str, camera: str) -> str:
    return f"{ROOT}/{device}/{camera}/alert"


def snapshot(device: str, camera: str) -> str:
    return f"{ROOT}/{device}/{camera}/snapshot"


def update(device: str, camera: str) -> str:
    return f"{ROOT}/{device}/{camera}/update"


def state(device: str, camera: str) -> str:
    return f"{ROOT}/{device}/{camera}/state"


def request(device: str, camera: str) -> str:
    return f"{ROOT}/{device}/{camera}/request"


def reply(device: str, camera: str) -> str:
    return f"{ROOT}/{device}/{camera}/reply"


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
    return f"homeassistant/device/{device}/{camera}/config"


def check(device: str) -> str:
    return f"{ROOT}/{device}/check"

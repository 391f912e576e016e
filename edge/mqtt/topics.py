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

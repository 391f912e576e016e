"""Signed commands: a line with the key and signature, a line with the command, then its body.

A device trusts the operators' keys in its configuration. An operator's key may sign a grant, which
lets another key, the hub's, ask for clips and views, and arm or disarm. A camera that is set to
automatic training also gives that key its observations, and takes bundles from it. The grant is
the first line of such a request's body.
"""

import base64
import hashlib
from collections.abc import Collection
from typing import TYPE_CHECKING, Annotated, NamedTuple

import msgspec

from edge.errors import UserError
from edge.fleet.commands import Change, Command, Reporting, Request, Silencing, Training, Viewing

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

VERSION = 1
CONTEXT = b"edgewatch command 1\n"  # so that nothing else signed with the key can pass as one
GRANT_CONTEXT = b"edgewatch view grant 1\n"
MAX_SEAL_BYTES = 256
MAX_GRANT_BYTES = 512

_Signature = Annotated[bytes, msgspec.Meta(min_length=64, max_length=64)]


class Refused(UserError):
    """A command that will not be obeyed. The message starts with a word or two for the kind."""


class _Versioned(msgspec.Struct):
    version: int


class _Seal(_Versioned):
    key: str
    signature: _Signature


class Grant(msgspec.Struct, frozen=True):
    """An operator's statement that `key` is the hub's."""

    issuer: str
    key: str
    issued: int  # in microseconds; a camera that has seen a grant refuses older ones
    signature: _Signature
    version: int = 1


class HubKey(NamedTuple):
    private: "Ed25519PrivateKey"
    grant: Grant


def public_text(key: "Ed25519PrivateKey") -> str:
    """The key's public half, as a device's configuration holds it."""
    return "ed25519:" + base64.b64encode(key.public_key().public_bytes_raw()).decode()


def message_id(payload: bytes) -> str:
    """How an answer names a message, even one that could not be read."""
    return hashlib.sha256(payload).hexdigest()[:16]


def grant_to_hub(issuer: "Ed25519PrivateKey", key: "Ed25519PrivateKey", issued: int) -> HubKey:
    signature = issuer.sign(_granted(public_text(key), issued))
    return HubKey(key, Grant(public_text(issuer), public_text(key), issued, signature))


def read_grant(data: bytes) -> Grant | None:
    """From the first line. It is not verified."""
    try:
        return msgspec.json.decode(data[:MAX_GRANT_BYTES].partition(b"\n")[0], type=Grant)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


def sign(
    key: "Ed25519PrivateKey | HubKey",
    device: str,
    camera: str,
    counter: int,
    action: Change | Request,
    body: bytes = b"",
) -> bytes:
    if isinstance(key, HubKey):
        body = msgspec.json.encode(key.grant) + (b"\n" + body if body else b"")
        key = key.private
    digest = hashlib.sha256(body).hexdigest()
    command = msgspec.json.encode(Command(device, camera, counter, action, len(body), digest))
    seal = _Seal(VERSION, public_text(key), key.sign(CONTEXT + command))
    return b"\n".join((msgspec.json.encode(seal), command, body))


def verify(
    payload: bytes,
    keys: Collection[str],
    device: str,
    camera: str,
    max_bytes: int,
    *,
    automatic: bool = False,
) -> tuple[Command, bytes]:
    """The command and its body, if whole, trusted and meant for this camera.

    The command is not parsed until its signature holds. The counter is the caller's to check.
    """
    if len(payload) > max_bytes:
        raise Refused(f"oversized: it has {len(payload)} bytes, and the limit is {max_bytes}")
    seal_line, *rest = payload.split(b"\n", 2)
    seal = _read_seal(seal_line)
    if seal.key not in keys and not (rest and _is_granted(seal.key, rest[-1], keys)):
        raise Refused("wrongly signed: its key is not among the device's [fleet] keys")
    if len(rest) < 2:
        raise Refused("truncated: it ends inside the command")
    signed, body = rest
    if not _is_signed(seal.key, seal.signature, CONTEXT + signed):
        raise Refused("altered: the command does not match its signature")
    try:
        command = msgspec.json.decode(signed, type=Command)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Refused(f"not understood: {error}") from None
    if seal.key not in keys:
        _check_scope(command.action, automatic)
    if (command.device, command.camera) != (device, camera):
        raise Refused(f"misaddressed: it is meant for {command.device}/{command.camera}")
    if len(body) < command.size:
        raise Refused(f"truncated: {len(body)} of {command.size} bytes came")
    if hashlib.sha256(body).hexdigest() != command.sha256:
        raise Refused("altered: the bundle is not the one that was signed")
    return command, body


def _check_scope(action: Change | Request, automatic: bool) -> None:
    if not isinstance(action, Silencing | Reporting | Viewing | Training):
        raise Refused("not allowed: this needs the operator's key, not the hub's")
    if isinstance(action, Training) and not automatic:
        raise Refused("not allowed: the camera is not set to automatic training")


def _granted(key: str, issued: int) -> bytes:
    return GRANT_CONTEXT + f"{key}\n{issued}".encode()


def _is_granted(key: str, body: bytes, issuers: Collection[str]) -> bool:
    grant = read_grant(body)
    return (
        grant is not None
        and grant.issuer in issuers
        and _is_signed(grant.issuer, grant.signature, _granted(key, grant.issued))
    )


def _is_signed(key: str, signature: bytes, data: bytes) -> bool:
    # Imported here, as it takes 6 MB that a box needs only once a command has come.
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    public = Ed25519PublicKey.from_public_bytes(base64.b64decode(key.partition(":")[2]))
    try:
        public.verify(signature, data)
    except InvalidSignature:
        return False
    return True


def _read_seal(line: bytes) -> _Seal:
    line = line[:MAX_SEAL_BYTES]
    try:
        version = msgspec.json.decode(line, type=_Versioned).version
        if version > VERSION:
            raise Refused(f"not understood: it is of a newer format ({version}); upgrade edgewatch")
        return msgspec.json.decode(line, type=_Seal)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise Refused("unsigned: it does not start with a signature") from None

"""The broker's folder, made by `edgewatch setup` for Mosquitto or the embedded broker."""

import ipaddress
import re
import ssl
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import msgspec

from edge.errors import UserError
from edge.mqtt.messages import decode
from edge_tools.broker.access import Rights, is_password, rights_of
from edge_tools.broker.server import Listener, serving

SHIPPED = Path(__file__).parent  # holds mosquitto.conf and acl
DEVICE_PORT, CONTROL_PORT = 8883, 8893  # in the shipped mosquitto.conf
HOST_NAME = re.compile(r"(?=.{1,253}\Z)[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")


class Site(msgspec.Struct, frozen=True):
    host: str  # by which boxes reach the broker
    device_port: int = DEVICE_PORT
    control_port: int = CONTROL_PORT
    embedded: bool = True  # the hub runs the broker
    version: int = 1

    def __post_init__(self) -> None:
        if not (self._address() or HOST_NAME.fullmatch(self.host)):
            raise UserError(f"{self.host!r} is not a host name or an IP address; give it alone")
        if self.device_port == self.control_port:
            raise UserError("the boxes and the control room need a port each")

    def url(self, port: int) -> str:
        return f"mqtts://{f'[{self.host}]' if ':' in self.host else self.host}:{port}"

    @property
    def interface(self) -> str | None:
        """To listen on: all of them, unless the site is only this machine."""
        address = self._address()
        return self.host if self.host == "localhost" or (address and address.is_loopback) else None

    def mosquitto_conf(self) -> str:
        ports = {DEVICE_PORT: self.device_port, CONTROL_PORT: self.control_port}
        return re.sub(
            r"(?m)^listener (\d+)$",
            lambda line: f"listener {ports[int(line[1])]} {self.interface or ''}".strip(),
            (SHIPPED / "mosquitto.conf").read_text(),
        )

    def _address(self) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
        try:
            return ipaddress.ip_address(self.host)
        except ValueError:
            return None


@dataclass(frozen=True)
class BrokerFolder:
    path: Path

    @property
    def site_file(self) -> Path:
        return self.path / "site.json"

    @property
    def passwords(self) -> Path:
        return self.path / "passwords"

    @property
    def certs(self) -> Path:
        return self.path / "certs"

    def site(self) -> Site | None:
        """None where the broker was set up by hand."""
        try:
            return decode(self.site_file.read_bytes(), Site)
        except FileNotFoundError:
            return None
        except UserError as error:
            raise UserError(f"cannot use {self.site_file}: {error}") from None

    def embedded_broker(self) -> AbstractContextManager[object]:
        """Runs the broker in a `with`, if the site was set up for that."""
        if not ((site := self.site()) and site.embedded):
            return nullcontext()
        try:
            rights_of(self.path / "acl", "hub")
            for_devices, for_control = self._tls(), self._tls()
            for_control.load_verify_locations(self.certs / "control-room.crt")
        except (OSError, ValueError) as error:
            raise UserError(f"cannot use the broker's files in {self.path}: {error}") from None
        for_control.verify_mode = ssl.CERT_REQUIRED
        listeners = (
            Listener(site.interface, site.device_port, for_devices, self._log_in, user_is_id=True),
            Listener(site.interface, site.control_port, for_control, self._log_in),
        )
        return serving(listeners, self.path / "retained.sqlite")

    def _tls(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certs / "broker.crt", self.certs / "broker.key", password="")
        return context

    def _log_in(self, user: str, password: bytes) -> Rights | None:
        """The files are read each time, so a box that was just enrolled needs no restart."""
        try:
            known = is_password(self.passwords, user, password)
            return rights_of(self.path / "acl", user) if known else None
        except OSError as error:  # the broker would take it for a client that went away
            raise ValueError(f"cannot read {error.filename}: {error.strerror}") from None

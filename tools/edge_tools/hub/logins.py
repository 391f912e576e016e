"""Which user a name and a password stand for."""

import hmac
import secrets
import threading
from pathlib import Path

from werkzeug.security import check_password_hash

from edge_tools.hub import users
from edge_tools.hub.users import User

# A space is in no user's name, so the record cannot confuse these with one.
LOCAL = User("local user", "operator")
SHARED = User("shared login", "operator")


class Logins:
    """The file of users is read at each request, so a change to it holds at once."""

    def __init__(self, password: str | None = None, users_file: Path | None = None) -> None:
        self._password, self._file = password, users_file
        self._required = bool(password)
        self._key = secrets.token_bytes()
        self._checked: dict[str, bytes] = {}  # for each stored hash, a quick one of its password
        self._hashing = threading.Lock()  # scrypt takes 32 MB and a tenth of a second

    def required(self) -> bool:
        """Once true, it stays so: losing the file must not open the hub."""
        if self._file and users.read(self._file) is not None:
            self._required = True
        return self._required

    def account(self, name: str) -> users.Account | None:
        return ((self._file and users.read(self._file)) or {}).get(name)

    def user(self, name: str, password: str) -> User | None:
        if account := self.account(name):
            right = self._matches(account.password_hash, password)
            return User(name, account.role) if right else None
        shared = self._password and hmac.compare_digest(password.encode(), self._password.encode())
        return SHARED if shared else None

    def _matches(self, stored: str, password: str) -> bool:
        quick = hmac.digest(self._key, password.encode(), "sha256")
        if stored not in self._checked:  # so that those who have signed in never wait for the lock
            with self._hashing:
                if stored not in self._checked and check_password_hash(stored, password):
                    self._checked[stored] = quick
        return hmac.compare_digest(self._checked.get(stored, b""), quick)

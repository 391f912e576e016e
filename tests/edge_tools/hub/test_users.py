import pytest

from edge_tools.cli import main
from edge_tools.hub import store, users
from edge_tools.hub.notify.receivers import Receiver
from edge_tools.hub.server import Hub
from edge_tools.hub.users import User
from tests.helpers.fleet import alert_message

PASSWORD = "pâssword one"
OPERATOR, VIEWER = ("night-shift", PASSWORD), ("lobby", PASSWORD)


@pytest.fixture
def web(site, tmp_path):
    """A client of a hub with one alert, an operator, a viewer and a shared password."""
    for user in User("night-shift", "operator"), User("lobby", "viewer"):
        users.add(site.hub_home.folder / users.FILE, user, PASSWORD)
    options = {"password": "shared", "receivers": [Receiver("r", "json://127.0.0.1:1")]}
    with Hub(site.login("hub"), tmp_path / "hub.sqlite", site.hub_home, **options) as hub:
        with hub.database.writing() as sql:
            store.add_alert(sql, alert_message(1))
        yield hub.app.test_client()


def test_a_strangers_guesses_through_a_proxy_do_not_lock_the_users_out(web):
    guesses = [web.get("/api/fleet", auth=(f"admin{n}", "guess")).status_code for n in range(11)]
    assert guesses == [401] * 10 + [429]
    assert [web.get("/api/fleet", auth=auth).status_code for auth in (None, OPERATOR)] == [401, 200]


def test_each_change_is_recorded_under_a_name_that_was_proved(web):
    for auth, change in (
        (OPERATOR, {"verdict": "false", "acknowledged": True}),
        (OPERATOR, {"verdict": "false"}),
        (("night-shift", "shared"), {"verdict": "real"}),
        (("day-shift", "shared"), {"verdict": None}),
        (OPERATOR, {"alerts": [1, 2], "verdict": "real"}),
    ):
        web.post("/api/marks", json={"alerts": [1]} | change, auth=auth)
    actions = web.get("/api/activity", auth=VIEWER).json["actions"]
    assert [(each["user"], each["action"]) for each in reversed(actions)] == [
        ("night-shift", "marked as a false alarm"),
        ("night-shift", "acknowledged"),
        ("shared login", "unmarked"),
    ]


def test_a_change_of_users_holds_at_once_and_a_lost_file_opens_nothing(site, hub, tmp_path, capsys):
    def status(auth):
        return hub.app.test_client().get("/api/fleet", auth=auth).status_code

    file, command = site.hub_home.folder / users.FILE, ["user", "--home", str(site.hub_home.folder)]
    (tmp_path / "password").write_text(f"{PASSWORD}\n")
    assert status(None) == 200
    assert main([*command, "lobby", "--viewer", "--password-file", f"{tmp_path}/password"]) == 0
    assert main(command) == 0 and "lobby  viewer" in capsys.readouterr().out
    assert [status(auth) for auth in (None, VIEWER, ("lobby", "wrong"))] == [401, 200, 401]
    assert PASSWORD not in file.read_text() and file.stat().st_mode & 0o777 == 0o600
    assert main([*command, "lobby", "--remove"]) == 0
    assert (status(VIEWER), status(None)) == (401, 401)
    file.write_text("{")
    assert status(None) == 503
    file.unlink()
    assert status(None) == 401


@pytest.mark.parametrize(
    "arguments, cause",
    [(["a:b"], "a user's name"), (["a"], "at least 8"), (["a", "--remove"], "no user 'a'")],
)
def test_a_bad_user_is_refused(tmp_path, capsys, arguments, cause):
    (tmp_path / "password").write_text("short")
    options = ["--home", str(tmp_path), "--password-file", str(tmp_path / "password")]
    assert main(["user", *arguments, *options]) == 1
    assert cause in capsys.readouterr().err and not (tmp_path / users.FILE).exists()

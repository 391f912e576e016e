from pathlib import Path

import pytest

from edge.config.loading import load_config
from edge.errors import UserError

PROFILES = sorted((Path(__file__).parents[3] / "firmware_configs").glob("*.toml"))


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "config.toml").write_text(text)
        return load_config(tmp_path / "config.toml")

    return load


def test_detect_alone_is_a_whole_file_even_as_notepad_saves_it(load):
    assert load("\ufeff[detect]\r\nstill_seconds = 5\r\n").detect_for(None).still_seconds == 5


def test_a_camera_lays_its_own_settings_over_the_shared_ones(load):
    config = load("""
        detect = {still_seconds = 5, rules = {back = "up up"}}
        cameras.gate.detect = {sensitivity = 2, rules = {out = "left left"}}
        cameras.yard.source = "rtsp://cam.test/"
    """)
    gate = config.detect_for("gate")
    assert (gate.still_seconds, gate.sensitivity, list(gate.rules)) == (5, 2, ["back", "out"])
    assert config.detect_for("yard") == config.detect
    with pytest.raises(UserError, match="--camera: gate, yard"):
        config.detect_for(None)


def test_paths_are_taken_from_the_files_folder(load, tmp_path):
    camera = load('[cameras.gate]\nsource = "gate.mp4"\nbundle = "gate.bundle"').camera(None)
    assert (camera.source, camera.bundle) == (str(tmp_path / "gate.mp4"), tmp_path / "gate.bundle")


def test_the_identity_file_wins_once_it_exists(load, tmp_path):
    text = 'device = "image"\nidentity = "own.toml"\nbroker.url = "mqtt://hub.test"'
    assert load(text).device == "image"
    (tmp_path / "own.toml").write_text('device = "pole-7"\nbroker.username = "pole-7"')
    config = load(text)
    assert (config.device, config.broker.username) == ("pole-7", "pole-7")
    assert config.broker.url == "mqtt://hub.test"


def test_masks_add_up_across_the_shared_table_a_camera_and_the_identity_file(load, tmp_path):
    def zone(x, blank="true"):
        return f"{{polygon = [[0, 0], [{x}, 0], [0, 1]], blank = {blank}}}"

    (tmp_path / "own.toml").write_text(
        f"detect.ignore = [{zone(0.5)}]\ncameras.gate.detect.ignore = []"
    )
    config = load(f"""
        identity = "own.toml"
        detect.ignore = [{zone(0.1)}, {zone(0.2, "false")}]
        cameras.gate.detect.ignore = [{zone(0.3)}, {zone(0.1)}]
        cameras.yard.detect.ignore = [{zone(0.4, "false")}]
    """)
    for camera, expected in {"gate": [0.1, 0.3, 0.5], "yard": [0.1, 0.4, 0.5]}.items():
        assert sorted(one.polygon[1][0] for one in config.detect_for(camera).ignore) == expected


@pytest.mark.parametrize("area, word", [("cafe\u0301", "caf\u00e9"), ("\u0917\u0947\u091f",) * 2])
def test_a_rule_names_an_area_whatever_its_accents(load, area, word):
    polygon = "[[0, 0], [1, 0], [1, 1]]"
    text = (
        f'detect.areas = [{{name = "{area}", polygon = {polygon}}}]\ndetect.rules.a = "in {word}"'
    )
    assert load(text).detect.areas[0].name == area


def test_a_boxs_own_password_wins_over_a_shared_password_file(load, tmp_path):
    (tmp_path / "own.toml").write_text('broker.password = "own"')
    config = load('identity = "own.toml"\n[broker]\nurl = "mqtt://u@hub.test"\npassword_file = "x"')
    assert config.broker.address().password == "own"


@pytest.mark.parametrize(
    ("other", "password"),
    [("mqtt://hub.test:1884", "own"), ("mqtt://other.test", None), ("mqtt://a:b@hub.test", None)],
)
def test_a_password_does_not_follow_to_another_host_or_login(load, other, password):
    broker = load('[broker]\nurl = "mqtt://hub.test"\npassword = "own"').broker
    assert broker.moved(broker.url, other).password == password


@pytest.mark.parametrize("key", ["password_file", "password_credential"])
def test_a_password_comes_from_a_file_or_from_systemd(load, tmp_path, monkeypatch, key):
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    (tmp_path / "secret").write_bytes(b"a%40b \r\n  \r\n")
    broker = load(f'[broker]\nurl = "mqtt://pole@hub.test"\n{key} = "secret"').broker
    assert (broker.address().username, broker.address().password) == ("pole", "a%40b ")


def test_a_file_that_is_no_password_file_is_refused_quickly(load):
    broker = load('[broker]\nurl = "mqtt://pole@hub.test"\npassword_file = "/dev/zero"').broker
    with pytest.raises(UserError, match="must hold one line"):
        broker.address()


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[detect]\nstil_seconds = 5", "key detect.stil_seconds; did you mean still_seconds?"),
        ("[Detect]", "key Detect; did you mean detect?"),
        ("cameras.gate.detect.sensitivity = 9", "cameras.gate.detect.sensitivity = 9: expected"),
        ("detect.sensitivity = nan", "detect.sensitivity = nan"),
        ('detect.still_seconds = "20"', "= '20': expected a number, got text"),
        ('cameras.gate.transport = "tpc"', "transport = 'tpc': did you mean tcp?"),
        ("detect.detectors.gate = true", "did you mean gait?"),
        ('cameras."a/b".source = "x"', "camera name 'a/b'"),
        ('broker.url = "hub.test"', "must start with mqtt://"),
        ('broker = {url = "mqtt://a", ca_file = "ca.pem"}', "must start with mqtts://"),
        ('broker = "mqtt://a:secret@b"', "broker: expected a table"),
        ('cameras.gate = "rtsp://a:secret@b"', "cameras.gate: expected a table"),
        ('broker = {url = "mqtt://a", password = ["secret"]}', "broker.password: expected text"),
        ('detect.rules.turn = "up dwon"', "dwon"),
        ("version = 2\nnovelty = 1", "version 2 needs a newer edgewatch"),
        ("[detect", "is not valid TOML"),
        ('\ndevice =\xa0"a"', "at a no-break space"),
        ("device = \u201ca\u201d", "at a left double quotation mark"),
        pytest.param("a = " + "[" * 5000, "nested too deeply", id="deep"),
        ('state_dir = "~nouser/x"', "no home folder for ~nouser"),
        ('state_dir = "a\\u0000b"', "state_dir: the text holds a NUL"),
        ('cameras.a.source = "a\\u0000b"', "cameras.a.source: the text holds a NUL"),
        ('"a\\nb" = 1', "control character"),
        ("health_seconds = inf", "health_seconds = inf"),
        pytest.param(f'identity = "{"a" * 300}"', "name is too long", id="name"),
        pytest.param("version = 0x" + "f" * 5000, "version: the number is too large", id="hex"),
        pytest.param("a = [" + "9" * 5000 + "]", "not valid TOML", id="digits"),
        pytest.param("a." * 2000 + "a = 1", "line 1 has over 32 parts", id="dotted"),
        pytest.param("\n[" + '\'a\' . "\\"".' * 999 + "a]", "line 2 has over", id="quoted"),
        pytest.param("#" * 2_000_000, "larger than 1 MB", id="large"),
    ],
)
def test_a_mistake_is_named(load, text, complaint):
    with pytest.raises(UserError, match=r"config\.toml") as refusal:
        load(text)
    assert complaint in str(refusal.value)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("profile", PROFILES, ids=lambda path: path.stem)
def test_each_boards_profile_is_ready_to_run(profile):
    config = load_config(profile)
    assert config.camera(None).source
    assert config.power.idle_watts < config.power.busy_watts


def test_each_files_paths_start_from_its_own_folder(tmp_path):
    (tmp_path / "boot").mkdir()
    (tmp_path / "boot/identity.toml").write_text('state_dir = "state"')
    (tmp_path / "config.toml").write_text(
        'identity = "boot/identity.toml"\ncameras.a = {source = "a.mp4", bundle = "a.bundle"}'
    )
    config = load_config(tmp_path / "config.toml")
    assert config.state_dir == tmp_path / "boot/state"
    camera = config.cameras["a"]
    assert (camera.source, camera.bundle) == (str(tmp_path / "a.mp4"), tmp_path / "a.bundle")

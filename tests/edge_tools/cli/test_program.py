import subprocess
import sys

import pytest

import edge_tools.cli


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("scan missing.mp4", "cannot read missing.mp4"),
        ("scan notes.txt", "notes.txt is not a video"),
        ("scan empty", "empty has no videos"),
        ("scan CLIP --bundel x", "--bundle"),
        ("scan CLIP --fps fast", "--fps"),
        ("scan CLIP --fps 0", "--fps must be"),
        ("scan CLIP --bundle notes.txt", "notes.txt is not an edgewatch bundle"),
        ("scan CLIP --config missing.toml", "missing.toml"),
        ("scan CLIP --scores CLIP", "will not write over"),
        ("scan CLIP --video out.avi", "must end in .mp4"),
        ("scan CLIP --snapshots notes.txt", "notes.txt"),
        ("scan rtsp://cam:secret@127.0.0.1:9/a", "edgewatchd --source"),
        ("train CLIP", "--output"),
        ("train -o a.bundle", "give the footage"),
        ("train CLIP -o nowhere/a.bundle", "there is no folder nowhere"),
        ("train CLIP -o empty", "it is a folder"),
        ("train CLIP -o OTHER", "will not write over the video"),
        ("scan CLIP --video OTHER", "will not write over the video"),
        ("train CLIP -o a.bundle --labels notes.txt", "header row"),
        ("train CLIP -o a.bundle --duration 5m", "--duration is for a live source"),
        ("train CLIP -o a.bundle --duration 1h30", "such as 90s"),
        ("train rtsp://cam:secret@127.0.0.1:9/a -o a.bundle", "--duration"),
        ("inspect notes.txt", "not an edgewatch bundle"),
        ("eval empty", "needs test/ and labels.csv"),
        ("trian", "train"),
    ],
)
def test_bad_input_gets_one_clear_line(
    edgewatch, plaza_scene, tmp_path, monkeypatch, command, cause
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    (tmp_path / "notes.txt").write_text("Not a film.\n" * 100)
    clips = {"CLIP": plaza_scene / "test/calm.mp4", "OTHER": plaza_scene / "normal/1.mp4"}
    status, out, err = edgewatch(*(clips.get(word, word) for word in command.split()))
    assert (status != 0, out, err.count("\n")) == (True, "", 1)
    assert cause in err
    assert "secret" not in err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["empty", "notes.txt"]


def test_help_loads_no_heavy_library():
    script = "import sys, edge_tools.cli as cli; cli.main(['--help']); print(*sys.modules)"
    words = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert {"train", "scan", "eval", "inspect"} <= words
    assert not words & {"numpy", "numba", "av", "cv2", "sklearn", "onnxruntime", "matplotlib"}


def test_a_base_install_says_what_to_install(edgewatch, monkeypatch):
    monkeypatch.setattr(edge_tools.cli, "find_spec", lambda name: None)
    status, _, err = edgewatch("--help")
    assert status == 1
    assert "[workstation]" in err


def test_no_summary_of_a_command_is_cut_short(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    assert edge_tools.cli.main(["--help"]) == 0
    assert "..." not in capsys.readouterr().out.partition("Commands:")[2]

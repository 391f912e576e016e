import numpy as np
import pytest

from edge.errors import UserError
from edge.formats.recording import Recording
from edge.vision.observation import Observation
from edge_tools.labels.spans import Label, read_boxes, read_labels, with_examples

CLIPS = {"Gate.mp4": 200.0, "b.mp4": None}
HEADER = "clip,start,end,kind\n"
NOTED = "clip,start,end,kind,note\n"


@pytest.fixture
def read(tmp_path):
    def read_text(text, clips=CLIPS):
        (tmp_path / "labels.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_labels(tmp_path / "labels.csv", clips)

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "Gate.mp4,83.5,90,wrong_way",
        "\ufeffclip;start;end;kind\r\nGate.mp4;83,5;90;wrong_way\r\n;;;\r\n",
        "clip\tstart\tend\tkind\rGate.mp4\t1:23.5\t0:01:30\twrong_way\r",
        "Gate, March\n\nCLIP, Start (s), End (s), Kind\n\ngate.MP4, 83.5 s, 90, Wrong Way",
        'kind,end,note,clip,start\nwrong-way,90,"a van,\nwhite",gate,"83,5"\n# checked\n',
        "sep=;\nclip;start;end;kind;;\nC:\\film\\Gate.mp4;01:23,5;01:30;WRONG_WAY;;",
        (HEADER + "Gate.mp4,83.5,90,wrong_way\n") * 2,
        NOTED + '"Gate.mp4" ,83.5,90,wrong_way,a 12" pipe',
        "clip,start,end,kind,note\nGate.mp4,83.5,90,wrong_way,café".encode("cp1252"),
    ],
)
def test_labels_mean_the_same_however_they_were_saved(read, text):
    assert read(text) == [Label("Gate.mp4", 83.5, 90, "wrong_way")]


@pytest.mark.parametrize("time", ["1,083.5", "1.083,5", "1\xa0083,5", "18:03.5", "１０８３．５"])  # noqa: RUF001
def test_thousands_may_be_grouped_where_the_meaning_is_plain(read, time):
    assert read(f"clip;start;end;kind\n;s;s;\nb;{time};2000;")[0].start == 1083.5
    assert read("clip;start;end;kind\nb;1,125;1\xa0260;")[0] == Label("b.mp4", 1.125, 1260)


def test_a_box_may_have_full_width_digits(read):
    [label] = read("clip,start,end,kind,left,top,right,bottom\nb,1,2,any,０．５,0,1,1")  # noqa: RUF001
    assert label.box == (0.5, 0, 1, 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Gate.mp4,1,2,any", "header row of clip,start,end,kind"),
        (HEADER.encode("utf-16"), "UTF-8"),
        (HEADER + "Gate.mp4,soon,2,any", "line 2: start is 'soon'"),
        (HEADER + "Gate.mp4,nan,2,any", "line 2: start is 'nan'"),
        (HEADER + "\nGate.mp4,1,1:75,any", "line 3: end is '1:75'"),
        (HEADER + 'b.mp4,1,"1,234",any', "ambiguous"),
        ("clip;start;end;kind\nb;1.230;1.260,5;any", "line 2: start '1.230' is ambiguous"),
        ("clip\tstart\tend\tkind\nb\t0.5\t1,260\tany", "line 2: end '1,260' is ambiguous"),
        (HEADER + "Gate.mp4,1,5,3,5,any", "more values"),
        (HEADER + "Gate.mp4,5,2,any", "not after the start"),
        (HEADER + "Gate.mp4,1:23:00,1:30:00,any", "past the end of Gate.mp4"),
        (HEADER + "Gate.mp4,0:10,00:12:00,any", "line 2: the end, 720 s, is past the end of Gate"),
        (NOTED + 'b,1,2,any,"big lorry\nb,10,20,ignore,\n', "line 2: a quote is not closed"),
        (NOTED + 'b,1,2,any,"big\nb,10,20,ignore,"small\n', "line 2: a quote is not closed"),
        (NOTED + 'b,1,2,any,\nb,3,4,any,"big', "line 3: a quote is not closed"),
        (NOTED + '# see,"big\nb,3,4,any', "line 2: a quote is not closed"),
        pytest.param(NOTED + 'b,1,2,any,"' + "b,3,4,any\n" * 20_000, "line 2: a quote", id="long"),
        (HEADER + "Gate.mp4,1,2,wrongway", "did you mean wrong_way"),
        (HEADER + "gait.mp4,1,2,any", "no clip 'gait.mp4'; its first is Gate.mp4"),
        ("clip,start,end,kind,left,top,right,bottom\nb,1,2,any,10,20,30,40", "fraction"),
    ],
)
def test_a_fault_is_named_with_its_line(read, text, cause):
    with pytest.raises(UserError, match=cause):
        read(text)


def test_a_name_that_fits_two_clips_is_refused(read):
    with pytest.raises(UserError, match="could be mon/1"):
        read(HEADER + "1.mp4,1,2,any", {"mon/1.mp4": None, "tue/1.mp4": None})


def test_rows_for_other_clips_are_skipped_with_a_warning(read, caplog):
    assert read(HEADER + "b,1,2,\nc.mp4,1,2,any") == [Label("b.mp4", 1, 2, "any")]
    assert "line 3: the footage has no clip 'c.mp4'" in caplog.text


def test_boxes_are_gathered_by_clip(tmp_path):
    path = tmp_path / "boxes.csv"
    path.write_text("clip;time;left;top;right;bottom\ngate;1:00;0,1;0,2;0,3;1\n")
    assert read_boxes(path, CLIPS)["Gate.mp4"].tolist() == [[60, 0.1, 0.2, 0.3, 1]]
    path.write_text("clip,time,left,top,right,bottom\ngate,1:00:00,0,0,1,1\n")
    with pytest.raises(UserError, match="line 2: the time, 3600 s, is past the end"):
        read_boxes(path, CLIPS)


def test_a_label_may_end_at_the_length_that_a_player_shows(read):
    assert read(HEADER + "a,0,18,ignore", {"a.mp4": 17.52})[0].end == 18


def test_marked_spans_leave_the_footage_and_become_examples():
    def recording(name):
        return Recording(name, [Observation(float(time), 0.75) for time in np.arange(10)])

    box = (0.1, 0.1, 0.2, 0.2)
    labels = [
        Label("a", 2, 4, "any", box),
        Label("a", 6, 9, "ordinary"),
        Label("a", 8, 99, "ignore"),
    ]
    parts = [
        (part.name, [step.time for step in part.observations], part.verdict, part.box)
        for part in with_examples([recording("a"), recording("b")], labels)
    ]
    assert parts == [
        ("a", [0, 1], None, None),
        ("a", [4, 5], None, None),
        ("a", [2, 3], "rare", box),
        ("a", [6, 7], "ordinary", None),
        ("b", list(range(10)), None, None),
    ]

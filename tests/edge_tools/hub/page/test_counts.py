"""The chart of counts."""

from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from edge_tools.hub.counts import storing
from tests.helpers.control_room import MARKUP, exported
from tests.helpers.counts import RIGHT, CountingCamera
from tests.helpers.peers import wait_for

DAY = (datetime.now(UTC) - timedelta(2)).date()
BARS = """Object.fromEntries(
    window.Chart?.getChart(document.querySelector("#chart canvas"))?.data.datasets
        .map((one) => [one.label, one.data]) ?? [])"""


def test_a_line_is_charted_by_direction_and_label_with_gaps_and_exported(page, room, shoot):
    page.goto(f"{room.url}#counts")
    expect(page.locator("#no-lines")).to_be_visible()
    midnight = datetime.fromisoformat(f"{DAY}T00:00+09:00")
    camera, both = CountingCamera(midnight, line=MARKUP), (RIGHT, ("left", "vehicle"))
    messages = camera.run(59, 2, both) + camera.run(60) + camera.down(61).run(59, 1)
    messages += camera.down(1).run(130, 1)[-1:] + camera.run(110, 3, both)
    with room.hub.database.writing() as sql:
        for message in messages + CountingCamera(midnight, "e", "dock").run(9, 1):
            storing.add(sql, message)
    totals = page.locator("#count-totals td")
    expect(totals).to_contain_text(["Right, no label", "not known"])  # today
    page.locator("#count-filters [name=line]").select_option(label=f"{MARKUP} (gate/yard)")
    page.get_by_label("Last day").fill(str(DAY))
    expect(totals).to_have_text(["Left, vehicle", "448", "Right, person", "507"])
    expect(page.locator("#count-outages")).to_contain_text("130 crossings at unknown times")
    wait_for(lambda: "Right, person" in page.evaluate(BARS))
    bars = page.evaluate(BARS)
    assert bars["Right, person"][:6] == [118, 0, None, 59, None, None]
    assert bars["Not watched"][:6] == [None, None, 1, None, 1, 1]
    shoot("chart.png")
    page.locator("#count-filters").get_by_label("Direction").select_option("left")
    page.get_by_label("Step").select_option("day")
    page.reload()
    expect(totals).to_have_text(["Left, vehicle", "448"])
    [row] = exported(page, "Export this line")
    assert (row["start"], row["line"], row["count"]) == (midnight.isoformat(), MARKUP, "448")
    assert len(exported(page, "Export all lines")) == 2
    page.get_by_label("First day").fill("2001-01-01")
    expect(page.locator("#counts-refused")).to_contain_text("Choose fewer days")

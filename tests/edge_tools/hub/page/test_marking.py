"""Marking and acknowledging."""

from playwright.sync_api import expect

from tests.helpers.control_room import (
    FITS,
    button,
    card,
    centre,
    one_screen,
    press_at,
)


def test_marks_by_screen_position_land_where_aimed_while_alerts_arrive(page, room):
    room.numbered(range(4))
    page.goto(f"{room.url}#alerts?verdict=none")
    page.mouse.move(5, 5)
    for new, n in enumerate((3, 2, 1, 0), 1):
        target = button(card(page, f"N{n}"), "False alarm")
        target.evaluate("button => button.scrollIntoView({block: 'center'})")
        aim = centre(target)
        [arrived] = room.numbered([100 + n])
        room.numbered([100 + n], id=arrived.id, end=12.0)
        room.report(problems=(f"problem {n}",) * (n % 2))  # the red band comes and goes
        expect(page.locator("#new-alerts")).to_have_text(f"{new} new")
        press_at(page, aim)
        room.expect("verdict=false", [f"N{each}" for each in range(3, n - 1, -1)])
    expect(page.locator(".alert [aria-pressed=true]")).to_have_count(4)
    button(page, "Undo").click()
    room.expect("verdict=false", ["N3", "N2", "N1"])
    page.locator("#new-alerts").click()
    expect(page.locator(".reason")).to_have_text(["N100", "N101", "N102", "N103", "N0"])


def test_an_unattended_list_follows_and_refuses_a_click_aimed_before_it_moved(page, room):
    page.goto(room.url)
    expect(page.locator("#no-alerts")).to_be_visible()
    room.numbered([1])
    aim = centre(button(card(page, "N1"), "Real"))
    page.evaluate("performance.now = () => 1e6 + skipped")  # so a slow machine still clicks in time
    room.numbered([2])
    expect(page.locator(".reason")).to_have_text(["N2", "N1"])
    press_at(page, aim)
    expect(card(page, "N2")).to_contain_text("Not marked")
    assert room.found("verdict=real") == []


def test_a_double_click_marks_and_a_later_click_takes_it_back(page, room):
    room.numbered([1])
    page.goto(room.url)
    real = button(card(page, "N1"), "Real")
    page.evaluate("performance.now = () => 1e6 + skipped")
    real.click()
    expect(real).to_have_attribute("aria-pressed", "true")  # saved between the two clicks
    real.click()
    button(card(page, "N1"), "Acknowledge").dblclick()
    room.expect("verdict=real&acknowledged=true", ["N1"])
    page.evaluate("skipped += 2000")
    real.click()
    room.expect("verdict=none&acknowledged=true", ["N1"])
    page.get_by_role("link", name="Activity").click()
    actions = ["unmarked", "acknowledged", "marked as real Wrong way at gate/yard"]
    expect(page.locator("#activity-list tr")).to_contain_text(actions)


def test_many_are_marked_at_once_and_undo_restores_each(page, room, shoot):
    room.numbered(range(3))
    page.goto(room.url)
    button(card(page, "N2"), "Real").click()
    page.get_by_label("Select all").check()
    card(page, "N0").get_by_label("Select").uncheck()
    shoot("selected.png")
    assert page.evaluate(FITS)
    button(page.locator("#toolbar"), "False alarm").click()
    room.expect("verdict=false", ["N2", "N1"])
    button(page, "Undo").click()
    room.expect("verdict=none", ["N1", "N0"])
    room.expect("verdict=real", ["N2"])


@one_screen
def test_alerts_are_reviewed_by_keyboard(page, room):
    room.numbered(range(5))
    page.goto(room.url)
    expect(page.locator(".alert")).to_have_count(5)
    page.keyboard.type("jrfjxkxa")
    room.expect("acknowledged=true", ["N2", "N1"])
    assert (room.found("verdict=real"), room.found("verdict=false")) == (["N4"], ["N3"])
    page.keyboard.type("uu")
    room.expect("verdict=none&acknowledged=false", ["N3", "N2", "N1", "N0"])

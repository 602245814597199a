"""The console as an operator meets it: double clicks, lost responses, crowds and small screens."""

import json
import re
import shutil
from pathlib import Path

import pytest
from browsing import *  # noqa: F403 (its fixtures)
from browsing import (
    MARKS,
    button,
    expect,
    press,
    press_and_lose_the_response,
    sign_in,
    sign_out,
    visit,
)
from model_server import call
from serving import Process, eventually, serve_process
from storefront import ANN, CARD, RULES

from toolrail import Caller
from toolrail.examples.shop import APP

pytestmark = MARKS
OPS = Caller("ops", "north", scopes=["operator", "rules"])
BOSS = Caller("boss", "north", scopes=["refunds"])
GREEN = "main .good, dialog .good"


def decide(front, run, approved):
    front.rail.resume(run.run_id, {run.calls[0].id: approved}, caller=BOSS)


def fork_with_live_tools(page):
    press(page, "Fork and edit")
    page.get_by_label("Run tools live").check()
    press(page, "Fork")


# Whatever acts, acts once.


def test_a_double_click_approves_one_refund_and_no_row_moves(page, front):
    for n in (1, 2, 3):
        front.ask(f"refund {n}000", caller=Caller(f"u{n}", "north"))
    sign_in(page, front, "boss", "inbox")
    rows = page.locator(".question")
    expect(rows).to_have_count(3)
    places = [row.bounding_box() for row in rows.all()]
    box = button(rows.first, "Approve").bounding_box()
    button(rows.first, "Approve").dblclick(delay=80)
    expect(rows.first).to_contain_text("Approved")
    page.mouse.click(box["x"] + 10, box["y"] + 10)  # the second half of a slow double click
    decide(front, front.rail.pending()[-1], False)
    front.ask("refund 4000")
    expect(button(page, "Show 1 new")).to_be_visible()
    expect(rows.nth(1)).to_contain_text("No longer waiting")
    assert [row.bounding_box() for row in rows.all()] == places
    assert front.done == [("refund", 1000)]
    press(page, "Show 1 new")
    expect(rows).to_have_text([re.compile("u3"), re.compile("ann")])


def test_a_tools_page_runs_a_side_effect_once_until_told_to_run_it_again(page, front):
    main = sign_in(page, front, "ops", "catalog/send")
    order = page.get_by_role("textbox", name="order")
    order.fill("1")
    button(page, "Run for real").dblclick(delay=80)
    expect(main).to_contain_text("Sent 1.")
    press(page, "Run for real")
    expect(page.get_by_text("It has run with these arguments")).to_be_visible()
    order.fill("2")
    press_and_lose_the_response(page, "Run for real", "**/v1/tools/send")
    press(page, "Run for real")
    expect(main).to_contain_text("Sent 2.")
    assert front.done == [("send", 1), ("send", 2)]
    press(page, "Run again…")
    press(page, "Run again")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert front.done[2:] == [("send", 2)]


def test_the_playground_sends_a_request_once(page, front):
    main = sign_in(page, front, "ops", "playground?q=send+1")
    button(page, "Run for real").dblclick(delay=80)
    expect(main).to_contain_text("Sent 1.")
    press(page, "Run for real")
    page.get_by_label("Request").fill("send 2")
    press_and_lose_the_response(page, "Run for real", "**/v1/runs")
    press(page, "Run for real")
    expect(main).to_contain_text("Sent 2.")
    assert front.done == [("send", 1), ("send", 2)]


def test_a_fork_keeps_what_really_ran_and_makes_its_side_effect_once(page, front):
    run = front.ask("send 7")
    main = sign_in(page, front, "ops", f"runs/{run.run_id}?step=1")
    fork_with_live_tools(page)
    expect(main).to_contain_text("No tool really ran in it.")
    page.reload()
    expect(main).to_contain_text("No tool really ran in it.Recordedsend(order=7)")
    expect(page.locator(GREEN)).to_have_count(0)
    press(page, "Run them…")
    press_and_lose_the_response(page, "Run for real", "**/fork")
    page.reload()
    press(page, "Run them…")
    button(page, "Run for real").dblclick(delay=80)
    expect(main).to_contain_text("Only these calls really ran in it.send(order=7)")
    page.reload()
    expect(main).to_contain_text("Only these calls really ran in it.send(order=7)")
    assert front.done == [("send", 7)] * 2


@pytest.mark.parametrize("confirmed", [True, False], ids=["done", "paused"])
def test_side_effects_can_be_run_from_any_step(page, front, confirmed):
    run = front.ask("cancel 70", caller=OPS)
    if confirmed:
        run = front.rail.resume(run.run_id, {run.calls[0].id: True}, caller=OPS)
    main = sign_in(page, front, "ops")
    for step in run.steps[-4::3] if confirmed else run.steps[-1:]:
        front.done.clear()
        visit(page, f"runs/{run.run_id}?step={step.index}")
        press(page, "Fork and edit")
        page.get_by_label("No edit").check()
        press(page, "Fork")
        press(page, "Run them…")
        press(page, "Run for real")
        expect(main).to_contain_text("Only these calls really ran")
        assert front.done == [("cancel", 70)]


def test_a_fork_says_who_alone_can_run_its_side_effect(page, front):
    main = sign_in(page, front, "ops", f"runs/{front.ask('cancel 70').run_id}")
    fork_with_live_tools(page)
    expect(main).to_contain_text("Only its requester can run cancel live.")
    expect(button(page, "Run them…")).to_have_count(0)


# Nothing is green that was not checked.


def test_a_replay_says_when_the_files_on_disk_are_not_the_ones_loaded(page, tmp_path):
    shop = Path(shutil.copytree(APP.parent, tmp_path / "shop"))
    with serve_process(shop) as service:
        page.goto(f"{service.url}/console/#/playground?q=/orders")
        press(page, "Run for real")
        expect(page.locator(".outcome")).to_contain_text("done")
        visit(page, "runs")
        dialog = page.get_by_role("dialog")

        def replay(says, green):
            press(page, "Replay these")
            expect(dialog).to_contain_text(says)
            expect(page.locator("dialog .good")).to_have_count(green)
            press(dialog, "Close")

        replay("1 of 1 run replayed as the same", green=1)
        for name, old, new, says in [
            ("tools.py", "Refunded $", "Paid back $", "tools.py has changed"),
            ("toolrail.yaml", "You help", "You annoy", "toolrail.yaml has changed"),
            ("rules.yaml", "tool: get_order", "tool: [", re.compile("not the ones loaded.*rules")),
        ]:
            before = (shop / name).read_text()
            (shop / name).write_text(before.replace(old, new))
            replay(says, green=0)
            (shop / name).write_text(before)
        (shop / "tools.py").write_text("")
        visit(page, f"{page.locator('a.cover').get_attribute('href')[2:]}/replay")
        expect(page.locator("main")).to_contain_text("not the ones loaded")
        expect(page.locator("main .note.good")).to_have_count(0)


def test_replay_these_takes_what_the_list_shows_or_says_why_not(page, front):
    run = front.ask("order 7")
    front.ask("order 8")
    fork = front.rail.fork(run.run_id, 0).fork_id
    sign_in(page, front, "ops")
    for search, says, green in [
        (run.calls[0].id, "1 of 1 run replayed", 1),
        (fork, "Nothing was replayed. 1 fork left out", 0),
        ("nothing like it", "Nothing was replayed. No request matches", 0),
    ]:
        visit(page, f"runs?q={search}")
        press(page, "Replay these")
        expect(page.get_by_role("dialog")).to_contain_text(says)
        expect(page.locator("dialog .good")).to_have_count(green)


def test_a_fork_that_fails_shows_its_new_status_and_answer(page, front):
    run = front.ask("how is my parcel", call("status", order=7), "It has shipped.")
    main = sign_in(page, front, "ops", f"runs/{run.run_id}")
    press(page, "Fork and edit")
    page.get_by_role("textbox", name="Request").fill("and the other one")
    press(page, "Fork")
    expect(main).to_contain_text("these changed: status answer")
    expect(main).to_contain_text("done → failed")
    expect(main).to_contain_text("It has shipped. → It stops here")
    expect(main).not_to_contain_text("ends as before")


def test_a_refused_refund_shows_as_refused(page, front):
    decide(front, front.ask(f"refund {CARD}"), False)
    front.ask("send 7")
    sign_in(page, front, "ann")
    ends = page.locator("tbody .status")
    expect(ends).to_have_count(2)
    assert [each.get_attribute("aria-label") for each in ends.all()] == ["done", "refused"]
    page.locator("a.cover").last.click()
    expect(page.locator(".summary")).to_contain_text("Statusrefused")
    expect(page.locator(GREEN)).to_have_count(0)


def test_agreement_counts_a_rule_as_it_stands_over_all_tenants(page, front):
    for tenant in ("north", "south"):
        front.ask("news on 7", call("status", order=7), "Shipped.", caller=Caller("u", tenant))
    sign_in(page, front, "root", "rules")
    row = page.get_by_role("row", name="news")
    expect(row).to_contain_text("100%2 of 2 runs")
    front.write_rules(RULES.replace("news\n  tool: status", "news\n  tool: send"))
    page.reload()
    expect(row).to_contain_text("Not compared yet")


def test_learning_again_keeps_a_rule_promoted(page, front):
    for n in range(1000, 1030):
        front.ask(
            f"off you go {n}", call("send", order=n), "Sent.", caller=Caller(f"u{n}", "north")
        )
    front.write_rules(front.client("ops").post("/v1/console/learn").json()["file"])
    main = sign_in(page, front, "ops", "rules")
    page.get_by_role("button", name="Promote learned-").click()
    press(page.get_by_role("dialog"), "Promote")
    expect(page.get_by_text("now acts")).to_be_visible()
    press(page, "Learn from recorded runs")
    expect(main).to_contain_text("Promoted before, and so not in shadow: learned-send")
    expect(page.locator("pre")).not_to_contain_text("shadow")


def test_guards_are_shown_with_their_conditions_and_in_workflows(page, front):
    main = sign_in(page, front, "ops", "catalog?q=cancel+ORDER")
    expect(page.locator("tbody tr")).to_have_text([re.compile("may confirm")] * 2)
    visit(page, "catalog/cancel")
    expect(main).to_contain_text("ConfirmationBy the requester, when order > 50")
    visit(page, "catalog/cancel_order")
    expect(main).to_contain_text("By the requester, for its step cancel, when order > 50")
    expect(main).to_contain_text("ApprovalBy the scope refunds, for its step refund")


# Nothing is lost, and everything can be reached.


def test_edits_in_the_fork_dialog_survive_other_tabs(page, front):
    main = sign_in(page, front, "ops", f"runs/{front.ask('order 7').run_id}?step=1")
    press(page, "Fork and edit")
    page.get_by_label("Arguments, as JSON").fill('{"order": 8}')
    page.get_by_role("radio", name="Result").check()
    page.get_by_label("Result, as JSON").fill('{"state": "lost"}')
    page.get_by_role("radio", name="Request").check()
    expect(page.get_by_role("dialog")).to_contain_text("part of the fork: Arguments, Result")
    press_and_lose_the_response(page, "Fork", "**/fork")
    press(page, "Fork")
    expect(page.locator(".summary")).to_contain_text("Order 8 is lost.")
    expect(main).to_contain_text("Editedstatus(order=8)")
    assert len(front.rail.runs(forks=True)) == 1


def test_the_playground_follows_its_thread_and_forgets_it_at_sign_out(page, front):
    main = sign_in(page, front, "ops", "playground?q=cancel+70")
    request, turns = page.get_by_label("Request"), page.locator(".outcome")
    press(page, "Run for real")
    expect(button(page, "Confirm")).to_be_visible()
    request.fill("yes")
    expect(main).to_contain_text("It answers the open question, and confirms cancel.")
    press(page, "Run for real")
    expect(turns).to_have_text([re.compile("Cancelled 70.")])
    expect(page.locator(".question")).to_have_count(0)
    request.fill(f"refund {CARD}")
    press(page, "Run for real")
    expect(turns.first).to_contain_text("pending")
    decide(front, front.rail.pending()[0], True)
    expect(turns.first).to_contain_text("Refunded to")
    expect(page.locator(".question")).to_have_count(0)

    page.reload()
    request.fill("my PIN is 4711")
    expect(main).to_contain_text("No rule matches")
    visit(page, "inbox")
    page.go_back()
    expect(turns).to_have_count(2)
    expect(request).to_have_value("my PIN is 4711")
    assert "4711" not in page.url
    sign_out(page)
    sign_in(page, front, "ann", "playground")
    expect(request).to_have_value("")
    expect(turns).to_have_count(0)


def test_what_i_can_decide_comes_first_and_the_rest_is_paged(page, front):
    front.ask(f"refund {CARD}")
    for n in range(55):
        front.ask("cancel 70", caller=Caller(f"u{n}", "north"))
    sign_in(page, front, "chief", "inbox")
    rows = page.locator(".question")
    expect(rows).to_have_count(50)
    expect(button(rows.first, "Approve")).to_be_visible()
    expect(page.get_by_role("link", name="Inbox")).to_have_text("Inbox1")
    press(page, "Show more (6 left)")
    expect(rows).to_have_count(56)
    press(rows.last, "Cancel run…")
    press(page, "Cancel the run")
    expect(page.locator(".shell > .toasts")).to_contain_text("Cancelled.")
    assert front.rail.runs(caller="u54")[0].status == "failed"


def test_settling_says_so_even_after_a_lost_response(page, front):
    front.rail.call("charge", caller=ANN)
    sign_in(page, front, "ops", "inbox")
    press(page, "It had no effect")
    press_and_lose_the_response(page, "Settle", "**/settle")
    press(page, "Settle")
    expect(page.locator(".shell > .toasts")).to_contain_text("Settled. It is recorded as failed")


def test_going_back_finds_the_row_and_a_search_finds_ids_and_threads(page, front):
    first = front.rail.invoke("order 1", "ticket-88", caller=ANN)
    for n in range(100, 149):
        front.ask(f"order {n}")
    sign_in(page, front, "ops")
    rows = page.locator("tbody tr")
    rows.nth(40).scroll_into_view_if_needed()
    place = rows.nth(40).bounding_box()
    for back in (page.go_back, page.locator(".bar").get_by_role("link", name="Runs").click):
        rows.nth(40).locator("a").click()
        expect(page.locator(".summary")).to_contain_text("order 108")
        back()
        expect(rows.nth(40)).to_have_attribute("aria-current", "true")
        assert rows.nth(40).bounding_box() == place
    for search in (f'"{first.calls[0].id}"', "ticket-88", f" '{first.run_id}', "):
        visit(page, f"runs?q={search}")
        expect(rows).to_have_text([re.compile("order 1fast")])


def test_a_calls_id_opens_that_call_and_the_exact_request_scrolls(page, front):
    calls = [call("status", order=1), call("broken"), call("status", order=3)]
    run = front.ask("look at all three", calls, "One failed.")
    page.set_viewport_size({"width": 700, "height": 500})
    sign_in(page, front, "ops", f"runs/{run.calls[2].id}")
    opened = page.locator(".call-card details[open]")
    expect(opened).to_have_text([re.compile(run.calls[2].id)])
    expect(opened.locator("summary")).to_be_in_viewport()
    visit(page, f"runs/{run.run_id}?step=2")
    page.get_by_text("Exact request").click()
    block = page.locator(".details details[open] pre")
    expect(block).to_be_focused()
    page.keyboard.press("ArrowDown")
    eventually(lambda: block.evaluate("block => block.scrollTop"))
    assert json.loads(block.inner_text()) == front.model.requests[0]


@pytest.mark.parametrize("width", [360, 640])
def test_every_page_fits_a_narrow_window(page, front, width):
    run = front.ask("how is my parcel doing", call("status", order=7), "It has shipped.")
    paused = front.ask(f"refund {CARD}")
    front.rail.call("charge", caller=ANN)
    fork = front.rail.fork(run.run_id, result="lost").fork_id
    page.set_viewport_size({"width": width, "height": 700})
    sign_in(page, front, "chief", "playground")
    places = ["runs", "inbox", "catalog", "catalog/cancel_order", "rules", "playground?q=send+7"]
    for place in [*places, f"runs/{paused.run_id}", f"runs/{fork}/diff", f"runs/{run.run_id}"]:
        visit(page, place)
        assert page.evaluate(CUT_OFF) == [], place
    press(page, "Fork and edit")
    expect(page.get_by_role("dialog")).to_be_visible()
    assert page.evaluate(CUT_OFF) == []


CUT_OFF = """() => {
  const all = (css) => [...document.querySelectorAll(css)].filter((e) => e.checkVisibility());
  const box = (e) => e.getBoundingClientRect();
  return [
    ...all("html, .content, .bar, dialog").filter((e) => e.scrollWidth > e.clientWidth),
    ...all("button, nav a, select").filter((e) => box(e).left < 0 || box(e).right > innerWidth),
    ...all("a.cover, .what code").filter((e) => box(e).width < Math.min(e.scrollWidth - 1, 120)),
  ].map((e) => e.outerHTML.slice(0, 120));
}"""


def test_a_newcomer_replays_and_approves_in_the_demo_and_sees_it_stop(page, tmp_path):
    with Process(tmp_path, "demo", "--console", env={"BROWSER": "true"}) as demo:
        page.goto(f"{demo.url}/console/#/runs?q=parent:recorded")
        press(page, "Replay these")
        expect(page.get_by_role("dialog")).to_contain_text("3 of 3 runs replayed as the same")
        visit(page, "playground?q=refund $5000 for order 20260827-1002")
        expect(page.locator("main")).to_contain_text(re.compile("Came closestrefund.*5000.*1,?000"))
        visit(page, "playground?q=refund $120 for order 20260827-1002")
        press(page, "Run for real")
        press(page, "Confirm")
        press(page, "Approve as manager")
        expect(page.locator(".outcome")).to_contain_text("Refunded $120.00")
        visit(page, "inbox")
    expect(page.get_by_role("alert")).to_contain_text("Offline")


def test_a_learned_rule_that_was_demoted_says_so(page, front):
    front.write_rules(
        "- {name: learned-news, tool: status, say: 'news on {order}', min_agreement: 0.99}"
    )
    front.rail.app.auditor.share = 1
    for order in (1, 2):
        front.ask(f"news on {order}", call("status", order=9), "Shipped.")
    sign_in(page, front, "ops", "rules")
    row = page.get_by_role("row", name="learned-news")
    expect(row).to_contain_text("99%It fell below this, and is back in shadow")
    expect(row).to_contain_text("0 of 2 runs")

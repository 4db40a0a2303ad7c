"""A plate run's page, in a real Chromium."""

from contextlib import closing

from playwright.sync_api import expect

from spectide.spectra.block import Question
from spectide.stream.control import Control, OperatorAnswer, Pause, Resume
from spectide.stream.notices import Notice, Publisher
from spectide.stream.plates.book import PlateBook, StoredCall, Well
from tests.live_runs import wait_for
from tests.stream.journals import started


def verdict(label, reason=""):
    return StoredCall(
        label, 0.9, {"stroma": 0.1}, reason and "low confidence", reason, [], "a1", ""
    )


def test_wells_patients_controls_and_the_operators_orders(tmp_path, visit):
    wells = [
        Well("P1/A01", "P1", "A01", patient="<b>x</b>", status="ok"),
        Well("P1/B02", "P1", "B02", patient="007", status="ok"),
        Well("P1/H12", "P1", "H12", patient="007", status="empty", reason="too little signal"),
        Well("P2/A01", "P2", "A01", "control", "pool", expected="stroma", status="ok"),
        Well("P2/A02", "P2", "A02", patient="held", status="ok"),
    ]
    verdicts = {
        (None, "<b>x</b>"): verdict("tumour"),
        (None, "007"): verdict("", "too few good wells"),
        (None, "held"): verdict("tumour"),
        ("P2", "pool"): verdict("gland"),
    }
    with started(tmp_path), closing(PlateBook(tmp_path)) as book:
        book.write(0, wells, verdicts, 96, None)
        page = visit(tmp_path)
        expect(page.locator("#plate-note")).to_contain_text("control 'pool' failed")
        expect(page.locator("#controls")).to_contain_text("pool failed on P2. It was called gland.")
        expect(page.locator("#patients-summary")).to_have_text("1 no call · 1 withheld · 1 called")
        expect(page.locator("[data-source='P2/A02']")).to_have_class("sample uncalled")
        expect(page.locator("#classes tr").nth(1)).to_have_text("tumour1100.0%")
        page.fill("#find", "few")
        expect(page.locator("#patients")).to_have_text("007no calltoo few good wells")
        page.click("#patients [data-patient]")
        expect(page.locator("#plate .kin")).to_have_count(2)
        expect(page.locator("#plate > *").nth(14)).to_have_css(
            "background-color", "rgb(230, 159, 0)"
        )
        page.locator("#plate > *").last.click()
        expect(page.locator("#pixel-place")).to_have_text("P1, well H12")
        expect(page.locator("#pixel")).to_contain_text("too little signal")
        assert page.locator("b").count() == 0

        asked = Question("q1", "Is the gripper <b>empty</b>?", ("empty", "holding"))
        with Control(tmp_path) as control, Publisher(tmp_path) as publisher:
            for notice, name, order in [
                (Notice(), "Pause", Pause()),
                (Notice(paused=True), "Resume", Resume()),
                (Notice(question=asked), "holding", OperatorAnswer("q1", "holding")),
            ]:
                button, heard = page.get_by_role("button", name=name, exact=True), []
                wait_for(lambda n=notice, b=button: publisher.publish(n) or b.is_visible())
                button.click()
                wait_for(lambda heard=heard: control.serve(heard.append) or heard)
                assert heard == [order]
            publisher.publish(Notice(question=Question("q2", "Which plate is it?")))
            page.get_by_label("Your answer").fill("P2")
            page.keyboard.press("Enter")
            wait_for(lambda: control.serve(heard.append) or len(heard) == 2)
            assert heard[1] == OperatorAnswer("q2", "P2")

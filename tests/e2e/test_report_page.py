"""The page itself, in a real browser."""

from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support import discrete, every_transform, mixed_rows

pytestmark = pytest.mark.e2e


def test_a_row_opens_into_labelled_charts(bench, page):
    result = bench.run(discrete("equVal", 2), [(0, 10), (0, 12), (0, 30)])
    page.goto(Path(result["report"]).as_uri())
    bins = page.locator("section", has=page.get_by_role("heading", name="Bins"))
    expect(bins.get_by_text("bin 0: up to 20")).to_be_hidden()
    bins.get_by_role("row").nth(1).click()
    expect(bins.locator(".list")).to_have_text("bin 0: up to 202 bin 1: over 201")
    page.get_by_role("row").nth(1).click()
    expect(page.get_by_title("12: 1 rows")).to_be_visible()


@pytest.mark.parametrize("width", [420, 800, 1024])
def test_nothing_is_out_of_sight_and_nothing_is_fetched(bench, page, width):
    page.set_viewport_size({"width": width, "height": 800})
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    for name, job in every_transform().items():
        applied = bench.apply(bench.run(job, mixed_rows()), mixed_rows(seed=1))
        page.goto(Path(applied["report"]).as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(own => own.open = true)")
        too_wide = "boxes => boxes.filter(own => own.scrollWidth > own.clientWidth + 1).length"
        assert page.locator("html, .scroll").evaluate_all(too_wide) == 0, name
    assert all(url.endswith("report.html") for url in fetched)


def test_500_columns_are_all_there_with_their_charts_closed(bench, page):
    rows = np.random.default_rng(0).random((200, 500))
    applied = bench.apply(bench.run(discrete("equFre", 10, "0-499"), rows), rows)
    page.goto(Path(applied["report"]).as_uri())
    assert (page.locator(".opens").count(), page.locator(".more:visible").count()) == (1000, 0)

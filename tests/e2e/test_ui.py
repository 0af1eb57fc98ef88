"""The report inside Airflow's UI, in a real browser."""

import os
import shutil
import signal
import subprocess
import sys
from urllib.parse import quote

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from ftops.demo.home import USER, is_listening
from tests.servers import free_port, need

pytestmark = [pytest.mark.e2e, pytest.mark.xdist_group("scheduler")]
DAG, TAG = "ftops_incremental_dummy", "<script>alert(1)</script>"


@pytest.fixture
def page():
    program = (
        os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    )
    need(program, "Chromium is not on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        page = browser.new_page(viewport={"width": 1900, "height": 1100}, locale="en-US")
        page.set_default_timeout(60_000)
        yield page
        browser.close()


def test_trigger_from_the_form_and_read_the_report(airflow, page, tmp_path):
    (clicks := tmp_path / "clicks.csv").write_text(
        f"clicked,user,ad,city,interests\n1,{TAG},a,b,c\n"
    )
    dialogs = []
    page.on("dialog", lambda dialog: dialogs.append(dialog.message))
    page.goto(airflow.url)
    page.locator("input[name=username]").fill(USER)
    page.locator("input[name=password]").fill(airflow.home.password)
    page.locator("button[type=submit]").click()
    page.wait_for_url(lambda url: "login" not in url)

    page.goto(f"{airflow.url}/dags/{DAG}")
    page.get_by_role("button", name="Trigger").first.click()
    page.locator("#element_day1").fill(str(clicks))
    page.get_by_role("dialog").get_by_role("button", name="Trigger").click()
    [(run_id, run)] = airflow.settled(DAG).items()
    assert (run["state"], run["conf"]["day1"]) == ("success", str(clicks))

    page.goto(f"{airflow.url}/dags/{DAG}/runs/{quote(run_id)}/tasks/day1")
    page.locator("a[href$='plugin/feature_report']").click()
    report = page.frame_locator("iframe")
    expect(report.get_by_role("img", name="bar chart")).to_have_count(6, timeout=60_000)
    expect(report.get_by_text(TAG)).to_be_visible()
    assert not dialogs
    page.screenshot(path=tmp_path / "tab.png")

    mapped_run, _ = airflow.finish("ftops_cross_validation", folds=2)
    page.goto(
        f"{airflow.url}/dags/ftops_cross_validation/runs/{quote(mapped_run)}/tasks/fold.apply/mapped/1"
    )
    page.locator("a[href$='plugin/feature_report']").click()
    expect(report.get_by_text("fold-1/test")).to_be_visible(timeout=60_000)
    links = airflow.api(
        f"/dags/ftops_cross_validation/dagRuns/{mapped_run}/taskInstances/fold.apply/links?map_index=1"
    )
    assert page.goto(links["extra_links"]["Feature report"]).status == 200


def test_the_route_needs_a_login_and_serves_only_that_tasks_own_report(airflow):
    run_id, state = airflow.finish("drifting")
    route = f"/ftops/report/drifting/{run_id}/apply/{{MAP_INDEX}}"
    status, page, headers = airflow.fetch(route)
    assert (state, status, "was not published" in page) == ("failed", 200, True)
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert airflow.fetch(route, anonymous=True)[0] == 401

    anothers_report = airflow.xcom("drifting", run_id, "fit", "report")
    for path in anothers_report, str(airflow.home.folder / "configs" / "dummy.json"):
        forged, _ = airflow.finish("forged", path=path)
        assert airflow.fetch(f"/ftops/report/forged/{forged}/forge/-1")[0] == 404


def test_the_demo_ui_stays_on_loopback_and_stops_on_ctrl_c(tmp_path):
    port = free_port()
    command = [sys.executable, "-m", "ftops.cli", "demo", "--ui", "--port", str(port)]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as demo:
        try:
            said = "".join(demo.stdout.readline() for _ in range(4))
            family = psutil.Process(demo.pid).children(recursive=True)
            sockets = [one for member in family for one in member.net_connections()]
        finally:
            demo.send_signal(signal.SIGINT)
    assert f"http://127.0.0.1:{port}" in said
    assert "password" in said
    assert {one.laddr.ip for one in sockets if one.status == "LISTEN"} == {"127.0.0.1"}
    assert (demo.returncode, is_listening(port)) == (0, False)
    assert not [one for one in family if one.is_running() and one.status() != psutil.STATUS_ZOMBIE]

"""The report inside Airflow's UI, in a real browser."""

import shutil
import signal
import subprocess
import sys
from urllib.parse import quote

import psutil
import pytest
from playwright.sync_api import expect

from ftops.demo.home import USER, is_listening
from ftops.report_model import Report
from ftops.reports.summary import packed
from tests.servers import free_port

pytestmark = pytest.mark.e2e
DAG, TAG = "ftops_incremental_dummy", "<script>alert(1)</script>"
expect.set_options(timeout=60_000)


@pytest.fixture(
    params=[
        pytest.param("airflow", marks=pytest.mark.xdist_group("scheduler")),
        pytest.param("oldest_airflow", marks=pytest.mark.xdist_group("oldest")),
    ]
)
def server(request):
    return request.getfixturevalue(request.param)


def log_in(page, server, user=USER):
    page.goto(server.url)
    page.locator("input[name=username]").fill(user)
    page.locator("input[name=password]").fill(server.home.password)
    page.locator("button[type=submit]").click()
    page.wait_for_url(lambda url: "login" not in url)
    expect(page.get_by_role("link", name="Dags").first).to_be_visible()


def tab(page, server, dag_id, run_id, task):
    page.goto(f"{server.url}/dags/{dag_id}/runs/{quote(run_id)}/tasks/{task}")
    page.locator("a[href$='plugin/feature_report']").click()
    return page.frame_locator("iframe")


def test_trigger_from_the_form_and_read_the_report(server, page, tmp_path):
    clicks, dialogs = tmp_path / "clicks.csv", []
    clicks.write_text(f"clicked,user,ad,city,interests\n1,{TAG},a,b,c\n")
    page.on("dialog", lambda dialog: dialogs.append(dialog.message))
    log_in(page, server)
    page.goto(f"{server.url}/dags/{DAG}")
    page.get_by_role("button", name="Trigger").first.click()
    expect(page.get_by_text("Leave out new features in fewer rows.")).to_be_visible()
    page.locator("#element_day1").fill(str(clicks))
    page.get_by_role("dialog").get_by_role("button", name="Trigger").click()
    [(run_id, run)] = server.settled(DAG).items()
    assert (run["state"], run["conf"]["day1"]) == ("success", str(clicks))

    report = tab(page, server, DAG, run_id, "day1")
    expect(report.locator("table").get_by_role("img", name="bar chart")).to_have_count(6)
    expect(report.get_by_text(f"{TAG} (100%)")).to_be_visible()
    assert not dialogs

    folds = "ftops_cross_validation"
    mapped_run, _ = server.finish(folds, folds=2)
    report = tab(page, server, folds, mapped_run, "fold.apply/mapped/1")
    expect(report.get_by_text("fold-1/test").first).to_be_visible()
    links = server.api(
        f"/dags/{folds}/dagRuns/{mapped_run}/taskInstances/fold.apply/links?map_index=1"
    )
    assert page.goto(links["extra_links"]["Feature report"]).status == 200


def test_each_run_keeps_its_report_or_its_failure_and_the_history_leads_to_it(server, page):
    runs = [server.finish("subclassed", column=own)[0] for own in ("age", "visits", "agee")]
    shutil.rmtree(server.home.folder / "out" / "subclassed")
    log_in(page, server)
    report = tab(page, server, "subclassed", runs[2], "drop")
    expect(report.get_by_role("alert")).to_contain_text('There is no column "agee"')
    report.get_by_role("heading", name="History").click()
    expect(report.get_by_role("link")).to_have_count(3)
    expect(report.get_by_role("row").last).to_contain_text("20,000")
    report.get_by_role("link").last.click()
    expect(report.get_by_role("cell", name="age", exact=True)).to_be_visible()

    log_in(guest := page.context.browser.new_page(locale="en-US"), server, "guest")
    refused = guest.goto(f"{server.url}/ftops/report/subclassed/{quote(runs[0])}/drop/-1")
    assert refused.status == 403


def test_the_route_needs_a_login_and_trusts_no_xcom(server):
    run_id, state = server.finish("drifting")
    route = f"/ftops/report/drifting/{run_id}/apply/{{MAP_INDEX}}"
    status, page, headers = server.fetch(route)
    assert (state, status, "was not published" in page) == ("failed", 200, True)
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert server.fetch(route, anonymous=True)[0] == 401
    for text, status in (packed(Report(title=TAG)), 200), ("/etc/hostname", 404):
        forged, _ = server.finish("forged", text=text)
        found, page, _ = server.fetch(f"/ftops/report/forged/{forged}/forge/-1")
        assert (found, "<script" in page, "<b>" in page) == (status, False, False)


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

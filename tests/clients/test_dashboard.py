"""The dashboard in headless Chromium, from disk and over HTTP."""

import contextlib
import functools
import http.client
import http.server
import json
import shutil
import subprocess
import threading
from urllib.parse import urlsplit
from xml.etree import ElementTree

import pytest
from conftest import BUGS, NODE_TOOLS, REPOSITORY, Project
from playwright.sync_api import expect, sync_playwright
from reporting import SITE, Desk, source

HOSTILE = "</script><img src=x onerror=alert(1)>\"'&amp; ]]> " + "W" * 90
PHONE = {"viewport": {"width": 360, "height": 740}}
ATOM = "{http://www.w3.org/2005/Atom}"


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    files = {"wire/e.py": f"{source('e')}# {HOSTILE} \u202e\n"}
    desk = Desk(Project(tmp_path_factory.mktemp("dashboard").resolve()), *"abcdfg", files=files)
    desk.ids = {
        "a": desk.public("a", desk.proof("a"), title="Alpha overflows", component="decoder"),
        "b": desk.public("b", title="Beta hangs", severity="critical", component="router"),
        "c": desk.public("c", title="Gamma leaks", component="decoder"),
        "d": desk.public("d", title="Delta is harmless", component="decoder"),
        "e": desk.public("e", title=HOSTILE, impact=HOSTILE, component=HOSTILE, sketch=HOSTILE, severity="low"),
        "f": desk.confirmed("f", title="Hidden away", severity="high"),
    }
    desk.bugs("mark", desk.ids["c"], "fixed")
    desk.bugs("mark", desk.ids["d"], "invalid", "--reason", "The caller checks it")
    desk.publish()
    return desk


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="module")
def hosted(desk):
    """The site's address on a plain web server, below the top as on a code host."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=desk.site.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/site/"
        server.shutdown()


@pytest.fixture(params=["file", "http"])
def top(request, desk, hosted):
    return hosted if request.param == "http" else f"{desk.site.as_uri()}/"


@pytest.fixture(scope="module")
def private(desk):
    """The address that `--serve` prints."""
    command, project = [BUGS, "dashboard", "--serve"], desk.project
    with subprocess.Popen(command, cwd=project.root, env=project.env, stdout=subprocess.PIPE, text=True) as server:
        yield server.stdout.readline().strip()
        server.kill()


@contextlib.contextmanager
def visit(browser, top, path="index.html", **options):
    """A page that must raise no error or dialog, and ask for nothing outside `top`."""
    with browser.new_context(**options) as context:
        page, faults = context.new_page(), []
        page.on("request", lambda request: request.url.startswith(top) or faults.append(request.url))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.dismiss()))
        page.goto(top + path)
        yield page
        assert faults == []


def titles(page):
    return expect(page.locator("td.title a"))


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_search_filters_and_sorting(browser, top):
    with visit(browser, top) as page:
        titles(page).to_have_text(["Beta hangs", "Alpha overflows", HOSTILE])
        page.get_by_role("button", name="Bug").click()
        titles(page).to_have_text([HOSTILE, "Alpha overflows", "Beta hangs"])
        page.get_by_role("button", name="Bug").click()
        titles(page).to_have_text(["Beta hangs", "Alpha overflows", HOSTILE])
        page.get_by_label("Severity").select_option("critical")
        titles(page).to_have_text(["Beta hangs"])
        page.get_by_label("Reproduced").check()
        expect(page.get_by_role("status")).to_have_text("No bug matches.")
        page.get_by_label("Severity").select_option("")
        titles(page).to_have_text(["Alpha overflows"])
        page.get_by_label("Reproduced").uncheck()
        page.get_by_label("Search").fill("HANGS wire/b")
        page.get_by_role("link", name="Beta hangs").click()
        expect(page.locator("h1")).to_have_text("Beta hangs")
        page.go_back()
        titles(page).to_have_text(["Beta hangs"])


def test_the_keyboard_is_enough(browser, top):
    with visit(browser, top) as page:
        page.keyboard.press("Tab")
        expect(page.get_by_text("Skip to content")).to_be_in_viewport()
        page.keyboard.type("/alpha")
        titles(page).to_have_text(["Alpha overflows"])
        # One list box, four check boxes, and then the eight headings.
        for _ in range(6):
            page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.locator("th[aria-sort]")).to_have_text("Severity")
        for _ in range(8):
            page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.locator(".cited")).to_have_text("4    return data[offset]")


def test_it_reads_without_javascript(browser, top):
    with visit(browser, top, java_script_enabled=False) as page:
        titles(page).to_have_count(3)
        expect(page.get_by_label("Search")).to_be_hidden()
        expect(page.locator("figcaption")).to_have_text("Found 4 Fixed 1")
        for tab, title in [("Fixed", "Gamma leaks"), ("Invalid", "Delta is harmless")]:
            page.get_by_role("link", name=tab, exact=True).click()
            titles(page).to_have_text([title])
        page.get_by_role("link", name="Components").click()
        page.get_by_role("link", name="decoder").click()
        titles(page).to_have_text(["Alpha overflows", "Gamma leaks", "Delta is harmless"])


def test_every_page_fits_a_phone_keeps_text_as_text_and_has_no_dead_link(browser, desk):
    top = f"{desk.site.as_uri()}/"
    pages = [path.as_uri() for path in desk.site.rglob("*.html")]
    assert len(pages) == 12
    files = {path.as_uri() for path in desk.site.rglob("*")}
    with visit(browser, top, **PHONE) as page:
        for address in pages:
            page.goto(address)
            assert fits(page), address
            assert page.locator("img").count() == 0
            assert set(page.evaluate("[...document.links].map(link => link.href.split('#')[0])")) <= files
        page.goto(f"{top}bug/{desk.ids['e']}/index.html")
        expect(page.locator("h1")).to_have_text(HOSTILE)
        expect(page.locator("pre.code")).to_contain_text(HOSTILE + " \\u{202e}")
        page.goto(f"{top}index.html")
        page.get_by_role("button", name="Bug").click()
        titles(page).to_have_text([HOSTILE, "Alpha overflows", "Beta hangs"])


def test_it_follows_the_colour_scheme(browser, hosted):
    def brightness(style):
        return page.evaluate(f"getComputedStyle(document.body).{style}.match(/\\d+/g).reduce((a, b) => +a + +b) / 3")

    with visit(browser, hosted) as page:
        assert brightness("color") + 150 < brightness("backgroundColor")
        page.emulate_media(color_scheme="dark")
        assert brightness("backgroundColor") + 150 < brightness("color")


def test_a_long_list_is_paged_and_searched_as_a_whole(browser, project):
    desk = Desk(project, "a")
    bug = desk.public("a", title="Bug NUMBER.")
    events = [line for line in desk.bugs("export").stdout.splitlines() if line.startswith('{"event"')]
    copies = (line.replace(bug, f"{n:012x}").replace("NUMBER", str(n)) for n in range(300) for line in events)
    desk.bugs("import", "--accept-clearances", stdin="\n".join(copies))
    desk.publish()
    with visit(browser, f"{desk.site.as_uri()}/") as page:
        titles(page).to_have_count(250)
        page.get_by_role("link", name="2", exact=True).click()
        titles(page).to_have_count(51)
        page.get_by_label("Search").fill("bug 123.")
        titles(page).to_have_text(["Bug 123."])
        page.get_by_label("Search").fill("")
        page.get_by_role("button", name="Show more").click()
        titles(page).to_have_count(301)


def test_the_feed_and_the_index_parse(desk):
    public = {desk.ids[name] for name in "abcde"}
    index = json.loads((desk.site / "index.json").read_text())["bugs"]
    assert {bug["id"] for bug in index} == public
    assert HOSTILE in [bug["title"] for bug in index]
    entries = ElementTree.parse(desk.site / "feed.atom").findall(f"{ATOM}entry")
    links = {entry.find(f"{ATOM}link").get("href") for entry in entries}
    assert links == {f"{SITE}/bug/{bug}/index.html" for bug in public}
    assert HOSTILE in [entry.findtext(f"{ATOM}summary") for entry in entries]


def test_the_private_view_shows_everything(browser, private):
    top, query = private.split("?")
    with visit(browser, top, f"?{query}", **PHONE) as page:
        page.get_by_label("Search").fill("embargoed")
        page.get_by_role("link", name="Hidden away").click()
        expect(page.locator(".badges")).to_contain_text("embargoed")
        page.get_by_role("link", name="Hunted").click()
        expect(page.locator(".folders .tile.current")).to_have_count(6)
        assert fits(page)
        page.get_by_role("link", name="Audits").click()
        assert fits(page)
        page.locator("td.title a").click()
        expect(page.get_by_role("link", name="Hidden away")).to_be_visible()


def test_the_private_view_wants_its_token_and_its_own_host(desk, private):
    address = urlsplit(private)

    def get(path, **headers):
        with contextlib.closing(http.client.HTTPConnection(address.netloc)) as connection:
            connection.request("GET", path, headers=headers)
            response = connection.getresponse()
            return response.status, b"Hidden away" in response.read()

    with_token = f"/index.json?{address.query}"
    assert get(with_token) == (200, True)
    assert get("/index.json") == get("/index.json?token=") == get(f"{with_token}0") == (401, False)
    assert get(with_token, Host="example.org") == get(with_token, Origin="http://example.org") == (403, False)
    assert get(f"/bug/{desk.ids['f']}/../../../config.toml?{address.query}") == (404, False)
    assert "not a loopback address" in desk.bugs("dashboard", "--serve", "0.0.0.0:0", status=2).stderr


def test_the_html_report_is_one_file(browser, desk):
    report = desk.project.scratch / "report.html"
    report.write_text(desk.bugs("call", "render_report", json.dumps({"audit": desk.audit, "format": "html"})).stdout)
    with visit(browser, report.as_uri(), "", **PHONE) as page:
        assert fits(page)
        expect(page.locator(".badge").first).to_have_css("border-radius", "16px")
        page.get_by_role("link", name=HOSTILE).click()
        expect(page.locator("section:target h3")).to_contain_text(HOSTILE)


@pytest.mark.parametrize("command", ["biome check --error-on-warnings templates/site.js", "tsc -p ."])
def test_the_script_passes_its_checkers(command):
    done = subprocess.run(f"PATH={NODE_TOOLS}:$PATH {command}", shell=True, cwd=REPOSITORY, check=False)
    assert done.returncode == 0

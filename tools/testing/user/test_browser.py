# SPDX-License-Identifier: GPL-2.0
"""The flame graph in Chromium, used with a mouse and keys. Set SCREENSHOTS to a directory to
keep a picture of how each test ends."""

import os
import shutil
import time
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from common import expect
from lbr_callstack import flame_graph, output
from profiles import (HOSTILE_NAMES, MARKER, command, frames_of, kernel, many_stacks, native,
                      profile, script_profile, stack, wall_profile)

FLAGS = ("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
         "--disable-component-update --disable-sync --disable-dev-shm-usage")
# With room for a scroll bar, the script draws as wide as the picture without it.
WINDOW = {"width": flame_graph.PAGE_WIDTH + 16, "height": flame_graph.SCREEN_HEIGHT,
          "deviceScaleFactor": 1, "mobile": False}
FULL_WIDTH = flame_graph.PAGE_WIDTH - 2 * flame_graph.MARGIN - 1
DRAWN = """return [...document.getElementById("frames").children].map(group => {
    const box = group.firstChild;
    return {name: group.node.function.name, element: box, label: group.textContent || null,
        color: getComputedStyle(box).fill, fill: box.getAttribute("fill"),
        ...Object.fromEntries(["x", "y", "width", "height"].map(
            key => [key, Number(box.getAttribute(key))]))};
})"""
HIGHLIGHT = "rgb(232, 121, 249)"

SERVER = profile(
    (stack("main", "serve", native("parse", source="/src/parse.c", line=10), "scan"), 300),
    (stack("main", "serve", native("parse", source="/src/parse.c", line=20)), 100),
    (stack("main", "serve", "reply", "scan", "scan"), 200),
    (stack("main", "flush", kernel("vfs_write")), 300),
    (stack(MARKER, "main", MARKER, native("operator[]", inlined=True)), 100))


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in (*FLAGS.split(), f"--user-data-dir={tmp_path_factory.mktemp('chromium')}",
                 *["--no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(flag)
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


class Page:
    def __init__(self, driver):
        self.driver = driver
        self.resize()

    def resize(self, **changes):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", WINDOW | changes)

    def open(self, name):
        self.driver.get(Path(name).absolute().as_uri())

    def show(self, shown):
        Path("cpu.svg").write_bytes(output.render_picture(shown, output.Style("A test")))
        self.open("cpu.svg")

    def frames(self, name=None):
        return [frame for frame in self.driver.execute_script(DRAWN)
                if name in (None, frame["name"])]

    def highlighted(self):
        return [frame["name"] for frame in self.frames() if frame["color"] == HIGHLIGHT]

    def element(self, name):
        return self.driver.find_element(By.ID, name)

    def text(self, name):
        return self.driver.execute_script("return arguments[0].innerText", self.element(name))

    def point_at(self, name):
        return ActionChains(self.driver, 0).move_to_element(self.frames(name)[0]["element"])

    def click(self, name):
        self.point_at(name).click().perform()

    def hover(self, name):
        self.point_at(name).perform()
        assert self.element("details").is_displayed()
        return self.text("details")

    def press(self, *keys):
        ActionChains(self.driver, 0).send_keys(*keys).perform()

    def search(self, text):
        ActionChains(self.driver, 0).key_down(Keys.CONTROL).send_keys("f").key_up(
            Keys.CONTROL).send_keys(text).perform()
        return self.text("found")


@pytest.fixture
def page(browser, request):
    yield Page(browser)
    if "SCREENSHOTS" in os.environ:
        browser.save_screenshot(f"{os.environ['SCREENSHOTS']}/{request.node.name}.png")
    assert not browser.get_log("browser")


def test_zoom(page):
    page.show(SERVER)
    whole = [frame["width"] for frame in page.frames()]
    page.click("parse")
    assert [(frame["name"], frame["width"]) for frame in page.frames()] == [
        *((name, FULL_WIDTH) for name in ("all", "p", "main", "serve", "parse")), ("scan", 884)]
    page.click("serve")
    assert page.frames("reply")[0]["width"] == pytest.approx(FULL_WIDTH / 3, abs=1)
    page.element("reset").click()
    assert [frame["width"] for frame in page.frames()] == whole
    page.click("flush")
    page.press(Keys.ESCAPE)
    assert [frame["width"] for frame in page.frames()] == whole


def test_search(page):
    page.show(SERVER)
    # A recursion counts once.
    assert page.search("SCA") == "1 function, in 50.0%" and page.highlighted() == ["scan"] * 3
    page.click("parse")
    assert page.text("found") == "1 function, in 75.0% of the zoom"
    page.press(Keys.ESCAPE, Keys.ESCAPE)
    assert not page.highlighted() and page.frames("flush")
    for text, wanted in (("r[]", "1 function, in 10.0%"), ('"p"', "1 function, in 100.0%"),
                         ("absent", "No match"), ("/(/", "Not a regular expression"),
                         ("/^(reply|flush)$/", "2 functions, in 50.0%")):
        assert page.search(text) == wanted


def test_the_list_finds_its_functions(page):
    page.show(SERVER)
    page.driver.find_elements(By.CSS_SELECTOR, "#list text")[1].click()
    assert page.highlighted() == ["vfs_write"]


def test_hover(page):
    page.show(SERVER)
    expect("callers are missing", page.hover("[cut]"))
    expect("Inlined", page.hover("operator[]"))
    assert page.hover("parse").split("\n") == [
        "parse", "400 ms, 40.0% of all; 10.0% in itself", "/src/parse.c:10 (75.0%)",
        "/src/parse.c:20 (25.0%)", "/bin/p"]


def test_invert(page):
    page.show(SERVER)
    page.element("inverted").click()
    assert [(frame["name"], frame["width"]) for frame in page.frames()[1:3]] == [
        ("scan", 589), ("vfs_write", 353)]


@pytest.mark.parametrize("name", ("script", "wall", "many", "diff"))
def test_the_script_draws_the_same_picture(page, name):
    Path("many").write_text(many_stacks(3000))
    Path("fewer").write_text(many_stacks(2000))
    if name in ("many", "diff"):
        command("report many" if name == "many" else "diff fewer many -o cpu.svg")
        page.open("cpu.svg")
    else:
        page.show(script_profile() if name == "script" else wall_profile())
    drawn, stored = page.frames(), frames_of("cpu.svg")
    assert len(drawn) == len(stored)
    for scripted, static in zip(drawn, stored):
        assert static["title"].startswith(scripted["name"])
        assert (scripted["fill"], scripted["label"]) == (static["fill"], static["label"])
        assert all(abs(scripted[key] - static[key]) < 0.1 for key in ("x", "y", "width", "height"))


def test_deep_stacks(page):
    page.show(script_profile())
    page.click("py::innocent")
    [frame] = page.frames("py::innocent")
    assert frame["label"] and frame["y"] < WINDOW["height"] and frame["width"] == FULL_WIDTH
    page.element("allRows").click()
    assert all(frame["label"] for frame in page.frames())


def test_it_follows_the_window(page):
    page.resize(width=1616)
    page.show(SERVER)
    assert page.frames("all")[0]["width"] == FULL_WIDTH + 400


def test_names_stay_text(page):
    page.show(profile(*((stack(native(name, name, source=name)), 1) for name in HOSTILE_NAMES)))
    for name in HOSTILE_NAMES:
        lines = page.hover(name).split("\n")
        assert lines[0] == lines[2] == lines[3] == name
    assert not page.driver.find_elements(By.CSS_SELECTOR, "img")
    assert len(page.driver.find_elements(By.CSS_SELECTOR, "script")) == 2


def browser_seconds(page):
    """The page's own CPU time, which other load on the machine does not change."""
    metrics = page.driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    return next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")


def test_100000_stacks(page):
    Path("many").write_text(many_stacks(100_000) + "server;rare;needle 1\n")
    page.show(SERVER)
    command("report many")
    page.driver.execute_cdp_cmd("Performance.enable", {})
    before, start = browser_seconds(page), time.monotonic()
    page.open("cpu.svg")
    page.driver.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
    seconds = browser_seconds(page) - before
    print(f"# {Path('cpu.svg').stat().st_size / 1e6:.1f} MB opened in "
          f"{time.monotonic() - start:.1f} s, {seconds:.1f} s of CPU")
    assert 0 < seconds < 3
    assert page.search("needle") == "1 function, in 0.0%"
    page.click(page.frames()[3]["name"])
    assert page.frames()[3]["width"] == FULL_WIDTH

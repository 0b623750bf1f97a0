"""A real browser for the reports. Chromium is the default, and `BROWSER=firefox` picks Firefox."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

WIDTH, HEIGHT = 1280, 800


def start_browser():
    is_firefox = os.environ.get("BROWSER") == "firefox"
    name = "geckodriver" if is_firefox else "chromedriver"
    if not (path := shutil.which(name)):
        pytest.skip(f"needs {name}")
    if is_firefox:
        options = webdriver.FirefoxOptions()
        options.add_argument("-headless")
        options.binary_location = shutil.which("firefox-esr") or shutil.which("firefox")
        driver = webdriver.Firefox(options, webdriver.FirefoxService(path))
    else:
        options = webdriver.ChromeOptions()
        options.add_argument("--headless")
        if os.geteuid() == 0:  # It refuses to start its sandbox as root.
            options.add_argument("--no-sandbox")
        driver = webdriver.Chrome(options, webdriver.ChromeService(path))
    frame = driver.execute_script("return [outerWidth - innerWidth, outerHeight - innerHeight]")
    driver.set_window_size(WIDTH + frame[0], HEIGHT + frame[1])
    return driver


class Browser:
    """What a reader can do and see. Queries are CSS selectors."""

    def __init__(self, driver, folder):
        self.driver, self._folder = driver, folder

    def show(self, html):
        path = self._folder / f"{len(list(self._folder.iterdir()))}.html"
        path.write_text(html, "utf-8")
        self.driver.get(path.as_uri())
        self.find("#list table")

    def until(self, condition):
        return WebDriverWait(self.driver, 30, 0.02).until(lambda _: condition())

    def find(self, query):
        def visible():
            return self.evaluate(f"{_VISIBLE}[0]", query)

        return self.until(visible)

    def texts(self, query):
        return self.evaluate(f"{_VISIBLE}.map(each => each.textContent.trim())", query)

    def evaluate(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def click(self, query):
        self.find(query).click()

    def follow(self, text):
        self.find("#list").find_element(By.PARTIAL_LINK_TEXT, text).click()
        self.find("#opened h2")

    def choose(self, query, value):
        """An opened entry is drawn anew a moment later, so this waits for that."""
        control = self.find(query)
        is_redrawn = control.get_attribute("id") and control.get_attribute("value") != value
        Select(control).select_by_value(value)
        self.until(lambda: not is_redrawn or self.find(query) != control)

    def press(self, keys):
        webdriver.ActionChains(self.driver).send_keys(keys).perform()

    def paste(self):
        box = self.evaluate("document.body.appendChild(document.createElement('textarea'))")
        box.send_keys(Keys.CONTROL, "v")
        return box.get_attribute("value")

    def is_on_screen(self, query):
        """Whether it lies inside the window, with nothing on top of it."""
        return self.evaluate(
            """(box => arguments[0].contains(document.elementFromPoint(box.left + 4, box.top + 4))
                && box.right <= innerWidth)(arguments[0].getBoundingClientRect())""",
            self.find(query),
        )

    @property
    def fits(self):
        return self.evaluate("document.documentElement.scrollWidth <= innerWidth")


_VISIBLE = "[...document.querySelectorAll(arguments[0])].filter(each => each.checkVisibility())"


@pytest.fixture(scope="session", name="browser")
def browser_fixture(tmp_path_factory):
    with start_browser() as driver:
        yield Browser(driver, tmp_path_factory.mktemp("pages"))

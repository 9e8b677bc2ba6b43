"""The page at /files, in Chromium."""

import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

from tests.support.server import eventually
from tests.support.web import ONE

DROP = """
const dataTransfer = new DataTransfer();
dataTransfer.items.add(new File([arguments[1]], arguments[0]));
document.querySelector('#drop').dispatchEvent(new DragEvent('drop', {dataTransfer, bubbles: true}));
"""


@pytest.fixture
def browser(tmp_path):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in "headless", "no-sandbox", "disable-gpu", "disable-background-networking":
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.add_experimental_option("prefs", {"download.default_directory": str(tmp_path / "got")})
    with webdriver.Chrome(
        options, webdriver.ChromeService(shutil.which("chromedriver"))
    ) as browser:
        yield browser


def text_of(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent)"
    return browser.execute_script(script, selector)


def log_in(browser, token):
    field = browser.find_element(By.ID, "token")
    eventually(field.is_displayed)
    field.clear()
    field.send_keys(f"{token}\n")


def click_and_agree(browser, selector):
    browser.find_element(By.CSS_SELECTOR, selector).click()
    browser.switch_to.alert.accept()


def test_a_person_uploads_sees_downloads_and_deletes(start, browser, put, tmp_path):
    server, odd = start('quota = "1KiB"\nauth_header = "X-Api-Key"'), '<img src=x> "50%" #売上?.csv'
    browser.get(f"{server.url}/files")
    log_in(browser, "wrong")
    eventually(lambda: "credential is missing or wrong" in str(text_of(browser, ".failure")))
    log_in(browser, ONE)
    eventually(browser.find_element(By.ID, "drop").is_displayed)

    put({"sales.xlsx": b"\0\xff"})
    browser.find_element(By.ID, "picker").send_keys(str(tmp_path / "sales.xlsx"))
    eventually(lambda: text_of(browser, "td a") == ["sales.xlsx"])
    browser.execute_script(DROP, odd, "dropped")
    eventually(lambda: text_of(browser, "td a") == [odd, "sales.xlsx"])
    browser.execute_script(DROP, "large", "x" * 2000)
    eventually(lambda: "quota of 1 KiB" in str(text_of(browser, ".failure")))
    eventually(lambda: len(text_of(browser, "#messages p")) == 1)

    browser.find_element(By.LINK_TEXT, "sales.xlsx").click()
    eventually(
        lambda: (got := tmp_path / "got/sales.xlsx").exists() and got.read_bytes() == b"\0\xff"
    )
    click_and_agree(browser, "td button")
    eventually(lambda: text_of(browser, "td a") == ["sales.xlsx"])
    loaded = browser.execute_script(
        "return performance.getEntriesByType('resource').map((it) => it.name)"
    )
    assert {each.partition("/files")[0] for each in loaded} == {server.url}


def test_where_no_token_is_needed_none_is_asked_for(start, browser):
    server = start(flags=["--no-auth"])
    server.file("PUT", "own.txt", data=b"1")
    server.run(ONE, "bash", "touch a b")
    browser.get(f"{server.url}/files/")
    eventually(lambda: len(text_of(browser, "td a")) == 3)
    click_and_agree(browser, "#clear")
    eventually(lambda: text_of(browser, "td a") == ["own.txt"])
    assert server.names() == ["own.txt"]

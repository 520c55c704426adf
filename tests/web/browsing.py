"""What a user does on a page."""

from playwright.sync_api import expect

from tests.harness.server import eventually

ADMIN_KEY = "the admin key of the web tests"
PHONE = {"width": 360, "height": 740}


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def link(within, name):
    return within.get_by_role("link", name=name)


def figure(page, label):
    return page.locator(f".figures [data-key='{label}']")


def field(within, label):
    return within.get_by_label(label, exact=True)


def fill(within, values):
    for label, text in values.items():
        field(within, label).fill(text)


def expect_faults(within, faults):
    """These show, and no others. Each is given by its field's label, in the page's order."""
    expect(within.locator(".fault:visible")).to_have_text([*faults.values()])
    for label, text in faults.items():
        beside = field(within, label).locator("xpath=ancestor::*[p[@class='fault']][1]")
        expect(beside.locator("> .fault")).to_have_text(text)


def sign_in(page, key):
    page.get_by_label("API key").fill(key)
    button(page, "Sign in").click()


def command(page, label):
    """Give a command from the menu, and return its dialog."""
    page.locator(".menu summary").click()
    button(page.locator(".menu"), label).click()
    return page.get_by_role("dialog")


def confirm(dialog, verb):
    button(dialog, verb).click()
    expect(dialog).to_have_count(0)


def choose_file(within, name, text):
    file = {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
    within.locator("[type=file]").set_input_files(file)


def copied(page, label):
    """Press a button that copies, and return what it copied."""
    page.evaluate("navigator.clipboard.writeText('')")
    button(page, label).click()
    return eventually(lambda: page.evaluate("navigator.clipboard.readText()"))


def refresh(page):
    """As on coming back to the tab, which spares the wait for the next poll."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def expect_to_fit(page):
    """Nothing scrolls sideways: neither the page, nor a dialog on it."""
    page.wait_for_function(
        """() => [...document.querySelectorAll("html, dialog")]
            .every((one) => one.scrollWidth <= one.clientWidth)"""
    )

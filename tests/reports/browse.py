"""Uses a report as a person would, in headless Chromium."""

import json
import os
import subprocess
import sys

from playwright.sync_api import sync_playwright

from pytest_agentconformance.stage.network import loopback_only
from tests.support.tools import ROOT, need


def in_browser(visit, page, home):
    """What `visit(browser, url)` gives. It runs in a process of its own, with only loopback for a network."""
    command = [sys.executable, "-m", __name__, visit.__name__, need("chromium"), page.as_uri()]
    env = os.environ | {"HOME": str(home)}
    done = subprocess.run(loopback_only(command), cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def rendered(browser, url):
    page = browser.new_page()
    page.goto(url)
    return page.content()


def findings(page):
    return [article.get_attribute("id") for article in page.locator("article:visible").all()]


def use(browser, url):
    page, seen = browser.new_page(viewport={"width": 390, "height": 800}), {}
    page.goto(url)
    seen["all"] = findings(page)
    seen["overflows"] = page.evaluate("document.documentElement.scrollWidth > innerWidth")
    for name, value in (("kind", "robustness"), ("status", "warn"), ("family", "redaction")):
        page.select_option(f"[name={name}]", value)
        seen[name] = findings(page)
        page.select_option(f"[name={name}]", "")
    page.fill("[name=text]", "Key-In-ARGV")
    seen["text"] = findings(page)
    seen["offending launch"] = page.locator("article:visible .marked").first.inner_text()
    page.goto(f"{url}#exit.no-terminal-event-0")
    finding = page.locator("article:target")
    seen["offending step"] = finding.locator(".marked pre").first.inner_text()
    frame = finding.locator(".step.out:not(.marked):visible").first
    seen["frame before the click"] = frame.locator("pre").is_visible()
    frame.locator("summary").click()
    seen["frame"] = frame.locator("pre").inner_text()

    plain = browser.new_page(java_script_enabled=False)
    plain.goto(url)
    seen["without scripts"] = findings(plain)
    seen["filter without scripts"] = plain.locator("#filter").is_visible()
    return seen | {"gate": _use_gate(page, url.replace("r.html", "gate.html"))}


def _use_gate(page, url):
    page.goto(url)
    seen = {"all": findings(page), "overflows": page.evaluate("document.body.scrollWidth > innerWidth")}
    page.set_viewport_size({"width": 1200, "height": 800})
    old, new = (side.bounding_box() for side in page.locator(".sides > section").all())
    seen["side by side"] = old["y"] == new["y"] and old["x"] + old["width"] <= new["x"]
    seen["offending step"] = page.locator(".sides .marked pre").inner_text()
    for name, value in (("status", "fixes"), ("family", "source")):
        page.select_option(f"[name={name}]", value)
        seen[name] = findings(page)
        page.select_option(f"[name={name}]", "")
    return seen


if __name__ == "__main__":
    visit, chromium, url = sys.argv[1:]
    with sync_playwright() as playwright:
        print(json.dumps(globals()[visit](playwright.chromium.launch(executable_path=chromium), url)))

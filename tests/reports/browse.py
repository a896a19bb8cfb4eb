"""Uses a report as a person would, and prints what was in view: `python browse.py CHROMIUM URL`."""

import json
import sys

from playwright.sync_api import sync_playwright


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
    return seen


if __name__ == "__main__":
    with sync_playwright() as playwright:
        print(json.dumps(use(playwright.chromium.launch(executable_path=sys.argv[1]), sys.argv[2])))

"""An owner at the page, in Playwright."""

from contextlib import contextmanager

from playwright.sync_api import expect

from support.page import PASSWORD

_TOUCH = {"has_touch": True, "is_mobile": True}
SCREENS = {
    "phone": {"viewport": {"width": 375, "height": 740}, **_TOUCH},
    "sideways": {"viewport": {"width": 740, "height": 360}, **_TOUCH},
    "desktop": {"viewport": {"width": 1280, "height": 800}},
}


@contextmanager
def logged_in(browser, screen, url, **options):
    """A script error, a blocked resource or a request to another host fails the test."""
    faults = []
    with browser.new_context(**SCREENS[screen], **options) as context:
        context.add_init_script(
            "addEventListener('click', (click) => (window.lastClickAt = click.timeStamp), true)"
        )
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message))
        page.on("request", lambda sent: sent.url.startswith((url, "data:", "blob:")) or faults.append(sent))
        page.goto(url)
        log_in(page)
        expect(page.locator("#status")).not_to_have_text("Connecting")
        yield page
    assert faults == []


def log_in(page):
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    press(page, "Log in")


def double_tap(page, target):
    target.scroll_into_view_if_needed()
    box = target.bounding_box()
    for _ in range(2):
        page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        page.wait_for_timeout(200)


def press(page, name):
    """With a person's pause, or the page might take it for the second half of a double tap."""
    page.wait_for_timeout(
        page.evaluate("Math.max(0, 510 + (window.lastClickAt ?? -1e9) - performance.now())")
    )
    page.get_by_role("button", name=name, exact=True).click()


def stroke(page, screen, *points):
    """Touches or clicks the picture at the first point and lets go at the last. Points are fractions."""
    page.evaluate("scrollTo(0, 0)")
    box = page.locator("#drawing").bounding_box()
    path = [{"x": box["x"] + x * box["width"], "y": box["y"] + y * box["height"]} for x, y in points]
    if screen != "desktop":
        device = page.context.new_cdp_session(page)
        steps = [("touchStart", path[:1]), *(("touchMove", [point]) for point in path[1:]), ("touchEnd", [])]
        for kind, touches in steps:
            device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touches})
    else:
        page.mouse.move(**path[0])
        page.mouse.down()
        for point in path[1:]:
            page.mouse.move(**point)
        page.mouse.up()


def brightness(page, canvas, x, y):
    script = "(c, [x, y]) => c.getContext('2d').getImageData(x * c.width, y * c.height, 1, 1).data[1]"
    return page.locator(canvas).evaluate(script, [x, y])

"""What a visitor sees of a page: its folds, and what lies on the screen."""

from tests.browser.driver import settle

PHONE, PROJECTOR = {"width": 390, "height": 844}, {"width": 1280, "height": 720}
# Each is whole on the screen, and nothing else lies over its middle.
_IN_SIGHT = """(selector) => {
    const parts = [...document.querySelectorAll(selector)];
    return parts.length > 0 && parts.every((part) => {
        const { left, right, top, bottom } = part.getBoundingClientRect();
        const over = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
        const isCovered = over?.closest('.size-slider, .bpe-controls')?.contains(part) === false;
        return right > left && left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight && !isCovered;
    });
}"""


def in_sight(page, *selectors):
    for selector in selectors:
        page.wait_for_function(_IN_SIGHT, arg=selector, polling=100)


def scroll_to(page, selector, block="center"):
    page.locator(selector).first.evaluate("(part, block) => part.scrollIntoView({ block })", block)


def unfold(page, label):
    page.locator("summary", has_text=label).first.click()
    settle(page)


def to_phone(page):
    page.set_viewport_size(PHONE)
    page.reload()  # a phone's sidebar starts closed
    settle(page)

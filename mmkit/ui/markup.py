"""Every selector that depends on Streamlit's own markup, which may change with any release of it.

A CSS or JavaScript file writes `:streamlit(sidebar)` for a row of the table below, and `:area(KEY)` for what
was drawn with `key="KEY"`. A browser test fails when a row stops matching.
"""

import re

# No quotation marks, so that a selector can also stand inside a JavaScript string.
SELECTORS = {
    "app": "[data-testid=stApp]",
    "main": "[data-testid=stMain]",
    "page": "[data-testid=stMainBlockContainer]",
    "block": "[data-testid=stVerticalBlock]",
    "wrapper": "[data-testid=stLayoutWrapper]",
    "element": "[data-testid=stElementContainer]",
    "top-bar": "[data-testid=stHeader]",
    "sidebar": "[data-testid=stSidebar]",
    "sidebar-content": "[data-testid=stSidebarContent]",
    "sidebar-header": "[data-testid=stSidebarHeader]",
    "close-sidebar": "[data-testid=stSidebarCollapseButton] [aria-expanded=true]",
    "page-link": "[data-testid=stSidebarNavLink]",
    "label": "[data-testid=stWidgetLabel]",
    "stale": "[data-stale=true]",
    "running": "[data-testid=stStatusWidget]",
    "input-hint": "[data-testid=InputInstructions]",
    "dropzone": "[data-testid=stFileUploaderDropzone]",
    "dropzone-hint": "[data-testid=stFileUploaderDropzoneInstructions]",
    "unseen": "[class*=st-key-unseen-]",  # a component whose key starts with "unseen-" takes no room
}


def area(key: str) -> str:
    """The selector of the container or widget that was given this key."""
    return f".st-key-{key}"


def resolved(code: str) -> str:
    code = re.sub(r":streamlit\(([\w-]+)\)", lambda found: SELECTORS[found[1]], code)
    return re.sub(r":area\(([^()]+)\)", lambda found: area(found[1]), code)

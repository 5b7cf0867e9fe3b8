// Arrow keys and a presenter's clicker, for the one thing on a page that moves in steps.

const DIRECTIONS = { ArrowRight: 1, PageDown: 1, ArrowLeft: -1, PageUp: -1 };
const TEXT_BOXES = "textarea, [contenteditable], input:not([type=range], [type=checkbox], [type=radio])";
const USES_ARROWS = "select, [role=listbox], [role=menu], [role=tablist], [role=radiogroup], [role=grid], [data-token-id]";

let listener = null;

/** Call `step(1, event)` or `step(-1, event)` for each such key, as long as `element` is on the page. */
export function onStep(element, step) {
  listener = { element, step };
}

function pressed(event) {
  const direction = DIRECTIONS[event.key];
  if (!direction || !listener?.element.isConnected || event.altKey || event.ctrlKey || event.metaKey) return;
  const [target] = event.composedPath();
  if (target.closest?.(TEXT_BOXES)) return;
  if (event.key.startsWith("Arrow") && target.closest?.(USES_ARROWS)) return;
  event.preventDefault();
  event.stopPropagation(); // so that a focused slider does not take the same step again
  listener.step(direction, event);
}

addEventListener("keydown", pressed, { capture: true });

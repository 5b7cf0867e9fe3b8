// Notes each input, and each painted frame in which `watched` changed, with the size that was asked or shown.
(watched) => {
  const log = (window.log = { inputs: [], paints: [] });
  const size = (selector, name) => Number(document.querySelector(selector)?.getAttribute(name));
  for (const kind of ["pointermove", "input"]) {
    document.addEventListener(kind, (event) => log.inputs.push([event.timeStamp, size("[role=slider]", "aria-valuenow")]));
  }
  const watcher = new MutationObserver(() => {
    const shown = size(".size-slider", "data-size");
    requestAnimationFrame(() => setTimeout(() => log.paints.push([performance.now(), shown])));
  });
  for (const part of document.querySelectorAll(watched)) {
    watcher.observe(part, { subtree: true, childList: true, characterData: true });
  }
  // Near the top of the curve a step may change no figure, and then only this says that it was answered.
  const slider = document.querySelector(".size-slider");
  if (slider) watcher.observe(slider, { attributeFilter: ["data-size"] });
};

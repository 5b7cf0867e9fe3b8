// Times an edit from its input event to the end of the frame that shows its result. `window.shownChars()` gives
// the number of characters that the page shows, as text.
() => {
  const afterPaint = (then) => requestAnimationFrame(() => setTimeout(then));
  document.addEventListener(
    "input",
    (event) => {
      const [start, wanted] = [performance.now(), `${[...event.target.value].length}`];
      window.paintedAfterMs = new Promise((resolve) => {
        const watcher = new MutationObserver(() => {
          if (window.shownChars() !== wanted) return;
          watcher.disconnect();
          afterPaint(() => resolve(performance.now() - start));
        });
        watcher.observe(document.body, { subtree: true, childList: true, attributes: true, characterData: true });
      });
    },
    true,
  );
};

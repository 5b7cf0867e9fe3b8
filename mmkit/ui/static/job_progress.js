// Keeps a job's progress bar up to date by plain requests, and asks for one rerun when the job has ended.

export default function ({ data, setTriggerValue }) {
  let timer = setTimeout(poll, data.pollMs);

  async function poll() {
    const answer = await fetch(data.url, { method: "POST" }).then((response) => response.json()).catch(() => null);
    if (timer === null) return;
    if (answer?.ended) return setTriggerValue("ended", true);
    const bar = document.querySelector(`.mm-job[data-url="${data.url}"]`);
    if (answer && bar) show(bar, answer);
    timer = answer && setTimeout(poll, data.pollMs); // after a failed request, the fragment's own reruns take over
  }

  return () => {
    clearTimeout(timer);
    timer = null;
  };
}

function show(bar, { stage, amount, share }) {
  const [stageText, amountText, progress] = bar.children;
  if (stageText.textContent !== stage) stageText.textContent = stage;
  if (amountText.textContent !== amount) amountText.textContent = amount;
  if (share === null) progress.removeAttribute("value");
  else progress.value = share;
}

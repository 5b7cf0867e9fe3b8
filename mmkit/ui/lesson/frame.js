// Holds the lesson's file in a frame. The page's URL follows the lesson's, and the page's keys reach the lesson.

const url = await import(new URL("_shared/url.js", location.href));
const { onStep } = await import(new URL("_shared/keys.js", location.href));

export default function ({ parentElement, data }) {
  const old = parentElement.querySelector("iframe");
  const isSameVisit = old?.data.arrivals === data.arrivals;
  if (isSameVisit && old.data.html === data.html && old.data.language === data.language) return;
  const frame = Object.assign(document.createElement("iframe"), { className: "lesson-frame", title: data.title, data });
  frame.state = isSameVisit ? old.state : data.state;
  frame.dataset.lab = new URL(data.lab, location.href);
  const given = Object.entries({ ...frame.state, lang: data.language }).filter(([, value]) => value !== null);
  const file = URL.createObjectURL(new Blob([data.html], { type: "text/html" }));
  frame.src = `${file}#${new URLSearchParams(given)}`;
  frame.onload = () => {
    URL.revokeObjectURL(file);
    onStep(frame, frame.contentWindow.mmkitLesson.advance);
    frame.contentWindow.addEventListener("lessonchange", ({ detail }) => {
      frame.state = Object.fromEntries(Object.keys(data.state).map((name) => [name, detail[name] ?? null]));
      for (const [name, value] of Object.entries(frame.state)) url.put(name, value);
    });
  };
  if (old) old.replaceWith(frame);
  else parentElement.append(frame);
}

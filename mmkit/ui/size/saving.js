// The button that saves a size. It sends what the slider was last asked for at the moment of the click.

export default function ({ data, parentElement, setTriggerValue }) {
  const button = parentElement.querySelector("button") ?? parentElement.appendChild(document.createElement("button"));
  Object.assign(button, { className: "size-save", textContent: data.label, title: data.help });
  button.onclick = () => setTriggerValue("asked", document.querySelector(".size-slider").dataset.asked);
}

// Clicks the hidden download button with this key, once. Streamlit may draw that button a moment later.
export default function ({ data: key }) {
  const clicked = (window.mmDelivered ??= new Set());
  const click = () => {
    const button = document.querySelector(`:area(${key}) button:enabled`);
    if (!button || clicked.has(key)) return;
    clicked.add(key);
    button.click();
  };
  const observer = new MutationObserver(click);
  observer.observe(document.body, { childList: true, subtree: true, attributeFilter: ["disabled"] });
  click();
  return () => observer.disconnect();
}

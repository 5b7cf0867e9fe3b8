// Tells the document its language and whether it is presented, and moves the sidebar out of the way.

const PHONE = matchMedia("(max-width: 768px)"); // the width at which the sidebar lies over the page

function uncoverPage() {
  if (PHONE.matches || document.documentElement.hasAttribute("data-presenting")) {
    document.querySelector(":streamlit(close-sidebar)")?.click(); // this matches only while it is open
  }
}

export default function ({ data }) {
  const root = document.documentElement;
  root.lang = data.language;
  root.toggleAttribute("data-presenting", data.presenting);
  const choices = JSON.stringify(data);
  if (choices !== window.mmkitSidebarChoices) uncoverPage();
  window.mmkitSidebarChoices = choices;

  // Tapping the current page's link causes no rerun, so the sidebar is closed here, unless Streamlit does so first.
  const followed = (event) => event.target.closest?.(":streamlit(page-link)") && setTimeout(uncoverPage);
  addEventListener("click", followed);
  return () => removeEventListener("click", followed);
}

// Tells the document its language and whether it is presented, and moves the sidebar out of the way.

const PHONE = matchMedia("(max-width: 768px)"); // the width at which the sidebar lies over the page

export default function ({ data }) {
  const root = document.documentElement;
  root.lang = data.language;
  root.toggleAttribute("data-presenting", data.presenting);
  const choices = JSON.stringify(data);
  if (choices !== window.mmkitSidebarChoices && (data.presenting || PHONE.matches)) {
    document.querySelector(":streamlit(close-sidebar)")?.click(); // this matches only while it is open
  }
  window.mmkitSidebarChoices = choices;
}

const buttons = document.querySelectorAll("nav button");
for (const button of buttons) {
  button.onclick = () => {
    for (const other of buttons) other.setAttribute("aria-pressed", other === button);
    for (const article of document.querySelectorAll("article")) article.hidden = article.lang !== button.lang;
    // A figure that was drawn while hidden does not know its width.
    document.querySelectorAll("article:not([hidden]) .plotly-graph-div").forEach((plot) => Plotly.Plots.resize(plot));
  };
}

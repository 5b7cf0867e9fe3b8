// Connects url.py to url.js. Streamlit sends a component's code with every update, so this is short.
const { connect } = await import(new URL("_shared/url.js", location.href));

export default ({ data, setStateValue }) =>
  connect(data, data.listens && ((report) => setStateValue("arrived", report)));

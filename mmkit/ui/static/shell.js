// Connects shell.py to page.js. Streamlit sends a component's code with every update, so this is short.
const { connect } = await import(new URL("_shared/page.js", location.href));

export default ({ data, setTriggerValue }) => connect(data, () => setTriggerValue("outdated", Date.now()));

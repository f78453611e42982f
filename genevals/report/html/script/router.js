// The address holds all of a view's state, as `#view?key=value`, so every view can be linked to.

/** Each view registers a function from its parameters to its content, or to a promise of it. */
const views = new Map();
/** The current view's keyboard shortcuts. */
const shortcuts = new Map();

function address(view, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null));
  return `#${view}${query.size ? `?${query}` : ""}`;
}

function link(view, parameters, ...content) {
  return h("a", { href: address(view, parameters) }, content);
}

function route() {
  const [view, ...query] = location.hash.slice(1).split("?");
  return {
    view: views.has(view) ? view : "overview",
    parameters: Object.fromEntries(new URLSearchParams(query.join("?"))),
  };
}

function go(view, parameters) {
  location.hash = address(view, parameters);
}

/** Changes the address of the view that is shown, without drawing it again. */
function remember(parameters) {
  history.replaceState(history.state, "", address(route().view, parameters));
}

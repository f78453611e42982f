// The address holds all of a view's state, as `#view?key=value`, so every view can be linked to.

import { h } from "./dom.js";

/** The current view's keyboard shortcuts. */
export const shortcuts = new Map();

export function address(view, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null));
  return `#${view}${query.size ? `?${query}` : ""}`;
}

export function link(view, parameters, ...content) {
  return h("a", { href: address(view, parameters) }, content);
}

export function route() {
  const [view, ...query] = location.hash.slice(1).split("?");
  return { view: view || "overview", parameters: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}

export function go(view, parameters) {
  location.hash = address(view, parameters);
}

/** Changes the address of the view that is shown, without drawing it again. */
export function remember(parameters) {
  history.replaceState(history.state, "", address(route().view, parameters));
}

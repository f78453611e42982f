// Draws the view that the address names.

const TABS = [
  ["overview", "Overview", true],
  ["check", "Checks", studied.length],
  ["cases", "Cases", true],
  ["comparison", "Comparison", summary.comparison],
  ["calibration", "Calibration", calibrated.length],
  ["review", "Review", about.samples.some((sample) => sample.items.length)],
];

const stage = document.getElementById("view");
/** Where each address was scrolled to, so that going back finds its place. */
const scrolled = new Map();
let drawings = 0;

async function drawView(event) {
  if (event) scrolled.set(new URL(event.oldURL).hash, scrollY);
  const drawing = ++drawings;
  const { view, parameters } = route();
  const tab = view === "case" ? "cases" : view;
  const tabs = TABS.filter(([, , wanted]) => wanted).map(([name, text]) =>
    h("a", { href: address(name), "aria-current": name === tab && "page" }, text),
  );
  fill(document.getElementById("views"), tabs);
  shortcuts.clear();
  stage.setAttribute("aria-busy", "true");
  let content;
  try {
    content = await views.get(view)(parameters);
  } catch (error) {
    content = notice(`This view cannot be drawn: ${error.message}. The figures are in summary.json.`);
    reportError(error);
  }
  if (drawing !== drawings) return;
  fill(stage, content).setAttribute("aria-busy", "false");
  document.body.dataset.view = view;
  if (event) stage.focus({ preventScroll: true });
  const isReturn = history.state?.seen || view === "cases";
  scrollTo(0, isReturn ? (scrolled.get(location.hash) ?? 0) : 0);
  history.replaceState({ seen: true }, "");
}

addEventListener("hashchange", drawView);
addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input, select, textarea");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || event.repeat || !shortcuts.has(event.key)) return;
  event.preventDefault();
  shortcuts.get(event.key)();
});
history.scrollRestoration = "manual";
await drawView();

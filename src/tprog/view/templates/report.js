"use strict";
// The page computes nothing about the program: every value and every cause was written into it from the trace.

const index = JSON.parse(document.getElementById("index").textContent);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const code = document.querySelector(".code");
const tabs = all("[role=tab]");
const departures = [];
const lineAt = (number) => document.getElementById(`L${number}`);
const linesOf = (variable) => (index.lines[variable] ?? []).map(lineAt);
const panelOf = (tab) => document.getElementById(tab.getAttribute("aria-controls"));

function unmark(...classes) {
  for (const name of classes) all(`.${name}:not(.swatch)`).forEach((element) => element.classList.remove(name));
}

function clearOutput() {
  unmark("carried", "steering", "cause", "touched");
  all(".band").forEach((band) => band.remove());
  all("[aria-pressed=true]").forEach((button) => button.setAttribute("aria-pressed", "false"));
  all(".why .shown").forEach((shown) => shown.remove());
}

function selectOutput(button, byReader = true) {
  clearOutput();
  const example = button.closest(".example");
  const template = example.querySelector(`template[data-position="${button.dataset.position}"]`);
  const causes = JSON.parse(template.dataset.causes);
  button.setAttribute("aria-pressed", "true");
  for (const other of all("button[data-position]", example)) other.tabIndex = other === button ? 0 : -1;
  for (const role of ["carried", "steering"]) {
    for (const [variable, positions] of Object.entries(causes[role])) markVariable(example, variable, positions, role);
  }
  if (byReader) ["output", ...Object.keys(causes.carried), ...Object.keys(causes.steering)].forEach(markCode);
  const header = all("tr.positions td", example);
  causes.positions.forEach((position) => header[position].classList.add("touched"));
  showReasons(example, template);
  reveal(button);
}

function markVariable(example, variable, positions, role) {
  const named = `[data-variable="${variable}"]`;
  const cells = all(`tr${named} td`, example);
  positions.forEach((position) => cells[position].classList.add(role));
  example.querySelector(`tr${named}`).classList.add("cause");
  for (const grid of all(`figure.head${named} .cells`, example)) {
    for (const position of positions) {
      const band = document.createElementNS(grid.namespaceURI, "rect");
      const attributes = { class: "band", y: position, width: grid.dataset.columns, height: 1 };
      for (const [name, value] of Object.entries(attributes)) band.setAttribute(name, value);
      grid.append(band);
    }
  }
}

function markCode(variable) {
  const marked = [...all(`.node[data-variable="${variable}"]`), ...linesOf(variable)];
  marked.forEach((element) => element.classList.add("cause"));
}

function showReasons(example, template) {
  const shown = Object.assign(document.createElement("div"), { className: "shown" });
  shown.append(template.content.cloneNode(true));
  for (const step of all("[data-variable]", shown)) {
    const number = index.lines[step.dataset.variable]?.[0];
    if (!number) continue;
    const quote = Object.assign(document.createElement("a"), { className: "quote", href: `#L${number}` });
    quote.dataset.variable = step.dataset.variable;
    const statement = index.lines[step.dataset.variable].filter((line, offset) => line === number + offset);
    quote.textContent = `line ${number}: ${statement.map((line) => lineAt(line).textContent.trim()).join(" ")}`;
    step.append(quote);
  }
  example.querySelector(".why").prepend(shown);
}

function selectExample(tab) {
  for (const other of tabs) {
    other.setAttribute("aria-selected", other === tab);
    other.tabIndex = other === tab ? 0 : -1;
    panelOf(other).hidden = other !== tab;
  }
  unmark("taken");
  all(".made [href]", panelOf(tab)).forEach((link) => document.querySelector(link.hash).classList.add("taken"));
  const first = panelOf(tab).querySelector(`button[data-position="${panelOf(tab).dataset.opening}"]`);
  if (first) selectOutput(first, false);
  else clearOutput();
}

// The column of names stays in place, over the cells that scroll under it.
function reveal(button) {
  const frame = button.closest(".scroll");
  const [box, edges] = [button.getBoundingClientRect(), frame.getBoundingClientRect()];
  const left = edges.left + button.closest("tr").querySelector("th[scope]").offsetWidth;
  const margin = Math.min(48, (edges.right - left - box.width) / 2);
  frame.scrollLeft += Math.min(box.left - Math.max(0, margin) - left, Math.max(0, box.right + margin - edges.right));
}

// Back returns to the link, as it would from another page.
function leave(link) {
  departures.push(link);
  history.replaceState({ departure: departures.length - 1 }, "");
  history.pushState(null, "");
  unmark("target");
}

function showMove(link) {
  const cell = document.querySelector(link.hash);
  cell.classList.add("target");
  cell.closest(".scroll").focus({ preventScroll: true });
  cell.scrollIntoView({ block: "center", inline: "center" });
}

// The box stays where it is on the screen, though what is above it grows.
function unfold(box) {
  const top = box.getBoundingClientRect().top;
  all(".unfold input").forEach((other) => (other.checked = box.checked));
  document.body.classList.toggle("folded", !box.checked);
  scrollBy(0, box.getBoundingClientRect().top - top);
}

function showCode(link) {
  linesOf(link.dataset.variable).forEach((line) => line.classList.add("target"));
  document.querySelector(`.node[data-variable="${link.dataset.variable}"]`).classList.add("target");
  const line = linesOf(link.dataset.variable)[0];
  code.focus({ preventScroll: true });
  code.scrollTop = line.offsetTop - code.clientHeight / 3;
  code.scrollIntoView({ block: "nearest" });
}

function lightEdges(event) {
  unmark("lit");
  const variable = event.target.closest?.(".node")?.dataset.variable;
  all(`.edge:is([data-from="${variable}"], [data-to="${variable}"])`).forEach((edge) => edge.classList.add("lit"));
}

function setDepth(depth) {
  for (const control of all(".depth")) {
    control.querySelector("input").value = depth;
    control.querySelector("input").setAttribute("aria-valuetext", index.stages[depth]);
    control.querySelector("output").textContent = index.stages[depth];
  }
  all(".block").forEach((block) => block.classList.toggle("unwritten", Number(block.dataset.stage) > depth));
}

function moveAlong(event, items) {
  const at = items.indexOf(event.target);
  const next = items[{ ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: items.length - 1 }[event.key]];
  if (at < 0 || !next || event.altKey || event.metaKey) return;
  event.preventDefault();
  next.focus();
  next.click();
}

document.addEventListener("click", (event) => {
  const target = event.target.closest("[role=tab], button[data-position], a[data-variable], .made [href]");
  if (!target) return;
  event.preventDefault();
  if (target.matches("[role=tab]")) selectExample(target);
  else if (target.matches("button")) selectOutput(target);
  else {
    leave(target);
    (target.dataset.variable ? showCode : showMove)(target);
  }
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    clearOutput();
    unmark("target");
  }
  moveAlong(event, tabs);
  moveAlong(event, all(".example:not([hidden]) button[data-position]"));
});
document.addEventListener("input", (event) => event.target.matches(".depth input") && setDepth(Number(event.target.value)));
document.addEventListener("change", (event) => event.target.matches(".unfold input") && unfold(event.target));
document.addEventListener("focusin", (event) => event.target.matches(".outputs :focus-visible") && reveal(event.target));
addEventListener("popstate", (event) => departures[event.state?.departure]?.focus({ preventScroll: true }));
for (const type of ["mouseover", "focusin", "mouseleave"]) {
  document.querySelector(".circuit").addEventListener(type, lightEdges);
}

selectExample(tabs[0]);

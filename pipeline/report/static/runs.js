// The list of runs. It is filtered as data, and only a part is drawn, so that it stays quick at any length.
"use strict";

const ROWS_AT_ONCE = 50;
const COLUMNS = ["run", "model", "problem", "sweep", "turns", "claimed", "claimed_speedup", "result", "speedup", "cause"];
const NAMES = ["model", "problem"];

const listing = JSON.parse(document.getElementById("listing").textContent);
const runs = listing.rows.map((row) => Object.fromEntries(listing.fields.map((field, index) => [field, row[index]])));
for (const run of runs) run.text = spaced([run.run, run.model, run.problem, run.sweep, run.claimed, run.cause].join(" "));
const table = document.querySelector("#runs table");
const controls = [...document.querySelectorAll("#facets [name]")];
const facets = controls.filter((control) => control.options);
const more = document.getElementById("more");

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

function cellOf(run, column) {
  const value = run[column];
  if (column === "run") return element("td", {}, element("a", { href: run.page }, element("code", {}, value.slice(0, 8))));
  if (Array.isArray(value)) return element("td", { className: "number" }, value[1]);
  if (column === "sweep") return element("td", { className: "clipped", title: value }, value);
  if (NAMES.includes(column)) {
    return element("td", { className: "name" }, ...value.split(/(?<=_)|(?<=[a-z])(?=[A-Z])/).flatMap((part) => [part, element("wbr")]));
  }
  if (column !== "result") return element("td", {}, value);
  const badge = element("span", { className: "badge" }, value);
  badge.dataset.kind = run.standing;
  return element("td", { className: "name" }, badge);
}

function runKey(run, column) {
  const value = run[COLUMNS[column]];
  return Array.isArray(value) ? value[0] : value || null;
}

function draw() {
  const tags = state.get("tags").split(",").filter(Boolean);
  const words = searchWords(state.get("q"));
  const chosen = facets.map(({ name }) => [name, state.get(name)]).filter(([, value]) => value);
  const kept = runs.filter(
    (run) =>
      chosen.every(([name, value]) => run[name] === value) &&
      tags.every((tag) => run.tags.includes(tag)) &&
      words.every((word) => run.text.includes(word)),
  );
  const shown = sorted(kept, table, "sort", runKey).slice(0, Number(state.get("rows")) || ROWS_AT_ONCE);
  table.tBodies[0].replaceChildren(...shown.map((run) => element("tr", {}, ...COLUMNS.map((c) => cellOf(run, c)))));
  labelCells(table);
  for (const control of controls) control.value = state.get(control.name);
  more.hidden = shown.length === kept.length;
  document.getElementById("count").textContent = `${kept.length.toLocaleString("en")} of ${runs.length.toLocaleString("en")} runs`;
  document.getElementById("selection").hidden = !tags.length;
  document.querySelector("#selection b").textContent = state.get("title");
}

for (const facet of facets) {
  const values = [...new Set(runs.map((run) => run[facet.name]))].filter(Boolean).sort(collator.compare);
  facet.append(new Option("Any", ""), ...values.map((value) => new Option(value, value)));
  facet.parentElement.hidden = !values.length;
}
for (const control of controls) {
  control.addEventListener("input", () => (state.set(control.name, control.value), state.set("rows", ""), draw()));
}
more.addEventListener("click", () => (state.set("rows", 4 * table.tBodies[0].rows.length), draw()));
makeSortable(table, "sort", draw);
addEventListener("hashchange", draw);
draw();

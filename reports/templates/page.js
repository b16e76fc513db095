// Filters and copy buttons. The page is complete without them.
"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const form = document.getElementById("filters");

function filter() {
  const { text, status, area, run } = Object.fromEntries(new FormData(form));
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const narrowed = Boolean(words.length || status || area || run);
  for (const finding of all(".finding")) {
    finding.hidden = !(
      (!status || finding.dataset.status === status) &&
      (!area || finding.dataset.area === area) &&
      (!run || finding.dataset.runs.split(" ").includes(run)) &&
      words.every((word) => finding.textContent.toLowerCase().includes(word))
    );
  }
  const shown = (root) => all(".finding:not([hidden])", root).length;
  for (const group of all("#rest .group")) {
    const total = all(".finding", group).length;
    group.querySelector(".count").textContent = narrowed ? `${shown(group)} of ${total}` : total;
    group.hidden = shown(group) === 0;
    group.open = narrowed;
  }
  // While a filter is set, only what matches it is left.
  for (const part of all(".part")) part.hidden = narrowed && shown(part) === 0;
  for (const context of all(".context")) context.hidden = narrowed;
  document.getElementById("matches").textContent = narrowed ? `Matching checks: ${shown(document)}` : "";
}

function show(choices) {
  for (const name of ["text", "status", "area", "run"]) form.elements[name].value = choices[name] ?? "";
  filter();
}

if (form) {
  form.hidden = false;
  form.addEventListener("input", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("reset", () => show({}));
  for (const cell of all("#matrix a")) cell.addEventListener("click", () => show(cell.dataset));
  for (const link of all("nav a")) link.addEventListener("click", () => show({}));
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input")) return;
    event.preventDefault();
    form.elements.text.focus();
  });
}

for (const button of navigator.clipboard ? all(".command button") : []) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.previousElementSibling.textContent);
    button.textContent = "Copied";
  });
  button.addEventListener("blur", () => (button.textContent = "Copy"));
}

"use strict";
// Shows the cases a few at a time. Their text only ever goes into textContent.
(() => {
  const FIRST = 5, MORE = 50;
  const byId = (id) => document.getElementById(id);
  const rows = JSON.parse(byId("case-data").textContent);
  const filter = byId("filter"), list = byId("case-list");
  let searchable, matches, shown;

  function card([kind, id, scores, prompt, gold, before, after]) {
    const node = byId("case").content.firstElementChild.cloneNode(true);
    const label = filter.querySelector(`[value="${kind}"]`).dataset.label;
    const texts = { kind: label, id, scores, prompt, gold, before, after: after ?? before };
    node.classList.add(kind);
    for (const field of node.querySelectorAll("[data-field]")) {
      const text = texts[field.dataset.field];
      field.textContent = text;
      if (text === null) field.parentElement.hidden = true;
    }
    return node;
  }

  function show(count) {
    list.append(...matches.slice(shown, shown + count).map(card));
    shown = Math.min(shown + count, matches.length);
    byId("more").hidden = shown === matches.length;
    byId("shown").textContent = matches.length
      ? `Showing ${shown.toLocaleString("en")} of ${matches.length.toLocaleString("en")}`
      : "No case matches.";
  }

  function update() {
    const kinds = filter.querySelector(":checked").value;
    const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
    if (words.length) {
      searchable ??= rows.map(([, id, , ...texts]) => [id, ...texts].join("\n").toLowerCase());
    }
    const isWanted = ([kind], n) =>
      (!kinds || kinds.includes(kind)) && words.every((word) => searchable[n].includes(word));
    matches = rows.filter(isWanted);
    shown = 0;
    list.replaceChildren();
    show(FIRST);
  }

  filter.addEventListener("input", update);
  byId("more").addEventListener("click", () => show(MORE));
  filter.hidden = false;
  update();
})();

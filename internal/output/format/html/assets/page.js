"use strict";

const section = document.getElementById("connections");
if (section) {
  const body = section.querySelector("tbody");
  const rows = [...body.rows];
  wireSorting([...section.querySelectorAll("th")], body, rows);
  wireFilter(document.getElementById("filter"), rows);
}
document.addEventListener("click", (event) => reveal(event.target.closest("a")?.hash));
addEventListener("hashchange", () => reveal(location.hash));
reveal(location.hash);

// Rows that tie stay in the report's order, worst first.
function wireSorting(headers, body, rows) {
  const collator = new Intl.Collator("en", { numeric: true });
  headers.forEach((header, column) => {
    header.addEventListener("click", () => {
      const before = header.getAttribute("aria-sort");
      const descending = before ? before === "ascending" : "largestFirst" in header.dataset;
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", descending ? "descending" : "ascending");
      const order = (a, b) => ("key" in a.dataset ? a.dataset.key - b.dataset.key : collator.compare(a.textContent, b.textContent));
      const sign = descending ? -1 : 1;
      body.replaceChildren(...[...rows].sort((a, b) => sign * order(a.cells[column], b.cells[column])));
    });
  });
}

// A row must hold every word of the filter. "A → B" asks for exactly that pair of hosts.
function wireFilter(input, rows) {
  const texts = rows.map((row) => [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase());
  const apply = () => {
    const query = input.value.trim();
    const words = query.toLowerCase().split(/\s+/);
    rows.forEach((row, i) => {
      row.hidden = query.includes("→") ? row.dataset.pair !== query : !words.every((word) => texts[i].includes(word));
    });
    const count = (list) => list.length.toLocaleString("en");
    document.getElementById("matches").value = query ? `${count(rows.filter((row) => !row.hidden))} of ${count(rows)} rows` : "";
  };
  input.hidden = false;
  input.addEventListener("input", apply);
  document.querySelector(".matrix")?.addEventListener("click", (event) => {
    if (event.target.value) {
      input.value = event.target.value;
      apply();
      section.scrollIntoView();
    }
  });
}

// A link may lead into a part that is folded.
function reveal(hash) {
  const target = hash && document.getElementById(hash.slice(1).replace(/%3a/i, ":"));
  const details = target && target.closest("details");
  if (details && !details.open) {
    details.open = true;
    target.scrollIntoView();
  }
}

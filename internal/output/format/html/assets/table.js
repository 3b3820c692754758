// connectionTable makes the table sort and filter. Its view is { filter, column, descending }.
function connectionTable(section, changed) {
  const input = section.querySelector("#filter");
  const headers = [...section.querySelectorAll("th")];
  const body = section.querySelector("tbody");
  const rows = [...body.rows];
  const texts = rows.map(searchTexts);
  const collator = new Intl.Collator("en", { numeric: true });
  let order = { column: headers.findIndex((header) => header.ariaSort), descending: true };

  // Rows that tie stay in the report's order, worst first.
  function sort(column, descending) {
    if (column === order.column && descending === order.descending) return;
    order = { column, descending };
    headers.forEach((header, i) => (header.ariaSort = i !== column ? null : descending ? "descending" : "ascending"));
    const compare = (a, b) => ("key" in a.dataset ? a.dataset.key - b.dataset.key : collator.compare(a.textContent, b.textContent));
    body.replaceChildren(...[...rows].sort((a, b) => (descending ? -1 : 1) * compare(a.cells[column], b.cells[column])));
  }

  function filter() {
    const matches = matcher(input.value);
    rows.forEach((row, i) => (row.hidden = !matches(texts[i])));
    const count = (list) => list.length.toLocaleString("en");
    section.querySelector("#matches").value = input.value.trim() && `${count(rows.filter((row) => !row.hidden))} of ${count(rows)} rows`;
  }

  headers.forEach((header, column) => {
    header.replaceChildren(button(header.textContent, () => {
      sort(column, column === order.column ? !order.descending : "largestFirst" in header.dataset);
      changed();
    }));
  });
  input.hidden = false;
  input.addEventListener("input", () => {
    filter();
    changed();
  });
  return {
    get view() {
      return { filter: input.value, ...order };
    },
    set view(view) {
      input.value = view.filter;
      sort(view.column, view.descending);
      filter();
    },
  };
}

// searchTexts gives a row in the words that the page uses elsewhere, with all numbers in decimal.
function searchTexts(row) {
  const [id, verdict, cause, from, to, qps, carrier, start] = [...row.cells].map((cell) => cell.textContent.toLowerCase());
  const [client, server] = [from, to].map((end, i) => {
    const qp = Number(qps.split("/")[i]);
    return end + end.match(/(?<=(\.\d+|\]):)\d+\b|$/)[0].replace(/.+/, " port $&") + (qp ? ` qp ${qp}` : "");
  });
  return { client, server, all: [`connection ${id}`, verdict, cause, client, server, carrier, start].join(" ") };
}

// A row must hold every term. With an arrow, those before it are the client's and those after it the server's.
function matcher(query) {
  const [first, second] = query.toLowerCase().split(/-+>|→/).map(terms);
  const holds = (text, patterns) => patterns.every((pattern) => pattern.test(text));
  return (row) => (second ? holds(row.client, first) && holds(row.server, second) : holds(row.all, first));
}

// A term with a digit in it must match whole, so that "LID 1" does not find LID 12.
function terms(text) {
  const plain = text
    .replace(/\b(qpn?|lid)?[\s=:#]*\b0x[\da-f]+\b/g, (term, kind = "qp") => ` ${kind} ${Number(term.match(/0x.*/)[0])}`)
    .replace(/\b(qp|lid|port|connection)n?[\s=:#]+(?=\d)/g, "$1 ");
  return (plain.match(/\b(qp|lid|port|connection) \d+\b|[^\s,/()]+/g) ?? []).map((term) => {
    const literal = term.replace(/[^\w ]/g, "\\$&");
    return new RegExp((/^\d/.test(term) ? "(?<![\\w.])" : "") + literal + (/\d/.test(term) && /\w$/.test(term) ? "(?!\\w)" : ""));
  });
}

function button(text, onClick) {
  const element = Object.assign(document.createElement("button"), { textContent: text });
  element.addEventListener("click", onClick);
  return element;
}

// Where the browser withholds the clipboard, the text is left selected.
function addCopyButton(code) {
  const copy = button("copy", async () => {
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(code.textContent.trimEnd());
      copy.textContent = "copied";
    } catch {
      copy.textContent = "selected";
    }
  });
  copy.className = "copy";
  copy.addEventListener("blur", () => (copy.textContent = "copy"));
  code.after(copy);
}

// Each entry of the browser's history keeps the table's view, what was unfolded, and where it was left.
const links = [...document.querySelectorAll("a")];
const folds = [...document.querySelectorAll("details")];
const connections = document.getElementById("connections");
const table = connections && connectionTable(connections, () => remember());

function remember(departure = history.state?.departure) {
  history.replaceState({ table: table?.view, open: folds.map((fold) => fold.open), departure }, "");
}

function restore(state) {
  if (!state) return unfold(location.hash);
  if (table) table.view = state.table;
  folds.forEach((fold, i) => (fold.open = state.open[i]));
  if (!state.departure) return;
  // The browser goes first, and may scroll to the entry's anchor.
  setTimeout(() => {
    scrollTo(scrollX, state.departure.scrollY);
    links[state.departure.link]?.focus({ preventScroll: true });
    remember(null);
  });
}

function unfold(hash) {
  const fold = document.getElementById(hash.slice(1))?.closest("details");
  if (fold) fold.open = true;
}

function follow(event) {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  remember({ link: links.indexOf(link), scrollY });
  const hash = link.getAttribute("href");
  history.pushState(null, "", hash); // A link to the present anchor would get no entry of its own.
  if (link.dataset.filter) table.view = { ...table.view, filter: link.dataset.filter };
  unfold(hash);
  location.replace(hash);
  remember();
}

// A page of the same name may have been written anew, so a reload starts afresh.
restore(performance.getEntriesByType("navigation")[0]?.type === "back_forward" ? history.state : null);
addEventListener("popstate", (event) => restore(event.state));
document.addEventListener("click", follow);
document.addEventListener("toggle", () => remember(), true);

document.querySelectorAll(".finding code, .lead code, code.filter, pre").forEach(addCopyButton);
document.querySelectorAll("figure:has(.plot)").forEach(zoomable);
const overflow = new ResizeObserver((entries) => {
  for (const { target } of entries) target.classList.toggle("overflows", target.scrollWidth > target.clientWidth);
});
document.querySelectorAll(".wide").forEach((element) => overflow.observe(element));

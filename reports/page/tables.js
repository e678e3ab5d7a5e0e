// Sorts and filters the page's tables.

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const numeric = heading.classList.contains("number");
  const descending = heading.ariaSort ? heading.ariaSort === "ascending" : numeric;
  const key = (row) => {
    const text = row.cells[heading.cellIndex].firstChild?.textContent ?? "";
    return numeric ? parseFloat(text) : text;
  };
  const order = (a, b) => (numeric ? a - b : a.localeCompare(b, undefined, { numeric: true }));
  const missing = (row) => Number.isNaN(key(row));
  body.append(...[...body.rows].sort((a, b) => missing(a) - missing(b) || order(key(a), key(b)) * (descending ? -1 : 1)));
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = descending ? "descending" : "ascending";
}

// A word may match the row or the title of its grid, which names the dataset and protocol.
function filterRows(table, query) {
  const words = query.toLowerCase().split(/\s+/);
  for (const grid of table.querySelectorAll(".grid")) {
    const title = grid.querySelector("h4")?.textContent ?? "";
    const rows = [...grid.querySelector("tbody").rows];
    for (const row of rows) {
      const text = [title, ...[...row.cells].map((cell) => cell.textContent)].join(" ").toLowerCase();
      row.hidden = !words.every((word) => text.includes(word));
    }
    grid.hidden = rows.every((row) => row.hidden);
  }
}

document.addEventListener("click", ({ target }) => {
  const heading = target.closest(".grid thead th");
  if (heading) sortBy(heading);
  const linked = document.getElementById(target.closest("a[href^='#']")?.hash.slice(1));
  if (linked instanceof HTMLDetailsElement) linked.open = true;
});
document.querySelector("main").addEventListener("input", ({ target }) => {
  if (target.type === "search") filterRows(target.closest(".table"), target.value);
});

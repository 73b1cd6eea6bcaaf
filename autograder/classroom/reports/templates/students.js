// Sorts and filters the table of students. Without this script the table is whole, in order of key.
const table = document.querySelector("#students table");
const rows = [...table.tBodies[0].rows];
const [search, state, count] = ["search", "state", "count"].map((id) => document.getElementById(id));
const collator = new Intl.Collator(undefined, { numeric: true });
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

function filter() {
  const words = folded(search.value).split(/\s+/);
  for (const row of rows) {
    const text = folded(row.dataset.search);
    const wanted = !state.value || row.dataset.state === state.value;
    row.hidden = !(wanted && words.every((word) => text.includes(word)));
  }
  count.textContent = `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
}

function sort(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const value = (row) => row.cells[heading.cellIndex].dataset.value ?? "";
  const compare = heading.classList.contains("number") ? (a, b) => a - b : collator.compare;
  const empty = (row) => value(row) === ""; // these come last, whichever the direction
  const sorted = [...rows].sort((a, b) => empty(a) - empty(b) || sign * compare(value(a), value(b)));
  table.tBodies[0].append(...sorted);
}

for (const heading of table.tHead.rows[0].cells) {
  const button = document.createElement("button");
  button.append(...heading.childNodes);
  button.addEventListener("click", () => sort(heading));
  heading.append(button);
}
search.addEventListener("input", filter);
state.addEventListener("change", filter);
window.addEventListener("pageshow", filter); // going back restores what was typed
document.getElementById("filters").hidden = false;
filter();

// Search, filters and sorting for the lists. Without this script they are plain, paged tables.

/**
 * @typedef {"reproduced" | "has_patch" | "reported" | "fixed_upstream"} Mark
 * @typedef {"severity" | "title" | "component" | "found" | Mark} Column
 * @typedef {Record<Mark, boolean> & {
 *   id: string, title: string, status: string, severity: string, component: string, path: string,
 *   line: number, public: boolean, found: string, url: string, component_url: string }} Row
 */

const SEVERITIES = ["critical", "high", "medium", "low"];
const ROWS_AT_A_TIME = 250;
/** @type {[Mark, string][]} */
const MARKS = [
  ["reproduced", "Reproduced"],
  ["has_patch", "Patch"],
  ["reported", "Reported"],
  ["fixed_upstream", "Fixed upstream"],
];

/**
 * Children that are strings become text, never markup.
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {(string | Node)[]} children
 * @returns {HTMLElement}
 */
function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/**
 * @param {Row} row
 * @param {string} top the way from this page to the top of the site
 * @returns {HTMLElement}
 */
function tableRow(row, top) {
  const about = [row.id, row.status.replace("_", " "), ...(row.public ? [] : ["embargoed"]), `${row.path}:${row.line}`];
  const marks = MARKS.map(([mark, label]) => {
    const answer = row[mark] ? "yes" : "no";
    return element("td", { class: `mark ${answer}`, "data-label": label }, answer);
  });
  return element(
    "tr",
    {},
    element("td", {}, element("span", { class: `badge ${row.severity}` }, row.severity)),
    element(
      "td",
      { class: "title" },
      element("a", { href: top + row.url }, row.title),
      element("small", {}, about.join(" · ")),
    ),
    element("td", {}, element("a", { class: "quiet", href: top + row.component_url }, row.component)),
    ...marks,
    element("td", { class: "date" }, row.found),
  );
}

/**
 * @param {Row[]} rows
 * @param {FormData} filters
 * @returns {Row[]}
 */
function matching(rows, filters) {
  const words = String(filters.get("text")).toLowerCase().split(/\s+/);
  const severity = filters.get("severity");
  const marks = MARKS.filter(([mark]) => filters.has(mark));
  return rows.filter((row) => {
    const text =
      `${row.id} ${row.title} ${row.component} ${row.path} ${row.status.replace("_", " ")} ${row.public ? "" : "embargoed"}`.toLowerCase();
    return (
      (!severity || row.severity === severity) &&
      marks.every(([mark]) => row[mark]) &&
      words.every((word) => text.includes(word))
    );
  });
}

/**
 * @param {Row} row
 * @param {Column} column
 * @returns {string | number}
 */
function sortKey(row, column) {
  const value = row[column];
  if (column === "severity") return SEVERITIES.indexOf(row.severity);
  return typeof value === "boolean" ? Number(!value) : value.toLowerCase();
}

/**
 * Keeps the view in the address, so that it can be shared and survives a visit to a bug.
 * @param {HTMLFormElement} form
 * @param {HTMLElement | undefined} sorted the heading of the sorted column
 */
function remember(form, sorted) {
  const view = new URLSearchParams();
  for (const [name, value] of new FormData(form)) if (value) view.set(name, String(value));
  if (sorted) view.set(sorted.ariaSort ?? "", sorted.dataset.sort ?? "");
  history.replaceState(null, "", `#${view}`);
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement[]} headings
 * @returns {boolean} whether the address holds a view
 */
function recall(form, headings) {
  const view = new URLSearchParams(location.hash.slice(1));
  if (![...view.values()].some(Boolean)) return false;
  for (const field of form.querySelectorAll("input, select")) {
    const input = /** @type {HTMLInputElement} */ (field);
    if (input.type === "checkbox") input.checked = view.has(input.name);
    else input.value = view.get(input.name) ?? "";
  }
  for (const heading of headings) {
    heading.ariaSort = ["ascending", "descending"].find((order) => view.get(order) === heading.dataset.sort) ?? null;
  }
  return true;
}

/**
 * @param {Row[]} rows
 * @param {HTMLFormElement} form
 * @param {HTMLTableElement} table
 */
function enhance(rows, form, table) {
  const more = element("button", { class: "more", type: "button", hidden: "" }, "Show more");
  const headings = [...table.querySelectorAll("th")];
  let shown = ROWS_AT_A_TIME;

  function update() {
    const found = matching(rows, new FormData(form));
    const sorted = headings.find((heading) => heading.ariaSort);
    if (sorted) {
      const column = /** @type {Column} */ (sorted.dataset.sort);
      const direction = sorted.ariaSort === "ascending" ? 1 : -1;
      found.sort(
        (a, b) =>
          direction *
          (Number(sortKey(a, column) > sortKey(b, column)) - Number(sortKey(a, column) < sortKey(b, column))),
      );
    }
    table.tBodies[0].replaceChildren(...found.slice(0, shown).map((row) => tableRow(row, form.dataset.top ?? "")));
    document
      .querySelector(".tally")
      ?.replaceChildren(found.length ? `${found.length} of ${rows.length}` : "No bug matches.");
    table.hidden = found.length === 0;
    document.querySelector(".pages")?.remove();
    more.hidden = found.length <= shown;
    remember(form, sorted);
  }

  for (const heading of headings) {
    const button = element("button", { type: "button" }, heading.textContent ?? "");
    button.addEventListener("click", () => {
      const next = heading.ariaSort === "ascending" ? "descending" : "ascending";
      for (const other of headings) other.ariaSort = other === heading ? next : null;
      update();
    });
    heading.replaceChildren(button);
  }
  more.addEventListener("click", () => {
    shown += ROWS_AT_A_TIME;
    update();
  });
  form.addEventListener("input", () => {
    shown = ROWS_AT_A_TIME;
    update();
  });
  document.addEventListener("keydown", (event) => {
    const search = form.querySelector("input");
    if (event.key !== "/" || event.target === search) return;
    event.preventDefault();
    search?.focus();
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  table.after(more);
  form.hidden = false;
  if (recall(form, headings)) update();
}

const allRows = /** @type {{bugRows?: Row[]}} */ (window).bugRows;
const filterForm = document.querySelector("form");
const bugTable = document.querySelector("table");
if (allRows && filterForm && bugTable) enhance(allRows, filterForm, bugTable);

"use strict";

function makeInteractive(table) {
  const headings = [...table.tHead.querySelectorAll("th[data-name]")];
  const probabilityColumn = headings.findIndex((th) => th.dataset.name === "p_is_agn");
  const rows = [...table.tBodies[0].rows].map((element) => ({
    element,
    cells: headings.map((_, column) => element.cells[column].textContent),
  }));
  const textFilter = document.getElementById("text-filter");
  const probabilityFilter = document.getElementById("probability-filter");
  const collator = new Intl.Collator("en", { numeric: true });

  function sortBy(column) {
    const heading = headings[column];
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    const compare = heading.classList.contains("number") ? (a, b) => a - b : collator.compare;
    rows.sort((first, second) => {
      const [a, b] = [first.cells[column], second.cells[column]];
      // Empty cells go last in both directions.
      return a && b ? sign * compare(a, b) : !a - !b;
    });
    headings.forEach((th) => th.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    table.tBodies[0].replaceChildren(...rows.map((row) => row.element));
  }

  function filter() {
    const words = textFilter.value.toLowerCase().split(/\s+/);
    const least = Number(probabilityFilter.value);
    for (const { element, cells } of rows) {
      const text = cells.join(" ").toLowerCase();
      const isTooLow = Number(cells[probabilityColumn]) < least;
      element.hidden = isTooLow || !words.every((word) => text.includes(word));
    }
    const count = rows.filter((row) => !row.element.hidden).length;
    document.getElementById("shown").value = `${count} of ${rows.length} shown`;
  }

  headings.forEach((th, column) => th.addEventListener("click", () => sortBy(column)));
  headings[probabilityColumn]?.setAttribute("aria-sort", "descending");
  textFilter.addEventListener("input", filter);
  probabilityFilter.addEventListener("input", filter);
  filter();
}

const listing = document.getElementById("listing");
if (listing) makeInteractive(listing);

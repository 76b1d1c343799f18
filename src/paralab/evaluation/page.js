// Figures sort by their first number, the highest first. Blanks stay last either way.
for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => {
    const heading = button.parentElement;
    const body = heading.closest("table").tBodies[0];
    const text = (row) => row.cells[heading.cellIndex].textContent.trim();
    const rows = [...body.rows].filter((row) => text(row) !== "-");
    const figures = heading.cellIndex > 0 && heading.closest(".figures") !== null
      && rows.every((row) => !Number.isNaN(parseFloat(text(row))));
    const descending = heading.ariaSort ? heading.ariaSort === "ascending" : figures;
    const order = (a, b) => figures
      ? parseFloat(text(a)) - parseFloat(text(b))
      : text(a).localeCompare(text(b), "en", { numeric: true });
    body.prepend(...rows.sort((a, b) => descending ? order(b, a) : order(a, b)));
    for (const other of heading.parentElement.cells) other.ariaSort = null;
    heading.ariaSort = descending ? "descending" : "ascending";
  });
}
for (const select of document.querySelectorAll("select")) {
  select.addEventListener("change", () => {
    const table = select.closest("p").nextElementSibling;
    const by = (key, a, b) => b.dataset[key] - a.dataset[key];
    table.append(...[...table.tBodies].sort((a, b) => by(select.value, a, b) || by("place", a, b)));
  });
}

// A button in a column's heading sorts its table: by each cell's data-value if it has one, or else by its text.
document.addEventListener("click", (event) => {
  const heading = event.target.closest("[data-sortable] th button")?.closest("th");
  if (!heading) return;
  const body = heading.closest("table").tBodies[0];
  const was = heading.getAttribute("aria-sort");
  const falling = was ? was === "ascending" : heading.classList.contains("number");
  const compare = (a, b) =>
    "value" in a.dataset ? a.dataset.value - b.dataset.value : a.textContent.localeCompare(b.textContent, document.documentElement.lang);
  const place = heading.cellIndex;
  body.append(...[...body.rows].sort((a, b) => compare(a.cells[place], b.cells[place]) * (falling ? -1 : 1)));
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", falling ? "descending" : "ascending");
});

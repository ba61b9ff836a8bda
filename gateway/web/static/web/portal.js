document.addEventListener("click", (event) => event.target.matches("[data-print]") && print());

// A destructive button asks first, in its own words or else by its name.
document.addEventListener("submit", (event) => {
  const button = event.submitter;
  if (!button?.matches(".danger, [data-confirm]")) return;
  const question = button.dataset.confirm || document.body.dataset.confirm.replace("{}", button.innerText.trim());
  if (!confirm(question)) event.preventDefault();
});

// The browser cannot point at a wrong field that is folded away, and would silently send nothing.
document.addEventListener("invalid", (event) => {
  for (let fold = event.target.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
}, true);

// An open group of the menu closes on Escape, and when the pointer or the focus goes elsewhere.
for (const type of ["click", "focusin", "keydown"]) document.addEventListener(type, (event) => {
  for (const group of document.querySelectorAll(".menu details[open]")) {
    if (event.key === "Escape") group.querySelector("summary").focus();
    if (event.key === "Escape" || !group.contains(event.target)) group.open = false;
  }
});

const editor = document.getElementById("id_sql");

// Unlike setting the value, this can be undone.
function type(text) {
  editor.focus();
  if (!document.execCommand("insertText", false, text)) editor.setRangeText(text, editor.selectionStart, editor.selectionEnd, "end");
}

document.addEventListener("click", (event) => {
  const { insert, replace } = event.target.closest("[data-insert], [data-replace]")?.dataset ?? {};
  if (replace) {
    editor.select();
    type(replace);
    editor.scrollIntoView({ block: "center" });
  } else if (insert) {
    const before = editor.value.slice(0, editor.selectionStart);
    type(/(^|[\s(.])$/.test(before) ? insert : ` ${insert}`);
  }
});

editor.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) editor.form.requestSubmit();
});

// A price holds only for what was quoted.
editor.form.addEventListener("input", () => {
  document.getElementById("quote")?.remove();
  document.getElementById("run").classList.remove("plain");
});

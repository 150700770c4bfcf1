// On a phone each row of a wide table is a card, in which steel.css puts a column's heading before its cell.

addEventListener("DOMContentLoaded", () => {
  for (const table of document.querySelectorAll(".bd-article table.table:has(thead th:nth-child(3))")) {
    const headings = [...table.tHead.rows[0].cells].map((cell) => cell.textContent.trim());
    for (const cell of table.querySelectorAll("tbody td")) if (cell.textContent.trim()) cell.dataset.label = headings[cell.cellIndex];
    table.classList.add("steel-cards");
  }

  // A long name may break after a dot or an underscore, and not in the middle of a word.
  for (const name of document.querySelectorAll(".bd-article table.table code.literal .pre")) {
    const parts = name.textContent.length > 20 ? name.textContent.split(/(?<=[._])/) : [];
    if (parts.length > 1) name.replaceChildren(...parts.flatMap((part) => [part, document.createElement("wbr")]));
  }
});

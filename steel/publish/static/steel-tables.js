// On a phone each row of a wide table is a card, in which steel.css puts a column's heading before its cell.

addEventListener("DOMContentLoaded", () => {
  for (const table of document.querySelectorAll(".bd-article table.table:has(thead th:nth-child(3))")) {
    const headings = [...table.tHead.rows[0].cells].map((cell) => cell.textContent.trim());
    for (const cell of table.querySelectorAll("tbody td")) if (cell.textContent.trim()) cell.dataset.label = headings[cell.cellIndex];
    table.classList.add("steel-cards");
  }
});

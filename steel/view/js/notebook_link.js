// Points the colophon's link at the notebook that the book's theme offers in its download menu.

const source = document.querySelector('a.btn-download-source-button[href$=".ipynb"]');
for (const link of source ? document.querySelectorAll(".steel-colophon a") : []) {
  link.href = source.href;
  link.hidden = false;
}

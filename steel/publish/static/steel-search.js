// Sphinx quotes the text around a match, whatever it is part of. This keeps a quotation to what a reader sees as prose.

addEventListener("DOMContentLoaded", () => {
  const NOT_PROSE = ".bd-header-article, #jb-print-docs-body, .cell_output, .cell details.hide, script, style";
  const htmlToText = Search.htmlToText;
  Search.htmlToText = (text, anchor) => {
    const page = new DOMParser().parseFromString(text, "text/html");
    for (const part of page.querySelectorAll(NOT_PROSE)) part.remove();
    return htmlToText(page.body.innerHTML, anchor).replace(/\s+/g, " ");
  };
});

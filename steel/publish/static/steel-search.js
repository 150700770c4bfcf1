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

// Sphinx scores all pages alike that have any word of the query in any heading. This puts those first that have most
// of it in one heading, and then those with more such headings, and then chapters.

addEventListener("DOMContentLoaded", () => {
  const stemmer = new Stemmer();
  const stems = (text) => splitQuery(text.toLowerCase()).map((word) => stemmer.stemWord(word));
  const letters = (words) => words.join("").length;
  const performSearch = Search._performSearch;
  Search._performSearch = (query, ...terms) => {
    const wanted = stems(query);
    const shares = {};
    for (const [title, places] of Object.entries(Search._index.alltitles)) {
      const words = stems(title);
      const share = letters(wanted.filter((word) => words.includes(word))) / letters(wanted);
      if (share) for (const [page] of places) (shares[Search._index.docnames[page]] ??= []).push(share);
    }
    Scorer.score = ([page, , , , score, file]) => {
      const best = Math.max(0, ...(shares[page] ?? []));
      const count = shares[page]?.filter((share) => share === best).length ?? 0;
      return score + best * (20 + 2 * Math.min(count, 3)) + (file.endsWith(".ipynb") ? 1.5 : 0);
    };
    return performSearch(query, ...terms);
  };
});

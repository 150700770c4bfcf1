// Comes between require.js and the widget modules in the one script that vendor.py joins.

/** A `define` that names an anonymous module, which could otherwise only be loaded from a file of its own. */
function steelDefine(name) {
  return Object.assign((...parts) => define(name, ...parts), { amd: define.amd });
}

// The widget manager looks for its icon fonts beside the paths given here.
requirejs.config({
  baseUrl: document.currentScript.src.replace(/[^/]*$/, ""),
  waitSeconds: 0,
  paths: { "@jupyter-widgets/html-manager": "widgets", "@jupyter-widgets/html-manager/dist/libembed-amd": "widgets" },
});

// The theme's Font Awesome swaps each new <i> for an <svg>, which breaks the buttons of ipywidgets.
window.FontAwesomeConfig = { observeMutations: false };

// ipywidgets typesets labels through the interface of MathJax 2, and a book has MathJax 3.
addEventListener("DOMContentLoaded", () => {
  if (!window.MathJax) return;
  MathJax.Hub ??= { Queue: ([, , node]) => MathJax.startup?.promise.then(() => MathJax.typesetPromise([node])) };
});

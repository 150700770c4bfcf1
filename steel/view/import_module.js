// A notebook's widget and a page that was opened as a file cannot fetch modules, so they carry their text. This gives
// each module a URL and leaves the rest to the browser. It is a classic script, so that a worker can start on it.

/** Imports the module at `entry`. `sources` has each module's text by its path, and they import each other in no circle. */
function importModule(sources, entry) {
  // In a file's worker, WebKit imports no blob. A data URL holds all that it imports, so it suits only a few modules.
  const toUrl = (text) =>
    globalThis.document ? URL.createObjectURL(new Blob([text], { type: "text/javascript" })) : `data:text/javascript,${encodeURIComponent(text)}`;
  const urls = {};
  const urlOf = (path) => {
    if (!(path in sources)) throw new Error(`The module ${path} is imported, but was not sent to the browser.`);
    const locate = (_, relative) => ` from "${urlOf(new URL(relative, `file:///${path}`).pathname.slice(1))}"`;
    return (urls[path] ??= toUrl(`${sources[path].replace(/ from "(\.\.?\/[^"]+)"/g, locate)}\n//# sourceURL=steel/${path}`));
  };
  return import(urlOf(entry));
}

// Drawing in software takes most of a browser test's time. So a page gets no multisampling, and a screen that shows a
// frame every `framePeriod` ms at most.
(() => {
  const getContext = HTMLCanvasElement.prototype.getContext;
  HTMLCanvasElement.prototype.getContext = function (kind, options) {
    return getContext.call(this, kind, { ...options, antialias: false });
  };

  const nextFrame = requestAnimationFrame.bind(window);
  const waiting = new Map();
  let [count, shownAt, asked] = [0, -Infinity, false];

  function show(now) {
    [shownAt, asked] = [now, false];
    for (const id of [...waiting.keys()]) {
      const callback = waiting.get(id);
      try {
        if (waiting.delete(id)) callback(now);
      } catch (error) {
        reportError(error);
      }
    }
  }

  window.framePeriod ??= 50;
  window.cancelAnimationFrame = (id) => void waiting.delete(id);
  window.requestAnimationFrame = (callback) => {
    if (!asked) setTimeout(() => nextFrame(show), shownAt + framePeriod - performance.now());
    asked = true;
    waiting.set(++count, callback);
    return count;
  };
})();

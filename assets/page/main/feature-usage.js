// Records which browser features the page uses, which determines how it is settled and captured.

const usedFeatures = { canvas: false, webgl: false, layoutObservers: false, scrollPosition: false };

function installFeatureTracking() {
  observeMethodCalls(HTMLCanvasElement.prototype, "getContext", (_, canvas, [contextType]) => {
    usedFeatures.canvas = true;
    usedFeatures.webgl ||= canvas.isConnected && contextType !== "2d";
  });
  observeMethodCalls(ResizeObserver.prototype, "observe", () => (usedFeatures.layoutObservers = true));
  observeMethodCalls(
    IntersectionObserver.prototype,
    "observe",
    () => (usedFeatures.layoutObservers = usedFeatures.scrollPosition = true),
  );
  observeMethodCalls(EventTarget.prototype, "addEventListener", (_, target, [type]) => {
    if (type === "scroll" && (!target || target === window || target === document)) usedFeatures.scrollPosition = true;
  });
}

function observesScrollPosition() {
  return usedFeatures.scrollPosition || Boolean(window.onscroll ?? document.onscroll);
}

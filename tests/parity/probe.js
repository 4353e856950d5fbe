// The first script of every case's page. It provides logging helpers, and `probe`, which returns the page's state.

window.log = (...values) => {
  sessionStorage.log = JSON.stringify([...JSON.parse(sessionStorage.log ?? "[]"), values.join(" ")]);
};

/** Logs each event of the space-separated `types`, with its target and the values of `fields`. */
window.logEvents = (types, ...fields) => {
  for (const type of types.split(" ")) {
    const logEvent = (event) => {
      // A new browser sometimes reports a pointer at the origin.
      if (/over|move/.test(type) && event.clientX === 0) return;
      const [target] = event.composedPath();
      window.log(type, target.id || target.localName, ...fields.map((field) => event[field]));
    };
    addEventListener(type, logEvent, true);
  }
};

window.runLater = (callback) => setTimeout(callback, 150);

const listElements = (tree) =>
  [...tree.querySelectorAll("*")].flatMap((element) => [
    element,
    ...(element.shadowRoot ? listElements(element.shadowRoot) : []),
  ]);

/** Also sets each element's index as `data-n`, so that both tools can report their matches. */
window.probe = () => {
  const elements = listElements(document);
  elements.forEach((element, index) => element.setAttribute("data-n", index));
  return {
    log: JSON.parse(sessionStorage.log ?? "[]"),
    url: location.href,
    focus: elements.indexOf(document.activeElement),
    scroll: elements.flatMap(({ scrollLeft, scrollTop }, index) =>
      scrollLeft || scrollTop ? `${index}: ${scrollLeft}, ${scrollTop}` : [],
    ),
    values: elements.filter((element) => element.matches("input, select, textarea")).map(({ value }) => value),
  };
};

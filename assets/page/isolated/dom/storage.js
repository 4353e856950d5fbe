// Reads, writes and clears the web storage that a story uses.

function readLocalStorage() {
  // Documents with an opaque origin, such as an error page, have no storage.
  const keys =
    origin === "null" ? [] : Array.from({ length: localStorage.length }, (_, index) => localStorage.key(index) ?? "");
  return { origin, localStorage: keys.map((name) => ({ name, value: localStorage.getItem(name) })) };
}

/** @param {{name: string, value: string}[]} items */
function writeLocalStorage(items) {
  for (const { name, value } of items) localStorage.setItem(name, value);
}

/** Clears the state that the page stored in the tab, including anything that it writes during unload. */
function clearSession() {
  const clearStorage = () => {
    sessionStorage.clear();
    // Otherwise the renderer's copy is cleared only some time after the browser's.
    localStorage.clear();
    window.name = "";
  };
  // Reopening the document removes all of the page's event listeners.
  document.open();
  document.close();
  clearStorage();
  addEventListener("pagehide", clearStorage);
}

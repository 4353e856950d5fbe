// Reads the focus state: the page URL and the focused element.

/** @type {WeakMap<Element, number>} */
const focusIds = new WeakMap();
let lastFocusId = 0;

function getFocusedElement() {
  let focused = document.activeElement;
  while (focused?.shadowRoot?.activeElement) focused = focused.shadowRoot.activeElement;
  return focused;
}

function isPasswordFieldFocused() {
  const focused = getFocusedElement();
  return focused !== null && isPasswordField(focused);
}

/** Returns the URL and an ID of the focused element. Two results are equal only if both are unchanged. */
function getFocusState() {
  const focused = getFocusedElement();
  if (!focused || focused === document.body) return { url: location.href, focusId: null };
  if (!focusIds.has(focused)) focusIds.set(focused, ++lastFocusId);
  return { url: location.href, focusId: `${performance.timeOrigin}:${focusIds.get(focused)}` };
}

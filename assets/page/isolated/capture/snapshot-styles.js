// Reads the styles that a page snapshot stores for each element.

/** @typedef {Record<string, string>} StyleValues */

/**
 * CSS properties with their default values, which are not stored. A group is read only if `appliesTo` returns true,
 * since reading styles is most of a snapshot's cost. With `isUnresolved`, values are read as specified (`auto`, `50%`):
 * resolved values depend on the layout, and would all change with any edit.
 * @typedef {object} StyleGroup
 * @property {StyleValues} defaults
 * @property {boolean} [isInherited]
 * @property {boolean} [isUnresolved]
 * @property {(style: CSSStyleDeclaration, element: Element, parentDisplay: string) => boolean} [appliesTo]
 */

/**
 * @param {string} names
 * @param {string} value
 */
function createDefaults(names, value) {
  return Object.fromEntries(names.split(" ").map((name) => [name, value]));
}

/** @param {string} display */
function isFlexOrGrid(display) {
  return display.endsWith("flex") || display.endsWith("grid");
}

/** @type {StyleGroup[]} */
const STYLE_GROUPS = [
  {
    isInherited: true,
    defaults: {
      ...createDefaults("font-style font-variant letter-spacing white-space word-break overflow-wrap", "normal"),
      ...createDefaults("text-transform text-shadow", "none"),
      ...createDefaults("text-indent word-spacing", "0px"),
      color: "#000000",
      "font-family": "serif",
      "font-size": "16px",
      "font-weight": "400",
      "text-align": "start",
      direction: "ltr",
      visibility: "visible",
    },
  },
  { isInherited: true, isUnresolved: true, defaults: { "line-height": "normal" } },
  {
    defaults: {
      ...createDefaults("background-image box-shadow text-decoration-line filter backdrop-filter clip-path", "none"),
      ...createDefaults("float translate rotate scale", "none"),
      display: "block",
      position: "static",
      "background-color": "transparent",
      "border-radius": "0px",
      opacity: "1",
      overflow: "visible",
      "box-sizing": "border-box",
      "vertical-align": "baseline",
    },
  },
  {
    appliesTo: (style, element) =>
      style.display !== "inline" || !(element instanceof HTMLElement) || element.matches("img,canvas,video,iframe"),
    isUnresolved: true,
    defaults: {
      ...createDefaults("width height min-width min-height aspect-ratio", "auto"),
      ...createDefaults("max-width max-height transform", "none"),
    },
  },
  {
    // A box's `auto` margin resolves to 0 when there is no free space.
    appliesTo: (style) => style.display !== "inline" || style.margin !== "0px",
    isUnresolved: true,
    defaults: createDefaults("margin-top margin-right margin-bottom margin-left", "0px"),
  },
  {
    appliesTo: (style) => style.padding !== "0px",
    isUnresolved: true,
    defaults: createDefaults("padding-top padding-right padding-bottom padding-left", "0px"),
  },
  {
    appliesTo: (style) => style.borderStyle !== "none",
    defaults: createDefaults("border-top border-right border-bottom border-left", "none"),
  },
  { appliesTo: (style) => style.outlineStyle !== "none", defaults: { outline: "none", "outline-offset": "0px" } },
  {
    appliesTo: (style) => style.position !== "static",
    isUnresolved: true,
    defaults: createDefaults("top right bottom left z-index", "auto"),
  },
  {
    appliesTo: (style) => isFlexOrGrid(style.display),
    defaults: {
      ...createDefaults("gap justify-content align-items align-content", "normal"),
      "flex-direction": "row",
      "flex-wrap": "nowrap",
    },
  },
  {
    appliesTo: (style) => style.display.endsWith("grid"),
    isUnresolved: true,
    defaults: createDefaults("grid-template-columns grid-template-rows", "none"),
  },
  {
    appliesTo: (_style, _element, parentDisplay) => isFlexOrGrid(parentDisplay),
    defaults: { ...createDefaults("align-self justify-self grid-area", "auto"), flex: "0 1 auto", order: "0" },
  },
  {
    appliesTo: (style) => style.backgroundImage !== "none",
    defaults: { "background-size": "auto", "background-position": "0% 0%", "background-repeat": "repeat" },
  },
  {
    appliesTo: (style) => style.textDecorationLine !== "none",
    defaults: {
      ...createDefaults("text-decoration-thickness text-underline-offset", "auto"),
      "text-decoration-style": "solid",
      "text-decoration-color": "currentcolor",
    },
  },
  {
    appliesTo: (style) => style.overflow !== "visible",
    defaults: { "text-overflow": "clip", "-webkit-line-clamp": "none" },
  },
  {
    appliesTo: (style) => style.display === "list-item",
    defaults: { "list-style-type": "disc", "list-style-position": "outside" },
  },
  {
    appliesTo: (style) => style.display.endsWith("table"),
    defaults: { "border-collapse": "separate", "border-spacing": "0px", "table-layout": "auto" },
  },
  {
    appliesTo: (_style, element) => element.matches("img,video"),
    defaults: { "object-fit": "fill", "object-position": "50% 50%" },
  },
  {
    appliesTo: (_style, element) => element.matches("input,progress,select"),
    defaults: createDefaults("accent-color appearance", "auto"),
  },
  {
    appliesTo: (_style, element) => element instanceof SVGElement,
    isInherited: true,
    defaults: { fill: "#000000", stroke: "none", "stroke-width": "1px" },
  },
];

const MAX_TEXT_LENGTH = 2000;
const STYLE_ENTRIES = STYLE_GROUPS.map((group) => ({ ...group, entries: Object.entries(group.defaults) }));

/**
 * Returns the styles that `element`, or one of its pseudo-elements, sets itself, and those that its children inherit.
 * @param {Element} element
 * @param {CSSStyleDeclaration} style
 * @param {boolean} isPseudo
 * @param {StyleValues} inheritedStyles
 * @returns {{ownStyles: StyleValues, inheritableStyles: StyleValues}}
 */
function readStyles(element, style, isPseudo, inheritedStyles) {
  const unresolvedStyle = isPseudo ? undefined : element.computedStyleMap();
  /** @type {StyleValues} */
  const ownStyles = {};
  /** @type {StyleValues} */
  const inheritableStyles = { ...inheritedStyles, display: style.display };
  for (const { appliesTo, isInherited, isUnresolved, entries } of STYLE_ENTRIES) {
    if (appliesTo && !appliesTo(style, element, inheritedStyles.display ?? "")) continue;
    for (const [name, defaultValue] of entries) {
      const rawValue =
        isUnresolved && unresolvedStyle ? String(unresolvedStyle.get(name)) : style.getPropertyValue(name);
      const value = rawValue === defaultValue ? defaultValue : getCached(normalizeCssValue, rawValue);
      if (value === ((isInherited && inheritedStyles[name]) || defaultValue)) continue;
      // Outside flex and grid layouts, a minimum size of `auto` is reported as 0.
      if (value === "0px" && name.startsWith("min-")) continue;
      ownStyles[name] = value;
      if (isInherited) inheritableStyles[name] = value;
    }
  }
  return { ownStyles, inheritableStyles };
}

/** Returns the custom properties of the root element, where themes define their design tokens. */
function getRootVariables() {
  const variables = Array.from(document.documentElement.computedStyleMap()).filter(([name]) => name.startsWith("--"));
  return Object.fromEntries(variables.map(([name, value]) => [name.toWellFormed(), normalizeCssValue(String(value))]));
}

/**
 * Converts `value` to its conventional, machine-independent notation.
 * @param {string} value
 */
function normalizeCssValue(value) {
  if (/^0px \w+ \w+\(/.test(value)) return "none";
  const normalized = value
    .replace(/url\("((?:\\.|[^"\\])*)"\)/g, (_, urlText) => `url(${toPortableUrl(urlText)})`)
    .replace(/rgba?\((\d+), (\d+), (\d+)(?:, ([\d.]+))?\)/g, (_, red, green, blue, alpha) => {
      if (alpha === "0") return "transparent";
      const channels = [red, green, blue, ...(alpha ? [Math.round(alpha * 255)] : [])];
      return `#${channels.map((channel) => Number(channel).toString(16).padStart(2, "0")).join("")}`;
    });
  return truncateAtWordBoundary(normalized);
}

/**
 * Truncates `text` to `MAX_TEXT_LENGTH` at a word boundary, since a partial secret would not be redacted.
 * @param {string} text
 */
function truncateAtWordBoundary(text) {
  if (text.length <= MAX_TEXT_LENGTH) return text.toWellFormed();
  return `${text.slice(0, text.lastIndexOf(" ", MAX_TEXT_LENGTH) + 1)}… (${text.length} characters)`.toWellFormed();
}

/**
 * Removes a URL's host and port, which differ between machines, and its query, which may contain secrets.
 * @param {string} urlText
 */
function toPortableUrl(urlText) {
  const url = URL.parse(urlText, document.baseURI);
  if (!url || url.protocol === "blob:") return "blob";
  return url.protocol === "data:" ? `data:${hashText(urlText)}` : url.pathname + url.hash.replace(/.*[=&].*/, "");
}

/**
 * Returns the FNV-1a hash of `text`, as a substitute for text that is too long to store.
 * @param {string} text
 */
function hashText(text) {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return (hash >>> 0).toString(36);
}

// Random pages and selectors. PARITY_SEED sets the seed, and PARITY_PAGES the number of pages.

import { buildShadowRoot, byRole, byText, toHints } from "../case.mjs";
import { ROLES } from "../roles.mjs";

let seed = Number(process.env.PARITY_SEED ?? 1);
const generateInteger = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
const pickRandom = (items) => items[generateInteger(items.length)];
const repeatRandomly = (maxCount, generate) => Array.from({ length: generateInteger(maxCount + 1) }, generate);

const generateWord = () => pickRandom(["tea", "Tea pot", " milk ", "a: b", "7", "pot"]);
const generateId = () => `i${generateInteger(12)}`;
const TAGS = `a article b button details div div fieldset figcaption figure footer h2 header label label legend li nav output p section slot
  span span summary ul`.split(/\s+/);
const LEAVES = ["<input @>", "<input type=checkbox @>", "<input type=submit @>", "<input type=range @>", "<img @>", "<br>", "<!-- -->",
  "<textarea @>t</textarea>", "<select @><option @>o<option>p</select>", "<svg @><title>s</title></svg>"];
const generateAttribute = () =>
  pickRandom([
    ...["id", "id", "for", "aria-labelledby", "aria-owns"].map((name) => () => `${name}=${generateId()}`),
    ...["aria-label", "title", "alt", "value", "placeholder", "href"].map((name) => () => `${name}="${generateWord()}"`),
    ...["checked", "disabled", "expanded", "selected", "hidden"].map((name) => () => `aria-${name}=${pickRandom(["true", "false"])}`),
    ...Array(4).fill(() => `role=${pickRandom(ROLES)}`),
    ...Array(4).fill(() => `class=${pickRandom(["a", "b", "c"])}`),
    () => pickRandom(["hidden", "disabled", "open", "tabindex=0", 'alt=""', "role=none"]),
    () => `style=${pickRandom(["display:contents", "display:block", "display:inline", "visibility:hidden"])}`,
  ])();
const generateAttributes = () => repeatRandomly(3, generateAttribute).join(" ");

function generateMarkup(depth) {
  const generateChildren = () => repeatRandomly(4, () => generateMarkup(depth - 1)).join("");
  if (depth === 0 || generateInteger(5) === 0) return generateInteger(2) ? generateWord() : pickRandom(LEAVES).replaceAll("@", generateAttributes);
  if (generateInteger(12) === 0) return `<x-a ${generateAttributes()}>${buildShadowRoot(`${generateChildren()}<slot></slot>`)}${generateChildren()}</x-a>`;
  if (generateInteger(20) === 0) return `<table ${generateAttributes()}><tr><th ${generateAttributes()}>${generateChildren()}<td>${generateChildren()}</table>`;
  const tag = pickRandom(TAGS);
  return `<${tag} ${generateAttributes()}>${generateChildren()}</${tag}>`;
}

const generatePseudoClass = (depth) =>
  pickRandom([
    () => pickRandom([":visible", ":first-child", ":nth-child(2)", "[title]", ".a"]),
    () => `:${pickRandom(["has-text", "text", "text-is"])}("${generateWord()}")`,
    ...(depth > 0 ? [() => `:${pickRandom(["not", "has"])}(${generateSelectorList(depth - 1)})`, () => `:is(${generateSelectorList(depth - 1)})`] : []),
  ])();
const generateCompound = (depth) => pickRandom(["*", "*", ".a", ".b", "div", "x-a", pickRandom(TAGS)]) + repeatRandomly(1, () => generatePseudoClass(depth)).join("");
const generateComplexSelector = (depth) => generateCompound(depth) + repeatRandomly(1, () => pickRandom([" ", " ", " > ", "+", " ~ "]) + generateCompound(depth)).join("");
const generateSelectorList = (depth) => (generateInteger(5) ? generateComplexSelector(depth) : `${generateComplexSelector(depth)}, ${generateComplexSelector(depth)}`);
const generateSelectorPart = () => pickRandom([() => generateSelectorList(2), () => generateSelectorList(1), () => `text=${generateWord()}`, () => `"${generateWord()}"`, () => `role=${pickRandom(ROLES)}`])();
const generateSelector = () => ["body", generateSelectorPart(), ...repeatRandomly(1, () => pickRandom([generateSelectorPart, () => pickRandom(["nth=1", "visible=true", "..", "> *"])])())].join(" >> ");

export default Array.from({ length: Number(process.env.PARITY_PAGES ?? 12) }, (_, index) => ({
  name: `page ${index}`,
  html: `<style>.c::before{content:"c"}</style><body>${Array.from({ length: 8 }, () => generateMarkup(4)).join("")}`,
  hints: toHints(
    Array.from({ length: 30 }, generateSelector),
    Array.from({ length: 8 }, () => byRole(pickRandom(["button", "link", "heading", "textbox", "group", "cell"]), generateWord())),
    byText(generateWord()),
  ),
}));

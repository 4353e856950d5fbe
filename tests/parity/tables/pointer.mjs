// Clicking, hovering, dragging and scrolling.

import { buildScript, buildShadowRoot, buildSpacer, byRole, byText, click, drag, hover, read, scroll, waitFor } from "../case.mjs";

const LOG_CLICK_POINTS = buildScript(`logEvents("click", "clientX", "clientY")`);
const LOG_CLICK_TARGETS = buildScript(`logEvents("click")`);
const GO_BUTTON = "<button id=go>Go</button>";
const OVERLAY = `<div id=overlay style="position:fixed;inset:0"></div>`;
const buildFixedBar = (side) => `<div style="position:fixed;${side}:0;left:0;right:0;height:120px;background:gray"></div>`;

/** In both tools, the click must hit the same element at the same point, and leave the same scroll position. */
const buildClickCase = (name, html, target = "#go", ...setupSteps) => ({ name, html: LOG_CLICK_POINTS + html, steps: [...setupSteps, click(target)] });
const buildWaitCase = (name, html) => ({ name, html: LOG_CLICK_TARGETS + html, steps: [click("#go")], expectedLog: ["click go"] });
const buildFailureCase = (name, html, expectedError) => ({ name, html: LOG_CLICK_TARGETS + html, steps: [click("#go")], expectedError, expectedLog: [] });

export default [
  {
    name: "a click is real input, in order",
    html: GO_BUTTON + buildScript(`logEvents("pointerover pointerdown mousedown focus pointerup mouseup click", "isTrusted", "button", "buttons", "detail", "pressure")`),
    steps: [click(byRole("button", "go"))],
  },
  { name: "two clicks are not a double click", html: GO_BUTTON + buildScript(`logEvents("click dblclick", "detail")`), steps: [click("#go"), click("#go")] },
  buildClickCase("the first of several", "<button id=a>Go</button><button id=b>Go</button>", byText("go")),
  buildClickCase("a role skips hidden matches", "<button hidden>Go</button><button id=b>Go</button>", byRole("button", "Go")),
  buildClickCase("far down", buildSpacer(3000) + GO_BUTTON + buildSpacer(3000)),
  buildClickCase("at the very end", buildSpacer(3000) + GO_BUTTON),
  buildClickCase("half in view", `${buildSpacer(570)}<button id=go style="height:60px">Go</button>${buildSpacer(2000)}`),
  buildClickCase("far right", `<div style="width:4000px;padding-left:2500px">${GO_BUTTON}</div>`),
  buildClickCase("a page that scrolls smoothly", `<style>html{scroll-behavior:smooth}</style>${buildSpacer(3000)}${GO_BUTTON}${buildSpacer(900)}`),
  buildClickCase("scroll padding", `<style>html{scroll-padding:200px}</style>${buildSpacer(500)}${GO_BUTTON}${buildSpacer(2000)}`),
  buildClickCase("a scroll container", `<div style="height:200px;overflow:auto">${buildSpacer(900)}${GO_BUTTON}${buildSpacer(900)}</div>`),
  buildClickCase("nested scroll containers", `${buildSpacer(900)}<div style="height:300px;overflow:auto">${buildSpacer(700)}<div style="height:99px;overflow:hidden">${buildSpacer(500)}${GO_BUTTON}${buildSpacer(300)}</div>${buildSpacer(700)}</div>${buildSpacer(900)}`),
  buildClickCase("under a sticky header", `${buildFixedBar("top")}${buildSpacer(640)}${GO_BUTTON}${buildSpacer(2000)}`, "#go", scroll("down")),
  buildClickCase("under a sticky footer", `${buildFixedBar("bottom")}${buildSpacer(540)}${GO_BUTTON}${buildSpacer(2000)}`),
  buildClickCase("taller than the viewport", `${buildSpacer(100)}<div id=go style="height:2000px">Go</div>`),
  buildClickCase("a link on two lines", `<p style="width:9em">Some words and <a id=go href="#x">a link that wraps</a> here`),
  buildClickCase("rotated", `${buildSpacer(100)}<button id=go style="rotate:40deg;scale:2;margin:90px">Go</button>`),
  buildClickCase("a shape in an SVG", `<svg width=200 height=200><circle id=go cx=70 cy=90 r=30 /></svg>`),
  buildClickCase("no box of its own", `<span id=go style="display:contents"><b>Go</b></span>`),
  buildClickCase("an inline around a block", `<a id=go href="#x"><div style="height:40px">Go</div></a>`),
  buildClickCase("transparent", `<button id=go style="opacity:0">Go</button>`),
  buildClickCase("a child with pointer-events: none", `<button><span id=go style="pointer-events:none">Go</span></button>`),
  buildClickCase("in a shadow tree", `<x-a>${buildShadowRoot(`<x-b>${buildShadowRoot(GO_BUTTON)}</x-b>`)}</x-a>`),
  buildClickCase("with slotted text", `<x-a>${buildShadowRoot("<button id=go><slot></slot></button>")}Press me</x-a>`),
  buildClickCase("with a slotted element", `<x-a>${buildShadowRoot("<button id=go><slot></slot></button>")}<b>Press me</b></x-a>`),
  buildClickCase("a host", `<x-a id=go>${buildShadowRoot("<button>Go</button>")}</x-a>`),
  buildClickCase("a label", "<label id=go><input type=checkbox>Agree to it all</label>"),
  buildClickCase("a summary", "<details><summary id=go>More</summary>Text</details>"),
  buildClickCase("in a modal dialog", `<dialog id=d>${GO_BUTTON}</dialog>${buildScript("d.showModal()")}`),
  buildClickCase("in the legend of a disabled fieldset", `<fieldset disabled><legend>${GO_BUTTON}</legend></fieldset>`),
  buildClickCase("aria-disabled without a role", "<div id=go aria-disabled=true>Go</div>"),
  buildClickCase("a point of a canvas", `${buildSpacer(900)}<canvas id=go style="border:7px solid"></canvas>${buildSpacer(900)}`, { selector: "#go", point: { x: 20, y: 130 } }),
  { name: "a dialog is dismissed", html: `<button onclick="log(confirm('Sure?'))">Go</button>`, steps: [click("button")], expectedLog: ["false"] },

  buildWaitCase("until it exists", buildScript(`runLater(() => document.body.innerHTML = "${GO_BUTTON}")`)),
  buildWaitCase("until it shows", `<button id=go hidden>Go</button>${buildScript("runLater(() => go.hidden = false)")}`),
  buildWaitCase("until it is enabled", `<button id=go disabled>Go</button>${buildScript("runLater(() => go.disabled = false)")}`),
  buildWaitCase("until it is uncovered", GO_BUTTON + OVERLAY + buildScript("runLater(() => overlay.remove())")),
  buildWaitCase("until a style rule shows it", `<style>button{display:none}</style>${GO_BUTTON}${buildScript("runLater(() => document.styleSheets[0].deleteRule(0))")}`),
  buildWaitCase("until it is in a shadow tree", `<x-a id=a>${buildShadowRoot("")}</x-a>${buildScript(`runLater(() => a.shadowRoot.innerHTML = "${GO_BUTTON}")`)}`),
  buildWaitCase("until it has been replaced", `<p id=p><button id=go disabled>Go</button></p>${buildScript(`runLater(() => p.innerHTML = "${GO_BUTTON}")`)}`),
  buildClickCase("until it stops sliding", `<style>@keyframes in{from{translate:400px}}button{animation:in .4s linear}</style>${GO_BUTTON}`),
  buildClickCase("until a script stops moving it", GO_BUTTON + buildScript(`let n = 20; (function f() { go.style.marginLeft = n * 9 + "px"; if (n--) requestAnimationFrame(f) })()`)),
  {
    name: "again if it jumps from under the pointer",
    html: `<div onclick="if (event.target === this) log('missed')" style="height:99px"><button id=go onmouseover="this.style.marginLeft='300px'" onclick="log('hit')">Go</button></div>`,
    steps: [click("#go")],
    expectedLog: ["hit"],
  },

  buildFailureCase("missing", "<p>Nothing", "`#go` was not found"),
  buildFailureCase("display: none", "<button id=go hidden>Go</button>", 'button "Go" is hidden'),
  buildFailureCase("visibility: hidden", `<div style="visibility:hidden">${GO_BUTTON}</div>`, "is hidden"),
  buildFailureCase("of no size", "<div id=go></div>", "#go is hidden"),
  buildFailureCase("in closed details", `<details>${GO_BUTTON}</details>`, "is hidden"),
  buildFailureCase("off the page", `<button id=go style="position:fixed;left:-500px">Go</button>`, "outside the viewport"),
  buildFailureCase("disabled", "<button id=go disabled>Go</button>", 'button "Go" is disabled'),
  buildFailureCase("inside a disabled button", "<button disabled><b id=go>Go</b></button>", "is disabled"),
  buildFailureCase("in a disabled fieldset", `<fieldset disabled>${GO_BUTTON}</fieldset>`, "is disabled"),
  buildFailureCase("under aria-disabled", `<div aria-disabled=true>${GO_BUTTON}</div>`, "is disabled"),
  buildFailureCase("the label of a disabled box", "<label id=go><input type=checkbox disabled>Agree</label>", 'checkbox "Agree" is disabled'),
  buildFailureCase("inert", `<div inert>${GO_BUTTON}</div>`, "is disabled"),
  buildFailureCase("covered", GO_BUTTON + OVERLAY, 'button "Go" is covered by #overlay'),
  buildFailureCase("behind a modal dialog", `${GO_BUTTON}<dialog id=d aria-label=Note>Hi</dialog>${buildScript("d.showModal()")}`, 'covered by dialog "Note"'),
  buildFailureCase("pointer-events: none", `<button id=go style="pointer-events:none">Go</button>`, "is covered"),
  buildFailureCase("never stable", `<style>@keyframes a{to{translate:600px}}button{animation:a 9s linear infinite}</style>${GO_BUTTON}`, "keeps moving"),
  { name: "a text's first match is hidden", html: "<p hidden>Go</p><p>Go</p>", steps: [click(byText("Go"))], expectedError: "is hidden" },

  {
    name: "hover opens a menu",
    html: `${LOG_CLICK_POINTS}<style>ul{display:none;margin:0}div:hover ul{display:block}</style><div><b>Menu</b><ul><li>Item</ul></div>`,
    steps: [hover(byText("Menu")), click(byText("Item"))],
  },
  { name: "hover over what is disabled", html: `${buildSpacer(900)}<button disabled>Go</button>${buildScript(`logEvents("pointerover", "clientX", "clientY")`)}`, steps: [hover("button")] },
  {
    name: "drag and drop with data",
    html: `<div id=a draggable=true ondragstart="event.dataTransfer.setData('text', 'card')" ondragend="log('end')">Card</div>${buildSpacer(200)}
      <div id=b ondragover="event.preventDefault()" ondrop="log(event.dataTransfer.getData('text')); this.append('Done')">Bin</div>`,
    steps: [drag("#a", "#b"), waitFor(byText("Done"))],
    expectedLog: ["card", "end"],
  },
  {
    name: "drag with pointer events",
    html: `<style>*{user-select:none}</style><p id=a>Card</p>${buildSpacer(200)}<p id=b>Bin</p>${buildScript(`logEvents("pointerdown pointerup", "clientX", "clientY")`)}`,
    steps: [drag("#a", "#b")],
  },

  {
    name: "drag while the page ignores the pointer",
    html: `<p id=a>Card</p>${buildSpacer(200)}<p id=b>Bin</p>${buildScript(`onpointermove = ({ buttons }) => buttons && (document.body.style.pointerEvents = "none"); onpointerup = ({ y }) => log(y)`)}`,
    steps: [drag("#a", "#b")],
  },
  {
    name: "the wheel stays where it was on the last page",
    html: `<a href="/page?html=${encodeURIComponent(`${buildSpacer(99)}<div id=a style="height:300px;overflow:auto">${buildSpacer(3000)}</div>${buildSpacer(3000)}`)}" style="position:fixed;top:200px">Go</a>`,
    steps: [click("a"), waitFor("#a"), scroll("down")],
  },
  { name: "the wheel", html: buildSpacer(4000) + buildScript(`logEvents("wheel", "deltaY")`), steps: [scroll("down"), scroll("down", 250), scroll("up", 100)] },
  { name: "the wheel scrolls the element under the pointer", html: `${buildSpacer(99)}<div id=a style="height:200px;overflow:auto">${buildSpacer(3000)}</div>${buildSpacer(3000)}`, steps: [click("#a"), scroll("down")] },

  { name: "waitFor waits", html: `<p id=p hidden>Ready</p>${buildScript("runLater(() => p.hidden = false)")}`, steps: [waitFor(byText("ready"))] },
  { name: "waitFor does not scroll", html: buildSpacer(3000) + GO_BUTTON, steps: [waitFor("#go")] },
  { name: "waitFor times out", html: "<p hidden>Ready</p>", steps: [waitFor(byText("ready"))], expectedError: 'p "Ready" is hidden' },
  { name: "read accepts a hidden element", html: "<p hidden>Here</p>", steps: [read("p")] },
  { name: "read does not wait", html: "<p>Here</p>", steps: [read(byRole("alert"))], expectedError: "alert was not found" },
  { name: "an invalid selector fails", html: GO_BUTTON, steps: [click("button:has-text(Go)")], expectedError: "`:has-text` takes one quoted string" },
];

// Filling fields, selecting options, uploading files and pressing keys.

import { buildScript, buildShadowRoot, buildSpacer, byRole, byText, click, input, select, type, upload } from "../case.mjs";

const LOG_FIELD_EVENTS = buildScript(`logEvents("focusin keydown beforeinput input change focusout", "isTrusted", "inputType", "data")`);
const LOG_KEY_EVENTS = buildScript(`logEvents("keydown keypress keyup", "key", "code", "keyCode", "location", "shiftKey", "ctrlKey", "altKey", "metaKey")`);
const OPTIONS = "<option value=s>Small<option value=m> Medium  size <option disabled>Large";
const LOG_FILES = buildScript(`oninput = ({ target }) => log(...[...target.files].flatMap((file) => [file.name, file.type, file.size]))`);

const buildFillCase = (name, html, value, target = "#f") => ({ name, html: LOG_FIELD_EVENTS + html, steps: [input(target, value)] });
const buildFailureCase = (name, html, expectedError, step = input("#f", "x")) => ({ name, html: LOG_FIELD_EVENTS + html, steps: [step], expectedError, expectedLog: [] });
const buildKeyCase = (name, html, ...keys) => ({ name, html: LOG_KEY_EVENTS + html, steps: keys.map(type) });

const VALUES_BY_TYPE = {
  text: "  héllo 😀 世界 ", email: "a@b.example", number: " -1.5e3 ", search: "q", tel: "+1 555", url: "https://a.example",
  color: "#ff8800", date: "2026-02-03", time: "13:05", "datetime-local": "2026-02-03T13:05", month: "2026-02", week: "2026-W07", range: "30",
};

export default [
  {
    name: "every type of input",
    html: LOG_FIELD_EVENTS + Object.keys(VALUES_BY_TYPE).map((kind) => `<input type=${kind} id=${kind}>`).join(""),
    steps: Object.entries(VALUES_BY_TYPE).map(([kind, value]) => input(`#${kind}`, value)),
  },
  buildFillCase("replaces a value", "<input id=f value=old>", "new"),
  buildFillCase("clears a value", "<input id=f value=old>", ""),
  buildFillCase("clears a date", "<input id=f type=date value=2020-01-01>", ""),
  buildFillCase("respects maxlength", "<input id=f maxlength=3>", "abcdef"),
  buildFillCase("line breaks in an input", "<input id=f>", "a\nb"),
  buildFillCase("a textarea", "<textarea id=f>old\ntext</textarea>", "one\ntwo"),
  buildFillCase("an editable element", "<div id=f contenteditable>old <b>text</b></div>", "new"),
  buildFillCase("clears an editable element", "<div id=f contenteditable>old</div>", ""),
  buildFillCase("a part of an editable element", "<div contenteditable><p>one<p id=f>two</div>", "new"),
  buildFillCase("by its label's text", "<label for=f>Your <b>name</b></label><input id=f>", "Ada", byText("name")),
  buildFillCase("by its placeholder", "<input placeholder=Search…>", "Ada", byRole("textbox", "search")),
  buildFillCase("in a shadow tree", `<x-a>${buildShadowRoot("<input id=f>")}</x-a>`, "Ada"),
  buildFillCase("far down", `${buildSpacer(2000)}<input id=f>${buildSpacer(2000)}`, "Ada"),
  buildFillCase("under an overlay", `<input id=f><div style="position:fixed;inset:0"></div>`, "Ada"),
  buildFillCase("once it is writable", `<input id=f readonly>${buildScript("runLater(() => f.readOnly = false)")}`, "Ada"),
  buildFillCase("that redirects its focus", `<input id=f onfocus="g.focus()"><input id=g>`, "Ada"),
  buildFailureCase("read-only", "<input id=f readonly aria-label=Code>", 'textbox "Code" is read-only'),
  buildFailureCase("aria-readonly", "<div id=f role=textbox contenteditable aria-readonly=true>a</div>", "is read-only"),
  buildFailureCase("disabled", "<input id=f disabled>", "is disabled"),
  buildFailureCase("hidden", "<input id=f type=hidden>", "is hidden"),
  buildFailureCase("not a field", "<p id=f>Words", "is not a text field"),
  buildFailureCase("a checkbox", "<input id=f type=checkbox>", "use a `click` step"),
  buildFailureCase("a select", `<select id=f>${OPTIONS}</select>`, "use a `select` step"),
  buildFailureCase("text in a number field", "<input id=f type=number>", "takes only a number"),

  { name: "select by value, then label", html: `${LOG_FIELD_EVENTS}<select>${OPTIONS}</select>`, steps: [select("select", "m"), select("select", "Small"), select("select", "Medium size")] },
  { name: "select in a list", html: `${LOG_FIELD_EVENTS}<label>Size <select multiple><option selected>Tiny${OPTIONS}</select></label>`, steps: [select("label", "m")] },
  { name: "select waits for its option", html: `<select id=f></select>${buildScript(`runLater(() => f.innerHTML = "${OPTIONS}")`)}`, steps: [select("#f", "m")] },
  buildFailureCase("select no such option", `<select>${OPTIONS}</select>`, 'it has "Small", "Medium size", "Large"', select("select", "Huge")),
  buildFailureCase("select a disabled option", `<select>${OPTIONS}</select>`, 'option "Large" is disabled', select("select", "Large")),
  buildFailureCase("select in something else", "<input>", "is not a <select>", select("input", "a")),

  { name: "upload", html: `${LOG_FILES}<input type=file>`, steps: [upload("input", "package.json")] },
  { name: "upload several through a label", html: `${LOG_FILES}<label>Add<input type=file multiple hidden></label>`, steps: [upload(byText("Add"), "package.json", "tsconfig.json")] },
  buildFailureCase("upload too many", "<input type=file>", "takes only one file", upload("input", "package.json", "tsconfig.json")),
  buildFailureCase("upload a missing file", "<input type=file>", "nowhere.txt", upload("input", "nowhere.txt")),

  buildKeyCase("printable keys", `<input id=f>${buildScript("f.focus()")}`, ...Array.from({ length: 95 }, (_, index) => String.fromCharCode(32 + index))),
  buildKeyCase("named keys", "<p>", ..."Esc Escape Tab Backspace Delete Insert Home End PageUp PageDown ArrowLeft ArrowUp ArrowRight ArrowDown F2 F9 CapsLock Space Enter Shift Control Alt Meta ShiftRight MetaRight AltGraph Pause".split(" ")),
  buildKeyCase("physical keys", `<input id=f>${buildScript("f.focus()")}`, ..."KeyA Digit8 Equal Slash Numpad0 Numpad5 Numpad7 NumpadAdd NumpadDecimal NumpadEnter".split(" ").flatMap((code) => [code, `Shift+${code}`])),
  buildKeyCase("combinations", `<input id=f>${buildScript("f.focus()")}`, "Shift+a", "Shift+A", "Ctrl+k", "Cmd+K", "Opt+x", "Control+Shift+KeyY", "ControlOrMeta+b", "Shift++", "Shift+?", "a+b"),
  buildKeyCase("editing", `<input id=f value="one two">${buildScript("f.focus()")}`, "End", "Ctrl+Backspace", "Ctrl+a", "Ctrl+x", "Ctrl+v", "Ctrl+v", "Shift+ArrowLeft", "Delete", "Ctrl+z"),
  buildKeyCase("Tab moves the focus", "<input><button>A</button><a href=#>B</a>", "Tab", "Tab", "Tab", "Shift+Tab"),
  buildKeyCase("Space and Enter press a button", `<button onclick="log('pressed')">A</button>`, "Tab", "Space", "Enter"),
  buildKeyCase("Enter in a textarea", "<textarea></textarea>", "Tab", "a", "Enter", "Shift+Enter", "b"),
  buildKeyCase("arrows move through radios", "<input type=radio name=r checked><input type=radio name=r>", "Tab", "ArrowDown"),
  { name: "Enter submits", html: `<form onsubmit="log(f.value); return false"><input id=f></form>`, steps: [input("#f", "Ada"), type("Enter")], expectedLog: ["Ada"] },
  { name: "Escape closes a dialog", html: `<button onclick="d.showModal()">Open</button><dialog id=d>Hi</dialog>`, steps: [click("button"), type("Esc")] },
  buildFailureCase("an unknown key", "<p>", "did you mean `Enter`?", type("Entr")),
  buildFailureCase("a phrase is not a key", "<p>", "use `input`", type("good morning")),
];

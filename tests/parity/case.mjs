// Builders for the parity cases.
//
// A case is {name, html | path, steps, hints}. Both tools open its page and execute its steps, and must
// then agree on the page's log, its state, its aria snapshot and each hint's matches.
//
//   expectedError   the last step must fail in both tools, and Retake's message must contain this text
//   expectedLog     the page's expected log, so that a case cannot pass because both tools did nothing

/** A string is a selector. */
const toHint = (target) => (typeof target === "string" ? { selector: target } : target);

export const byRole = (name, text) => ({ role: name, text });
export const byText = (text) => ({ text });
export const toHints = (...targets) => targets.flat().map(toHint);

export const click = (target) => ({ kind: "click", hint: toHint(target) });
export const hover = (target) => ({ kind: "hover", hint: toHint(target) });
export const input = (target, value) => ({ kind: "input", hint: toHint(target), value });
export const select = (target, value) => ({ kind: "select", hint: toHint(target), value });
export const upload = (target, ...files) => ({ kind: "upload", hint: toHint(target), files });
export const drag = (from, to) => ({ kind: "drag", hint: toHint(from), to: toHint(to) });
export const waitFor = (target) => ({ kind: "waitFor", hint: toHint(target) });
export const read = (target) => ({ kind: "read", hint: toHint(target) });
export const type = (value) => ({ kind: "type", value });
export const scroll = (direction, amount = 600) => ({ kind: "scroll", direction, amount });
export const navigate = (path, waitUntil = "load") => ({ kind: "navigate", path, waitUntil });
export const intercept = (pattern, respond, method) => ({ kind: "intercept", pattern, method, respond });

export const buildScript = (source) => `<script>${source}</script>`;
export const buildShadowRoot = (html) => `<template shadowrootmode=open>${html}</template>`;
export const buildSpacer = (pixels) => `<div style="height:${pixels}px"></div>`;
